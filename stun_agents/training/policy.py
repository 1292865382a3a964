"""Training the teammate's goal-conditioned policy (STUN, section 3.4), in legs that each leave a checkpoint.

The first legs are self-play, with everyone told the latent. In the rest, most tables seat surrogates
in some of the seats, and the goal is what inference made of that surrogate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.partners.crowd import turn_of
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.config import Budget
from stun_agents.training.learners import Learner
from stun_agents.training.practice import Alone, Lesson, PracticeTable
from stun_agents.training.regimens import Regimen
from stun_agents.training.surrogates import Demonstrator
from stun_envs import BatchEnv, Step

_TABLES = 12
_TOLD = 0.4
_CLEARLY_FASTER = 1.5


@dataclass(frozen=True)
class Guesses:
    """Windows of the demonstrators: whose each was, its true latent, and the goal inferred from it."""

    demonstrators: NDArray
    latents: NDArray
    goals: NDArray


class _Surrogates:
    """Seats one demonstrator at a table for each sitting."""

    def __init__(
        self,
        batch: BatchEnv,
        seats: Sequence[int],
        demonstrators: Sequence[Demonstrator],
        guesses: Guesses,
        rng: np.random.Generator,
    ) -> None:
        self._batch, self.seats, self._rng = batch, seats, rng
        self._demonstrators, self._guesses = demonstrators, guesses

    def cast(self) -> tuple[NDArray, NDArray]:
        guesses, rng, count = self._guesses, self._rng, self._batch.num_envs
        index = rng.choice(guesses.demonstrators)
        rows = rng.choice((guesses.demonstrators == index).nonzero()[0], count)
        latents = guesses.latents[rows]
        self._play = self._demonstrators[index].seat(self._batch, self.seats, latents, rng)
        return latents, np.where(rng.random((count, 1)) < _TOLD, latents, guesses.goals[rows])

    def act(self, step: Step) -> NDArray:
        return self._play(*turn_of(step, self.seats))


def train_leg(
    task: Task,
    budget: Budget,
    sees_goal: bool,
    leg: int,
    previous: Path | None,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    output: Path,
) -> None:
    """Train one leg, going on from the checkpoint `previous`."""
    rng = np.random.default_rng([budget.seed, 7, leg])
    legs = budget.legs
    earlier = storage.read_tree(previous, "checkpoint") if previous else None
    with private_random_state():
        device = "cpu"
        if torch.cuda.is_available():
            device = earlier["device"] if earlier else faster_device(task, budget.regimen, "cuda")
        learner = _learner(task, budget.regimen, sees_goal, company, rng, device, first=not leg)
        if earlier:
            learner.restore(earlier["learner"])
        learner.learn(budget.policy_steps // legs, leg / legs, (leg + 1) / legs)
    actor = learner.actor(sees_goal).mixed_by(budget.regimen.sharpness * np.eye(task.lens.choices))
    storage.write_tree(output, "checkpoint", {"learner": learner.to_tree(), "actor": actor.to_tree(), "device": device})


def faster_device(task: Task, regimen: Regimen, rival: str) -> str:
    """Time a few updates on the CPU and on `rival`: beside a CPU simulator, a GPU often loses."""

    def seconds(device: str) -> float:
        learner = _learner(task, regimen, True, None, np.random.default_rng(0), device)
        learner.learn(1)
        start = perf_counter()
        learner.learn(2 * learner.model.num_timesteps)
        return perf_counter() - start

    # Devices draw other random numbers, so a near tie must not leave the bundle to the noise of a clock.
    return rival if seconds("cpu") > _CLEARLY_FASTER * seconds(rival) else "cpu"


def _learner(
    task: Task,
    regimen: Regimen,
    sees_goal: bool,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    rng: np.random.Generator,
    device: str,
    first: bool = False,
) -> Learner:
    lesson = Lesson(sees_goal, True, regimen.team_share, regimen.policy.gamma, favoured=regimen.favoured)
    others = rng.permutation(np.arange(len(task.variants))[1:] if len(task.variants) > 1 else [0])
    # Where all tables would be alike, one large table steps faster.
    count = 1 if company is None and len(task.variants) == 1 else _TABLES
    # A policy that first learns to avoid the enemy never finds out what fighting earns.
    favouring = 1.0 if first else 0.6
    tables = []
    for table in range(count):
        variant = int(others[table // 2 % len(others)]) if table % 2 else 0
        seats = rng.permutation(task.seat_count(variant)).tolist()
        alone = company is None or table % 6 in (0, 3)
        held = len(seats) if alone else int(rng.integers(1, len(seats)))
        # With few of many seats held, the floor keeps the table from simulating whole armies for each slot.
        batch = task.batch(max(1, regimen.slots // count // max(held, len(seats) // 4)), variant)
        theirs = sorted(seats[held:])
        seated = (
            Alone(batch, rng, None, regimen.favoured, favouring)
            if company is None or alone
            else _Surrogates(batch, theirs, *company, rng)
        )
        tables.append(PracticeTable(task, batch, lesson, seated))
    return Learner(task, tables, regimen.policy, int(rng.integers(2**31)), device)
