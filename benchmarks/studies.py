"""The measures of a teammate beside a set of strangers. Tables are [partners, seeds]."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents import STUNTeammate
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.evaluation.rollouts import Match, later_half
from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.inference.belief import Belief
from stun_agents.partners.network import NetworkPartner
from stun_agents.task import Task
from stun_agents.training.surrogates import Surrogate

EPISODES = 10
"""Played in a row beside one stranger, from the prior on."""

CHOOSING, TESTING = 1, 2
"""Seeds: baselines are chosen on other episodes than they are scored on."""


@dataclass(frozen=True)
class Study:
    """A bundle in the later half of the seats, and each stranger in the rest, for `seeds` separate games."""

    task: Task
    bundle: Bundle
    strangers: Sequence[NetworkPartner]
    seeds: int = 16

    @property
    def agents(self) -> list[str]:
        """The teammate's seats."""
        return later_half(self.task.layout.agents)

    @property
    def latents(self) -> NDArray:
        """[partners, size]"""
        return np.array([stranger.latent for stranger in self.strangers])

    def match(self, seed: int = TESTING, bundle: Bundle | None = None, **options: Any) -> Match:
        """A new match; `options` go to the teammate."""
        count = len(self.strangers) * self.seeds
        mate = STUNTeammate(bundle or self.bundle, self.agents, seed, **options)
        return Match(self.task.batch(count), mate.batched(count), self.strangers, seed)

    def table(self, values: NDArray) -> NDArray:
        """Values [E, ...] as [partners, seeds, ...]."""
        return values.reshape(len(self.strangers), self.seeds, *values.shape[1:])

    def by_family(self, measure: Callable[..., Any], *tables: NDArray) -> dict[str, Any]:
        """`measure` of the pool, of the families that stock SB3 trained, and of each family."""
        families = np.array([stranger.family for stranger in self.strangers])
        names = list(dict.fromkeys(families.tolist()))
        unions = {"all": names, "stock SB3": ["ppo", "dqn", "a2c"], **{name: [name] for name in names}}
        groups = {name: chosen for name, union in unions.items() if (chosen := np.isin(families, union)).any()}
        return {name: measure(*(table[chosen] for table in tables)) for name, chosen in groups.items()}

    def beliefs(self, pairs: Sequence[int], **options: Any) -> dict[int, Belief]:
        """The belief in each env, when the partners there had given each number of pairs."""
        match = self.match(**options)
        theirs = [seat for seat in range(len(match.batch.agents)) if seat not in match.team.seats]
        given, acting = np.zeros(match.batch.num_envs, int), len(theirs)
        found: dict[int, dict[int, Belief]] = {count: {} for count in pairs}
        while given.min() < max(pairs):
            step, before, given = next(match.play(1)), given, given + acting
            acting, belief = step.active[:, theirs].sum(1), match.team.belief
            for count in pairs:
                found[count] |= {env: belief[env] for env in ((before < count) & (given >= count)).nonzero()[0]}
        return {count: Belief.join([each[env] for env in sorted(each)]) for count, each in found.items()}

    def errors(self, belief: Belief) -> NDArray:
        """The mean absolute error per coordinate."""
        return np.abs(self.table(belief.mean) - self.latents[:, None]).mean(2)

    def covered(self, belief: Belief) -> NDArray:
        """The share of coordinates whose 90% interval holds the truth."""
        low, high = map(self.table, belief.interval(0.9))
        return ((low <= self.latents[:, None]) & (self.latents[:, None] <= high)).mean(2)

    def returns(self, match: Match, episodes: int = EPISODES) -> NDArray:
        """[partners, seeds, episodes]"""
        return self.table(match.returns(episodes))

    def told(self, goals: NDArray, seed: int = TESTING, episodes: int = EPISODES) -> NDArray:
        """Returns when told one goal, or one for each stranger."""
        match = self.match(seed)
        match.team.goal = goals if goals.ndim == 1 else goals.repeat(self.seeds, 0)
        return self.returns(match, episodes)

    def best_fixed_goal(self) -> NDArray:
        """The best single goal: all are tried for one episode, and the six best for five more."""
        goals = fixed_goals(self.bundle)
        rough = np.array([self.told(goal, CHOOSING, 1).mean() for goal in goals])
        return max(goals[rough.argsort()[-6:]], key=lambda goal: self.told(goal, CHOOSING, 6).mean())

    def after_swaps(self, steps: int = 200, **options: Any) -> NDArray:
        """[partners, seeds, steps]: the error after each stranger replaces others whose latents are far from its."""
        rng, far = np.random.default_rng(0), np.abs(self.latents[:, None] - self.latents).sum(2) >= 0.6
        curves = []
        # The swaps fall at each quarter of an episode.
        for before in (300, 325, 350, 375):
            match = self.match(before, **options)
            match.seat([self.strangers[rng.choice(row.nonzero()[0])] for row in far])
            match.total_reward(before)
            match.seat(self.strangers)
            curves.append(np.stack([self.errors(match.team.belief) for _ in match.play(steps)], 2))
        return np.concatenate(curves, 1)

    def false_alarms(self, steps: int = 2000) -> NDArray:
        """Changes detected in `steps` steps beside a steady partner."""
        match = self.match()
        match.total_reward(steps)
        return self.table(match.team.belief.changes)

    def strength(self, episodes: int = 128) -> NDArray:
        """[partners, 1]: told each stranger's latent and holding every seat, the way from random to the best."""
        task, latents = self.task, self.latents
        best = self_play_returns(task, self.strangers, latents, episodes, CHOOSING).argmax(0)
        floor, *others = self_play_returns(task, [random_partner(task), *self.strangers], latents, episodes, TESTING)
        told = [Surrogate(self.bundle.policy, task.lens, None, 0).pursuing(latent) for latent in latents]
        ours = self_play_returns(task, told, latents, episodes, TESTING).diagonal()
        return ((ours - floor) / (np.array(others)[best, np.arange(len(best))] - floor))[:, None]


