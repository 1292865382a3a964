"""Recording demonstrators as they play beside the teammate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.inference.embedding import encode_pairs
from stun_agents.networks import Network, as_rows, choose_actions
from stun_agents.partners.crowd import turn_of
from stun_agents.task import Task
from stun_agents.training.config import STREAM_STEPS, Budget
from stun_agents.training.surrogates import Demonstrator

SHARDS = 4
_SENSELESS_SHARE, _GENERALIST_SHARE = 0.18, 0.2


@dataclass(frozen=True)
class Streams:
    """S demonstrations, each of one demonstrator with one latent, seen in two seats."""

    features: NDArray
    """[S, T, 2, F]: each pair's, through the lens"""
    kinds: NDArray
    """int16 [S, T, 2]: each pair's kind of action, or -1 where the seat gives no evidence"""
    raw_pairs: NDArray
    """[S, D + A]: one pair as the env gave it"""
    crowds: NDArray
    """[S]: how many partners each of the two seats stands for in the team's window"""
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
    budget: Budget,
    demonstrators: Sequence[Demonstrator],
    policy: Network,
    shard: int,
    output: Path,
) -> None:
    """Record one of `SHARDS` equal parts of the demonstrations."""
    kinds = np.array([0 if each.senseless else 1 if each.latent is None else 2 for each in demonstrators])
    shares = np.array([_SENSELESS_SHARE, _GENERALIST_SHARE, 1 - _SENSELESS_SHARE - _GENERALIST_SHARE])
    quotas = np.maximum(1, budget.streams * shares[kinds] // np.bincount(kinds)[kinds]).astype(int)
    # Large quotas are split, so that one demonstrator is seen in several team sizes and seats.
    sittings = [
        (index, len(part))
        for index, quota in enumerate(quotas)
        for part in np.array_split(range(quota), -(-quota // 24))
    ]
    rng = np.random.default_rng([budget.seed, 3, shard])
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
    play = demonstrator.seat(batch, theirs.tolist(), latents, rng)

    lens, viewer = task.lens, task.lens.viewer(ours.tolist())
    precision, watched = np.float16 if lens.is_ours else np.float32, theirs[:2]
    features = np.empty((count, STREAM_STEPS, 2, lens.pair_shape[0]), precision)
    kinds = np.empty((count, STREAM_STEPS, 2), np.int16)
    raw_pairs = np.zeros((count, sum(lens.raw.pair_shape)), precision)
    components = np.empty((STREAM_STEPS, count, len(mixing.components)), np.float32)
    joint = batch.blank_actions()
    goals = np.empty((count, len(ours) * lens.heads, mixing.size), np.float32)
    step, first = batch.reset(int(rng.integers(2**31))), np.ones(count, bool)
    for time in range(STREAM_STEPS):
        # The teammate's goal says nothing of the latent, or the estimator would learn to read its own belief.
        if first.any():
            goals[first] = mixing.sample(rng, first.sum())[:, None]
        observations, masks, _ = turn_of(step, theirs.tolist())
        joint[:, theirs] = play(observations, masks, first)
        seen, allowed = viewer.look(as_rows(step.observations[:, ours]), as_rows(step.action_masks[:, ours]))
        choices = choose_actions(policy(np.hstack([seen, as_rows(goals)])), allowed, 1.0, rng)
        joint[:, ours] = viewer.choose(choices).reshape(count, len(ours), *lens.action_shape)

        shown, taken = observations[:, :2], joint[:, watched]
        present = lens.gives_evidence(shown, masks[:, :2], watched) & step.active[:, watched]
        described, kind = lens.pairs(as_rows(shown), taken.reshape(-1, *lens.action_shape), np.tile(watched, count))
        features[:, time], kinds[:, time] = described.reshape(count, 2, -1), np.where(present, kind.reshape(-1, 2), -1)
        kept = present[:, 0] & (rng.random(count) * (time + 1) < 1)  # Each step is about as likely to be the last kept.
        raw = lens.raw.pairs(shown[kept, 0], taken[kept, 0], watched[:1].repeat(kept.sum()))
        raw_pairs[kept] = encode_pairs(*raw, lens.raw.pair_shape[1])
        step = batch.step(joint)
        components[time], first = step.components, step.terminated | step.truncated
    visited = components[rng.integers(STREAM_STEPS, size=count), np.arange(count)]
    # A large team gives many pairs in a few steps, and so its window covers less of an episode than its count suggests.
    crowds = np.full(count, len(theirs) / 2 if len(theirs) > 4 else 1, np.float32)
    labels = (np.full(count, label) for label in (index, demonstrator.group, demonstrator.senseless))
    return Streams(features, kinds, raw_pairs, crowds, latents, visited, *labels)
