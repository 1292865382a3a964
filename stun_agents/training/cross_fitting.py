"""Training encoders, and reading demonstrators that they have not seen.

An encoder is surer of the agents that it was trained on than it has any right to be of strangers. So
the demonstrators are split in two, an encoder trained on each half embeds the other, and those points
become the demonstrations of KD-BIL, with the errors that strangers will have.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.inference.embedding import Encoder, encode_pairs
from stun_agents.inference.windows import AdaptiveWindow
from stun_agents.networks import as_rows
from stun_agents.task import Task
from stun_agents.training.config import FOLDS, STREAM_STEPS, Budget
from stun_agents.training.demonstrations import Streams
from stun_agents.training.encoder import train_encoder

_WINDOWS, _STEADY_STREAMS = 4096, 600


def fit_fold(task: Task, budget: Budget, shards: Sequence[Path], fold: int, output: Path) -> None:
    """Train an encoder without one fold of the demonstrators, and save how it reads that fold."""
    streams = Streams.load(shards)
    rng = np.random.default_rng([budget.seed, 4, fold])
    held = np.unique(streams.groups, return_inverse=True)[1] % FOLDS == fold
    encoder = train_encoder(task, streams, (~held).nonzero()[0], budget.encoder_steps, [budget.seed, 5, fold])
    unseen = rng.permutation((held & ~streams.senseless).nonzero()[0])
    rows = np.resize(unseen, min(_WINDOWS // FOLDS, 4 * len(unseen)))
    windows = np.array([_random_window(task, encoder, streams, row, rng) for row in rows])
    readings = {
        "points": encoder.embed(windows)[0],
        "rows": rows,
        "peak_odds": _peak_odds(task, encoder, streams, unseen[:_STEADY_STREAMS]),
    }
    storage.write_tree(output, "checkpoint", readings)


def fit_encoder(task: Task, budget: Budget, shards: Sequence[Path], output: Path) -> None:
    """Train the encoder that the bundle keeps, on every demonstrator."""
    streams = Streams.load(shards)
    rows = np.arange(len(streams.latents))
    encoder = train_encoder(task, streams, rows, 2 * budget.encoder_steps, [budget.seed, 5, FOLDS])
    storage.write_tree(output, "checkpoint", encoder.to_tree())


def _features(task: Task, encoder: Encoder, streams: Streams, where: tuple[Any, ...]) -> NDArray:
    """[..., F + 1]: the encoder's features of some pairs, each followed by its count; zeros where there is none."""
    kinds = streams.kinds[where]
    pairs = encode_pairs(as_rows(streams.features[where]), kinds.ravel().clip(0), task.lens.pair_shape[1])
    counted = np.pad(encoder.features(pairs), [(0, 0), (0, 1)], constant_values=1)
    return counted.reshape(*kinds.shape, -1) * (kinds >= 0)[..., None]


def _random_window(task: Task, encoder: Encoder, streams: Streams, row: int, rng: np.random.Generator) -> NDArray:
    # Lengths run from one step up, with most of them long, where the posterior needs the finest grain.
    span = int(np.ceil(STREAM_STEPS ** rng.random() ** 0.6))
    start = rng.integers(STREAM_STEPS - span + 1) * (rng.random() < 0.5)
    seats, crowd = (2, streams.crowds[row]) if rng.random() < 0.6 else (1, 1)
    return crowd * _features(task, encoder, streams, (row, slice(start, start + span), slice(seats))).sum((0, 1))


def _peak_odds(task: Task, encoder: Encoder, streams: Streams, rows: NDArray) -> NDArray:
    """For each steady stream, the highest odds of a change that its team's window ever reaches."""
    window = AdaptiveWindow(len(rows), encoder.pair.outputs, encoder.change_odds, np.inf)
    window.widen(2)
    for time in range(STREAM_STEPS):
        window.add(streams.crowds[rows, None, None] * _features(task, encoder, streams, (rows, time)))
    return window.peak_odds[:, 0]
