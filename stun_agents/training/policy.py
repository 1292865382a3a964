"""Training the teammate's goal-conditioned policy (STUN, section 3.4), in legs that each leave a checkpoint.

The first half is self-play, with everyone told the latent. In the second, most tables seat surrogates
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
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.learners import Learner, LearnerConfig, private_random_state
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.surrogates import Demonstrator
from stun_envs import BatchEnv

LEARNER = LearnerConfig(hidden=(96, 96), learning_rate=3e-3, gamma=0.97, entropy=0.004, minibatch=4096)
TEAM_SHARE = 0.2
_TABLES, _SLOTS_PER_TABLE = 12, 240
_TOLD = 0.4


@dataclass(frozen=True)
class Guesses:
    """Windows of the demonstrators: whose each was, its true latent, and the goal inferred from it."""

    demonstrators: NDArray
    latents: NDArray
    goals: NDArray


class _Surrogates:
    """Seats one demonstrator at a table, and another whenever all of its envs restart together."""

    def __init__(
        self,
        batch: BatchEnv,
        seats: Sequence[int],
        demonstrators: Sequence[Demonstrator],
        guesses: Guesses,
        rng: np.random.Generator,
    ) -> None:
        self._batch, self._seats, self._rng = batch, seats, rng
        self._demonstrators, self._guesses = demonstrators, guesses
        self._first = np.ones(batch.num_envs, bool)

    def cast(self, envs: NDArray) -> tuple[NDArray, NDArray]:
        guesses, rng = self._guesses, self._rng
        if len(envs) == self._batch.num_envs:
            index = rng.choice(guesses.demonstrators)
            self._rows = rng.choice((guesses.demonstrators == index).nonzero()[0], len(envs))
            self._player = self._demonstrators[index].seat(self._batch, self._seats, guesses.latents[self._rows], rng)
        self._first[envs] = True
        latents, inferred = guesses.latents[self._rows[envs]], guesses.goals[self._rows[envs]]
        return latents, np.where(rng.random((len(envs), 1)) < _TOLD, latents, inferred)

    def act(self, observations: NDArray, masks: NDArray) -> NDArray:
        first, self._first = self._first.repeat(len(self._seats)), np.zeros_like(self._first)
        actions = self._player.act(observations.reshape(len(first), -1), masks.reshape(len(first), -1), first)
        return actions.reshape(len(observations), -1)


def train_leg(
    task: Task,
    config: TrainConfig,
    sees_goal: bool,
    leg: int,
    previous: Path | None,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    output: Path,
) -> None:
    """Train one leg, going on from the checkpoint `previous`."""
    rng = np.random.default_rng([config.seed, 7, leg])
    legs = 2 * config.policy_legs
    earlier = storage.read_tree(previous, "checkpoint") if previous else None
    with private_random_state():
        device = "cpu"
        if torch.cuda.is_available():
            device = earlier["device"] if earlier else faster_device(task, ("cpu", "cuda"))
        learner = _learner(task, sees_goal, company, rng, device)
        if earlier:
            learner.restore(earlier["learner"])
        learner.learn(config.policy_steps // legs, leg / legs, (leg + 1) / legs)
    actor = learner.actor(task.scales, sees_goal, task.observation_size)
    storage.write_tree(output, "checkpoint", {"learner": learner.to_tree(), "actor": actor.to_tree(), "device": device})


def faster_device(task: Task, devices: Sequence[str]) -> str:
    """Time a few updates on each device: beside a CPU simulator, a GPU often loses."""

    def seconds(device: str) -> float:
        learner = _learner(task, True, None, np.random.default_rng(0), device)
        learner.learn(1)
        start = perf_counter()
        learner.learn(2 * learner.model.num_timesteps)
        return perf_counter() - start

    return min(devices, key=seconds)


def _learner(
    task: Task,
    sees_goal: bool,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    rng: np.random.Generator,
    device: str,
) -> Learner:
    lesson = Lesson(sees_goal, True, TEAM_SHARE, LEARNER.gamma)
    others = rng.permutation(np.arange(len(task.variants))[1:] if len(task.variants) > 1 else [0])
    tables = []
    for table in range(_TABLES):
        variant = int(others[table // 2 % len(others)]) if table % 2 else 0
        seats = rng.permutation(task.seat_count(variant)).tolist()
        alone = company is None or table % 6 in (0, 3)
        held = len(seats) if alone else int(rng.integers(1, len(seats)))
        batch = task.batch(max(1, _SLOTS_PER_TABLE // held), variant)
        # A table's seats are stepped in index order.
        ours, theirs = sorted(seats[:held]), sorted(seats[held:])
        surrogates = None if company is None or alone else _Surrogates(batch, theirs, *company, rng)
        tables.append(PracticeTable(batch, task.scales, lesson, ours, surrogates))
    return Learner(tables, len(task.scales.centre), LEARNER, int(rng.integers(2**31)), device)