def fixed_goals(bundle: Bundle) -> NDArray:
    """The simplex on a grid of 0.1. Where that is not the range, or is too large, 256 even draws and their mean."""
    size, candidates = bundle.mixing.size, bundle.inference.candidates
    if bundle.mixing.name != "linear" or size > 4:
        return np.vstack([candidates[:256], candidates.mean(0)])
    return np.array([tenths for tenths in itertools.product(range(11), repeat=size) if sum(tenths) == 10]) / 10


def relative_gain(better: NDArray, worse: NDArray) -> statistics.Estimate:
    """The gain in pooled return, as a share of the size of the worse one."""
    return statistics.bootstrap(lambda a, b: (a - b).mean() / abs(b.mean()), better, worse)


def adaptation(study: Study, blind: Bundle | None = None) -> dict[str, Any]:
    """Returns when inferring, told and fixed, and the gap closed. `blind` was trained without goals."""
    goal = study.best_fixed_goal()
    inferring, told, at_goal = study.returns(study.match()), study.told(study.latents), study.told(goal)
    tables, fixed = {"inferring": inferring, "told": told, "best fixed goal": at_goal}, at_goal
    if blind is not None:
        tables["blind policy"] = study.returns(study.match(TESTING, blind, goal=goal))
        if study.returns(study.match(CHOOSING, blind, goal=goal)).mean() > study.told(goal, CHOOSING).mean():
            fixed = tables["blind policy"]
    return {
        "best fixed goal": goal,
        "baseline": "best fixed goal" if fixed is at_goal else "blind policy",
        "returns": {name: study.by_family(statistics.mean, table) for name, table in tables.items()},
        "told over best fixed goal": relative_gain(told, at_goal),
        "inferring minus best fixed goal": study.by_family(statistics.mean, inferring - at_goal),
        "gap closed": study.by_family(statistics.gap_closed, inferring, told, fixed),
        "gap closed in the first episode": statistics.gap_closed(*(t[..., 0] for t in (inferring, told, fixed))),
    }


def second_weight(study: Study) -> dict[str, Any]:
    """With two components: how well the second weight is inferred after 300 pairs."""
    belief, candidates = study.beliefs([300])[300], study.bundle.inference.candidates
    low, high = (study.table(bound[:, 1]) for bound in belief.interval(0.9))
    errors = study.errors(belief)
    prior = np.abs(candidates.mean(0) - study.latents).mean(1, keepdims=True).repeat(study.seeds, 1)
    each = zip(study.strangers, study.table(belief.mean[:, 1]), low, high, strict=True)
    return {
        "error": statistics.mean(errors),
        "error over the prior's": statistics.bootstrap(lambda ours, its: ours.mean() / its.mean(), errors, prior),
        "width": statistics.mean(high - low),
        "prior's width": np.ptp(np.quantile(candidates[:, 1], (0.05, 0.95))),
        "coverage": statistics.mean(study.covered(belief)),
        "surprise": statistics.mean(study.table(belief.surprise)),
        "true weight, mean, low, high": {
            stranger.name: [stranger.latent[1], *np.mean(beliefs, 1)] for stranger, *beliefs in each
        },
    }
