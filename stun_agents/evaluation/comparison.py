"""The jobs that compare teammates beside one set of partners."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.measures import BEST_FIXED, RANDOM, TOLD, Evaluation, Readings, summarise
from stun_agents.evaluation.self_play import random_partner
from stun_agents.evaluation.teammates import Teammate, Told, team_of
from stun_agents.partners import Partner
from stun_agents.random_state import private_random_state
from stun_agents.sweeps.jobs import Job, computed, result_of
from stun_agents.task import Task

PAIRS = 300
"""The pairs after which a belief is judged."""

_CHOOSING_EPISODES, _VISITED_STEPS, _PRIOR_DRAWS = 2, 100, 64


@dataclass(frozen=True)
class Comparison:
    """Every teammate beside every partner, in every split. Each teammate comes as one run of training, or as all."""

    task: Task
    teammates: Mapping[str, Sequence[Teammate]]
    partners: Mapping[str, Partner]
    references: Sequence[Bundle]
    """The runs that are told the latent, and whose best fixed goal is sought; with none, no gap is measured"""
    splits: Sequence[int]
    """How many seats the teammate holds; they are the last"""
    games: int
    episodes: int
    seed: int = 0
    prefix: str = ""

    @property
    def latents(self) -> NDArray:
        """[partners, size]"""
        return self._arena(1).latents

    def jobs(self) -> list[Job]:
        """The longest first."""
        jobs = []
        for name, run in self._believers:
            teammate, arena = self.teammates[name][run], self._arena(self._half)
            jobs.append(self._job(("belief", name, run), partial(_read, arena, teammate, self._testing)))
        for seats in self.splits:
            arena = self._arena(seats)
            play = partial(_play, arena, episodes=self.episodes)
            for run, bundle in enumerate(self.references):
                choice = partial(_play_best_goal, arena, bundle, self._testing, self.episodes, bool(self._blind))
                jobs.append(self._job((seats, BEST_FIXED, run), choice))
                jobs.append(self._job((seats, TOLD, run), partial(play, arena.told(bundle), self._testing)))
            for name, runs in {**self.teammates, RANDOM: [random_partner(self.task)]}.items():
                for run, teammate in enumerate(runs):
                    played = partial(play, teammate, self._testing, rival=name in self._blind)
                    jobs.append(self._job((seats, name, run), played))
        return jobs

    def evaluation(self, folder: Path, settings: dict[str, Any]) -> Evaluation:
        """What the finished jobs found."""

        def gather(name: str, runs: int, key: str, splits: Sequence[Any] = self.splits) -> NDArray:
            found = [[result_of(folder, self._name(each, name, run))[key] for each in splits] for run in range(runs)]
            return np.array(found)

        counts = {name: len(runs) for name, runs in self.teammates.items()}
        counts |= dict.fromkeys((TOLD, BEST_FIXED) if self.references else (), len(self.references)) | {RANDOM: 1}
        returns = {name: np.moveaxis(gather(name, runs, "returns"), (0, 1), (2, 3)) for name, runs in counts.items()}
        chosen = {}
        for split, seats in enumerate(self.splits if self.references else ()):
            chosen[seats] = gather(BEST_FIXED, counts[BEST_FIXED], "goal")[:, split].round(3).tolist()
            if self._blind:
                scores = {
                    name: gather(name, counts[name], "score")[:, split].mean() for name in (BEST_FIXED, *self._blind)
                }
                if (best := max(scores, key=scores.__getitem__)) != BEST_FIXED:
                    returns[BEST_FIXED][:, :, :, split], chosen[seats] = returns[best][:, :, :, split], best
        readings = {}
        for name in dict.fromkeys(name for name, _ in self._believers):
            runs = [result_of(folder, self._name("belief", name, run)) for run in range(counts[name])]
            readings[name] = Readings(**{key: np.stack([run[key] for run in runs], 2) for key in runs[0]})
        described = settings | {"best fixed": chosen, "seats for beliefs": self._half}
        return summarise(described, self.partners, list(self.splits), returns, readings)

    @property
    def _testing(self) -> int:
        return 2 * self.seed + 2  # The one before it gives the episodes on which the best fixed teammate is chosen.

    @property
    def _half(self) -> int:
        return min(self.splits, key=lambda seats: abs(seats - len(self.task.layout.agents) // 2))

    @cached_property
    def _believers(self) -> list[tuple[str, int]]:
        batch, agents = self.task.batch(1), self.task.layout.agents[-self._half :]
        with private_random_state():
            teams = {name: team_of(runs[0], batch, agents, 0) for name, runs in self.teammates.items()}
        names = [
            name for name, team in teams.items() if hasattr(team, "belief") and not getattr(team, "is_told", False)
        ]
        return [(name, run) for name in names for run in range(len(self.teammates[name]))]

    @property
    def _blind(self) -> list[str]:
        """The baselines that do not adapt, any of which may be the best fixed teammate."""
        firsts = {name: runs[0] for name, runs in self.teammates.items()}
        blind = [name for name, first in firsts.items() if isinstance(first, Baseline) and first.memory is None]
        return [name for name in blind if len(self.teammates[name]) in (1, len(self.references))]

    def _arena(self, seats: int) -> Arena:
        return Arena(self.task, list(self.partners.values()), self.task.layout.agents[-seats:], self.games)

    def _name(self, what: int | str, name: str, run: int) -> str:
        # The number keeps apart the names that differ only where a file's name cannot.
        number = [*self.teammates, TOLD, BEST_FIXED, RANDOM].index(name)
        plain = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name[:40])
        return f"{self.prefix}{number}-{plain}/run_{run}/{what if what == 'belief' else f'seats_{what}'}"

    def _job(self, which: tuple[int | str, str, int], trial: Callable[[], dict[str, Any]]) -> Job:
        return computed(self._name(*which), partial(_seeded, self.seed, trial), stage="games")


def _seeded(seed: int, trial: Callable[[], dict[str, Any]], folder: Path) -> dict[str, Any]:
    with private_random_state(seed):
        return trial()


def _play(arena: Arena, teammate: Teammate, seed: int, episodes: int, rival: bool = False) -> dict[str, Any]:
    """A `rival` for the title of best fixed also gets a score, on other episodes."""
    score = arena.returns(teammate, seed - 1, _CHOOSING_EPISODES).mean() if rival else None
    return {"returns": arena.returns(teammate, seed, episodes), "score": score}


def _play_best_goal(arena: Arena, bundle: Bundle, seed: int, episodes: int, rival: bool) -> dict[str, Any]:
    goal = arena.best_fixed_goal(bundle, seed - 1, _CHOOSING_EPISODES)
    return _play(arena, Told(bundle, goal), seed, episodes, rival) | {"goal": goal}


def _read(arena: Arena, teammate: Teammate, seed: int) -> dict[str, Any]:
    """The fields of `Readings`, for one run."""

    def read(belief: Any) -> NDArray:
        bounds = belief.interval(0.9) if hasattr(belief, "interval") else ()
        return np.stack([getattr(belief, "unbiased", belief.mean), *bounds], 1)

    match, mixing = arena.match(teammate, seed), arena.task.layout.mixing
    estimates, *bounds = match.after_pairs([PAIRS], read)[PAIRS].swapaxes(0, 1)
    found = {"covered": arena.covered(*bounds)} if bounds else {}
    if mixing.name != "linear":
        visited = np.stack([step.components for step in match.play(_VISITED_STEPS)], 1)
        prior = mixing.sample(np.random.default_rng(0), _PRIOR_DRAWS)[:, None]
        ours, priors = (np.square(arena.reward_errors(visited, each)).mean(2) for each in (estimates[None], prior))
        return found | {"errors": ours, "prior_errors": priors}
    if (far := arena.swappable().any(1)).any():
        swapped = [partner for partner, has_other in zip(arena.partners, far, strict=True) if has_other]
        found["after_swaps"] = replace(arena, partners=swapped, games=-(-arena.games // 4)).after_swaps(teammate, seed)
    return found | {"errors": arena.errors(estimates)}
