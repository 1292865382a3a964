"""The measures of a teammate beside a set of strangers. Tables are [partners, seeds]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents import STUNTeammate
from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.evaluation.teammates import Teammate, Told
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

    @cached_property
    def arena(self) -> Arena:
        """The strangers in their seats."""
        return Arena(self.task, self.strangers, later_half(self.task.layout.agents), self.seeds)

    def teammate(self, **options: Any) -> STUNTeammate:
        """The bundle with these options."""
        return STUNTeammate(self.bundle, self.arena.agents, **options)

    def by_family(self, measure: Callable[..., Any], *tables: NDArray) -> dict[str, Any]:
        """`measure` of the pool, of the families that stock SB3 trained, and of each family."""
        families = np.array([stranger.family for stranger in self.strangers])
        names = list(dict.fromkeys(families.tolist()))
        unions = {"all": names, "stock SB3": ["ppo", "dqn", "a2c"], **{name: [name] for name in names}}
        groups = {name: chosen for name, union in unions.items() if (chosen := np.isin(families, union)).any()}
        return {name: measure(*(table[chosen] for table in tables)) for name, chosen in groups.items()}

    def beliefs(self, pairs: Sequence[int], **options: Any) -> dict[int, Belief]:
        """The belief in each env, when the partners there had given each number of pairs."""
        match = self.arena.match(self.teammate(**options), TESTING)
        found = match.after_pairs(pairs, lambda belief: np.fromiter(belief, object, match.batch.num_envs))
        return {count: Belief.join(found[count]) for count in pairs}

    def returns(self, teammate: Teammate, seed: int = TESTING) -> NDArray:
        """[partners, seeds, episodes]"""
        return self.arena.returns(teammate, seed, EPISODES)

    def best_fixed(self) -> Told:
        """The bundle with its best single goal."""
        return Told(self.bundle, self.arena.best_fixed_goal(self.bundle, CHOOSING, 6))

    def false_alarms(self, steps: int = 2000) -> NDArray:
        """Changes detected in `steps` steps beside a steady partner."""
        match = self.arena.match(self.bundle, TESTING)
        match.total_reward(steps)
        return self.arena.table(match.team.belief.changes)

    def strength(self, episodes: int = 128) -> NDArray:
        """[partners, 1]: told each stranger's latent and holding every seat, the way from random to the best."""
        task, latents = self.task, self.arena.latents
        best = self_play_returns(task, self.strangers, latents, episodes, CHOOSING).argmax(0)
        floor, *others = self_play_returns(task, [random_partner(task), *self.strangers], latents, episodes, TESTING)
        told = [Surrogate(self.bundle.policy, task.lens, None, 0).pursuing(latent) for latent in latents]
        ours = self_play_returns(task, told, latents, episodes, TESTING).diagonal()
        return ((ours - floor) / (np.array(others)[best, np.arange(len(best))] - floor))[:, None]


def relative_gain(better: NDArray, worse: NDArray) -> statistics.Estimate:
    """The gain in pooled return, as a share of the size of the worse one."""
    return statistics.bootstrap(lambda a, b: (a - b).mean() / abs(b.mean()), better, worse)


def adaptation(study: Study, blind: Baseline | None = None) -> dict[str, Any]:
    """Returns when inferring, told and fixed, and the gap closed. `blind` was trained without goals."""
    best = study.best_fixed()
    inferring, told, at_goal = map(study.returns, (study.bundle, study.arena.told(study.bundle), best))
    tables, fixed = {"inferring": inferring, "told": told, "best fixed goal": at_goal}, at_goal
    if blind is not None:
        tables["blind policy"] = study.returns(blind)
        if study.returns(blind, CHOOSING).mean() > study.returns(best, CHOOSING).mean():
            fixed = tables["blind policy"]
    return {
        "best fixed goal": best.goals,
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
    low, high = (study.arena.table(bound[:, 1]) for bound in belief.interval(0.9))
    errors = study.arena.errors(belief.mean)
    prior = np.abs(candidates.mean(0) - study.arena.latents).mean(1, keepdims=True).repeat(study.seeds, 1)
    each = zip(study.strangers, study.arena.table(belief.mean[:, 1]), low, high, strict=True)
    return {
        "error": statistics.mean(errors),
        "error over the prior's": statistics.bootstrap(lambda ours, its: ours.mean() / its.mean(), errors, prior),
        "width": statistics.mean(high - low),
        "prior's width": np.ptp(np.quantile(candidates[:, 1], (0.05, 0.95))),
        "coverage": statistics.mean(study.arena.covered(*belief.interval(0.9))),
        "surprise": statistics.mean(study.arena.table(belief.surprise)),
        "true weight, mean, low, high": {
            stranger.name: [stranger.latent[1], *np.mean(beliefs, 1)] for stranger, *beliefs in each
        },
    }
