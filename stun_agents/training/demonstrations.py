"""Recording demonstrators as they play beside the teammate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.networks import Network, choose_actions
from stun_agents.task import Task
from stun_agents.training.config import STREAM_STEPS, TrainConfig
from stun_agents.training.surrogates import Demonstrator

SHARDS = 4
_SENSELESS_SHARE, _GENERALIST_SHARE = 0.18, 0.2


@dataclass(frozen=True)
class Streams:
    """S demonstrations, each of one demonstrator with one latent, seen in two seats."""

    observations: NDArray
    """float16 [S, T, 2, D]"""
    actions: NDArray
    """int16 [S, T, 2]"""
    latents: NDArray
    components: NDArray
    """[S, k]: the team's components at one step, as a sample of visited states"""
    demonstrators: NDArray
    groups: NDArray
    senseless: NDArray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The streams of all `parts`."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def load(cls, paths: Sequence[Path]) -> Self:
        """Read what `record_shard` wrote."""
        return cls.join([cls(**storage.read_tree(path, "checkpoint")) for path in paths])


def record_shard(
    task: Task,
    config: TrainConfig,
    demonstrators: Sequence[Demonstrator],
    policy: Network,
    shard: int,
    output: Path,
) -> None:
    """Record one of `SHARDS` equal parts of the demonstrations."""
    kinds = np.array([0 if each.senseless else 1 if each.latent is None else 2 for each in demonstrators])
    shares = np.array([_SENSELESS_SHARE, _GENERALIST_SHARE, 1 - _SENSELESS_SHARE - _GENERALIST_SHARE])
    quotas = np.maximum(1, config.streams * shares[kinds] // np.bincount(kinds)[kinds]).astype(int)
    # Large quotas are split, so that one demonstrator is seen in several team sizes and seats.
    sittings = [
        (index, len(part))
        for index, quota in enumerate(quotas)
        for part in np.array_split(range(quota), -(-quota // 24))
    ]
    rng = np.random.default_rng([config.seed, 3, shard])
    parts = [_record(task, demonstrators[i], i, policy, count, rng) for i, count in sittings[shard::SHARDS]]
    storage.write_tree(output, "checkpoint", vars(Streams.join(parts)))


def _record(
    task: Task, demonstrator: Demonstrator, index: int, policy: Network, count: int, rng: np.random.Generator
) -> Streams:
    mixing = task.layout.mixing
    latents = mixing.sample(rng, count) if demonstrator.latent is None else np.tile(demonstrator.latent, (count, 1))
    batch = task.batch(count, task.draw_variant(rng, 0.3))
    seats = rng.permutation(len(batch.agents))
    held = len(seats) // 2 if rng.random() < 0.6 else rng.integers(len(seats) + 1)
    theirs, ours = np.split(seats, [max(2, held)])
    player = demonstrator.seat(batch, theirs.tolist(), latents, rng)

    def rows(values: NDArray, chosen: NDArray) -> Any:
        return values[:, chosen].reshape(-1, values.shape[2])

    observations = np.empty((count, STREAM_STEPS, 2, task.observation_size), np.float16)
    actions = np.empty((count, STREAM_STEPS, 2), np.int16)
    components = np.empty((STREAM_STEPS, count, len(mixing.components)), np.float32)
    joint, goals = (
        np.empty((count, len(seats)), np.int64),
        np.empty((count, len(ours), mixing.size), np.float32),
    )
    step, first = batch.reset(int(rng.integers(2**31))), np.ones(count, bool)
    for time in range(STREAM_STEPS):
        # The teammate's goal says nothing of the latent, or the estimator would learn to read its own belief.
        if first.any():
            goals[first] = mixing.sample(rng, first.sum())[:, None]
        seen = (rows(step.observations, theirs), rows(step.action_masks, theirs), first.repeat(len(theirs)))
        joint[:, theirs] = player.act(*seen).reshape(count, -1)
        scores = policy(np.hstack([rows(step.observations, ours), goals.reshape(-1, mixing.size)]))
        joint[:, ours] = choose_actions(scores, rows(step.action_masks, ours), 1.0, rng).reshape(count, -1)
        observations[:, time], actions[:, time] = step.observations[:, theirs[:2]], joint[:, theirs[:2]]
        step = batch.step(joint)
        components[time], first = step.components, step.terminated | step.truncated
    visited = components[rng.integers(STREAM_STEPS, size=count), np.arange(count)]
    labels = (np.full(count, label) for label in (index, demonstrator.group, demonstrator.senseless))
    return Streams(observations, actions, latents, visited, *labels)
