"""The shipped bundle's surprise at partners that no latent explains: `python -m benchmarks.senseless`.

Training shows the estimator blind policies like the first two. The other three were written once the
bundle was final, so keep them out of training and tuning.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import settings
from benchmarks.studies import Study
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.partners.protocol import Choose, Partner, Seat
from stun_envs.predator_prey.simulation import MOVES

LEFT, RIGHT, DOWN, UP = range(1, 5)


def towards(vectors: NDArray) -> NDArray:
    """The move that best follows each vector; staying, if it is zero."""
    return (vectors @ MOVES.T).argmax(1)


RULES: dict[str, Callable[[NDArray, int, np.random.Generator], Any]] = {
    "uniformly random": lambda seen, time, rng: rng.integers(len(MOVES), size=len(seen)),
    "always left": lambda seen, time, rng: np.full(len(seen), LEFT),
    "walks in a square": lambda seen, time, rng: np.full(len(seen), (RIGHT, UP, LEFT, DOWN)[time // 6 % 4]),
    "runs at the nearest predator": lambda seen, time, rng: towards(seen[:, 12:14]),
    "follows the nearest prey": lambda seen, time, rng: towards(seen[:, 3:5]),
}


@dataclass
class Scripted(Partner):
    """Plays one of `RULES`. Its latent only sets the env's reward, which nothing here reads."""

    family: str
    latent: Any = (1, 0, 0)

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        clock = count()
        return lambda seen, masks, first: RULES[self.family](seen, next(clock), rng)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    study = Study(settings.task_of("test"), Bundle.shipped("predator_prey"), list(map(Scripted, RULES)), seeds=64)
    belief = study.beliefs([300])[300]
    low, high = belief.interval(0.9)
    tables = zip(RULES, study.arena.table(belief.surprise), study.arena.table((high - low).mean(1)), strict=True)
    figures = {
        name: {"surprise": statistics.mean(surprise[None]), "above 0.9": (surprise > 0.9).mean(), "width": width.mean()}
        for name, surprise, width in tables
    }
    settings.report("senseless", figures, arguments.save)
