"""Fitting inference to how it fares on demonstrators that the encoder has not seen.

An encoder is surer of the agents that it was trained on than it has any right to be of strangers. So
the demonstrators are split in two, an encoder trained on each half embeds the other, and those points
become the demonstrations of KD-BIL, with the errors that strangers will have.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.stats import qmc

from stun_agents import storage
from stun_agents.inference.bandwidths import Demonstrations, choose_bandwidths
from stun_agents.inference.debiasing import debias, moment_terms
from stun_agents.inference.embedding import Encoder, encode_pairs
from stun_agents.inference.kd_bil import KDBIL, Bandwidths
from stun_agents.inference.kernels import KERNELS, gaussian
from stun_agents.inference.model import InferenceModel
from stun_agents.inference.windows import AdaptiveWindow
from stun_agents.networks import Network, torch_mlp
from stun_agents.training.config import STREAM_STEPS, TrainConfig
from stun_agents.training.demonstrations import Streams
from stun_agents.training.encoder import latent_units, minimise, train_encoder
from stun_agents.training.learners import private_random_state
from stun_agents.training.task import Task
from stun_envs.distances import squared_euclidean
from stun_envs.mixing import Linear, Mixing

FOLDS = 2
STEPS_PER_FALSE_ALARM = 2000
_WINDOWS, _CENTRES, _CANDIDATES = 4096, 768, 1024
_PAPER_PAIRS, _STEADY_STREAMS = 3000, 600


def fit_fold(task: Task, config: TrainConfig, shards: Sequence[Path], fold: int, output: Path) -> None:
    """Train an encoder without one fold of the demonstrators, and save how it reads that fold."""
    streams = Streams.load(shards)
    rng = np.random.default_rng([config.seed, 4, fold])
    held = np.unique(streams.groups, return_inverse=True)[1] % FOLDS == fold
    encoder = train_encoder(task, streams, (~held).nonzero()[0], config.encoder_steps, [config.seed, 5, fold])
    unseen = rng.permutation((held & ~streams.senseless).nonzero()[0])
    rows = np.resize(unseen, min(_WINDOWS // FOLDS, 4 * len(unseen)))
    windows = np.array([_random_window(task, encoder, streams, row, rng) for row in rows])
    readings = {
        "points": encoder.embed(windows)[0],
        "rows": rows,
        "peak_odds": _peak_odds(task, encoder, streams, unseen[:_STEADY_STREAMS]),
    }
    storage.write_tree(output, "checkpoint", readings)


def fit_encoder(task: Task, config: TrainConfig, shards: Sequence[Path], output: Path) -> None:
    """Train the encoder that the bundle keeps, on every demonstrator."""
    streams = Streams.load(shards)
    rows = np.arange(len(streams.latents))
    encoder = train_encoder(task, streams, rows, 2 * config.encoder_steps, [config.seed, 5, FOLDS])
    storage.write_tree(output, "checkpoint", encoder.to_tree())


def calibrate(task: Task, config: TrainConfig, shards: Sequence[Path], folds: Sequence[Path], output: Path) -> None:
    """Save all of an `InferenceModel` but its encoder, and the goals that it gives the demonstrators."""
    streams, mixing = Streams.load(shards), task.layout.mixing
    rng = np.random.default_rng([config.seed, 6])
    readings = [storage.read_tree(fold, "checkpoint") for fold in folds]
    points, rows, peaks = (
        np.concatenate([each[name] for each in readings]) for name in ("points", "rows", "peak_odds")
    )
    latents, (centre, unit) = streams.latents[rows], latent_units(task)
    smoothed = _swap_errors(points, centre + unit * points[:, : mixing.size], latents, rng)
    shown = Demonstrations(_coarsen(points, rng), smoothed, streams.groups[rows].astype(np.int32))
    uniforms = qmc.Sobol(mixing.size, rng=rng).random(_CANDIDATES).clip(1e-9)
    candidates = mixing.from_uniforms(uniforms).astype(np.float32)
    bandwidths = {
        name: choose_bandwidths(shown, candidates, kernel, mixing.squared_distances) for name, kernel in KERNELS.items()
    }
    moments = _held_out_moments(shown, candidates, bandwidths["gaussian"], mixing)
    goals, debiaser = moments[:, : mixing.size], None
    if not isinstance(mixing, Linear):
        visited = streams.components[~streams.senseless]
        debiaser = train_debiaser(mixing, moments, latents, visited, config.encoder_steps, rng)
        goals = mixing.canonical(debias(debiaser, mixing, moments))
    model = {
        "candidates": candidates,
        "windows": vars(shown),
        "bandwidths": bandwidths,
        "change_threshold": np.quantile(peaks, 1 - STREAM_STEPS / STEPS_PER_FALSE_ALARM),
        "debiaser": debiaser and debiaser.to_tree(),
        "pairs": vars(_raw_pairs(task, streams, rng)),
    }
    guesses = {"demonstrators": streams.demonstrators[rows], "latents": latents, "goals": goals}
    storage.write_tree(output, "checkpoint", {"model": model, "guesses": guesses})


def read_model(calibration: Path, encoder: Path) -> InferenceModel:
    """Join what `calibrate` and `fit_encoder` saved."""
    model = storage.read_tree(calibration, "checkpoint")["model"]
    return InferenceModel.from_tree(model | {"encoder": storage.read_tree(encoder, "checkpoint")})


def train_debiaser(
    mixing: Mixing, moments: NDArray, latents: NDArray, visited: NDArray, steps: int, rng: np.random.Generator
) -> Network:
    """g of Eq. 5: minimise E[(R_g(posterior) - R_B)^2] over the components of `visited` states."""
    with private_random_state():
        torch.manual_seed(int(rng.integers(2**31)))
        network = torch_mlp([2 * mixing.size, 32, 32, mixing.size])
    posteriors, truths, states = (torch.tensor(x, dtype=torch.float32) for x in (moments, latents, visited))

    def loss(_: int) -> torch.Tensor:
        rows, seen = rng.integers(len(truths), size=128), states[rng.integers(len(states), size=32)]
        estimates = debias(network, mixing, posteriors[rows], torch)
        bias = mixing(estimates[:, None], seen, torch) - mixing(truths[rows, None], seen, torch)
        return 100 * bias.square().mean()

    minimise(loss, network.parameters(), min(steps, 2000))
    return Network.from_torch(network)


def _swap_errors(points: NDArray, predicted: NDArray, latents: NDArray, rng: np.random.Generator) -> NDArray:
    """Latents in which each window has the error of one of the tenth of windows that are nearest to it.

    A specialist's windows all share one latent, so without this the posterior is lumpy.
    """
    rows = np.arange(len(points))
    ranks = rng.integers(len(rows) // 10, size=(len(rows), 16))
    donors = squared_euclidean(points, points).argsort(1)[rows[:, None], ranks]
    donors[:, -1] = rows  # A window keeps its own error if every other would take it out of range.
    offers = latents[donors] + (predicted[:, None] - predicted[donors])
    in_range = ((offers >= latents.min(0)) & (offers <= latents.max(0))).all(2)
    return offers[rows, in_range.argmax(1)]


def _coarsen(points: NDArray, rng: np.random.Generator) -> NDArray:
    """Move each point to the centre of its k-means cluster. A belief costs one kernel per distinct point."""
    with warnings.catch_warnings(action="ignore"):  # An empty cluster is simply unused.
        centres, labels = kmeans2(points, min(_CENTRES, len(points) // 2), minit="points", rng=rng)
    return centres[labels]


def _features(task: Task, encoder: Encoder, observations: NDArray, actions: NDArray) -> NDArray:
    """[..., F + 1]: the features of pairs, each followed by a count of 1."""
    pairs = encode_pairs(observations.reshape(-1, task.observation_size), actions.ravel(), task.action_count)
    return np.pad(encoder.features(pairs), [(0, 0), (0, 1)], constant_values=1).reshape(*actions.shape, -1)


def _random_window(task: Task, encoder: Encoder, streams: Streams, row: int, rng: np.random.Generator) -> NDArray:
    # Lengths run from one step up, with most of them long, where the posterior needs the finest grain.
    span = int(np.ceil(STREAM_STEPS ** rng.random() ** 0.6))
    start = rng.integers(STREAM_STEPS - span + 1) * (rng.random() < 0.5)
    where = (row, slice(start, start + span), slice(2 if rng.random() < 0.6 else 1))
    return _features(task, encoder, streams.observations[where], streams.actions[where]).sum((0, 1))


def _peak_odds(task: Task, encoder: Encoder, streams: Streams, rows: NDArray) -> NDArray:
    """For each steady stream, the highest odds of a change that its team's window ever reaches."""
    window = AdaptiveWindow(len(rows), encoder.pair.outputs, encoder.change_odds, np.inf)
    window.widen(2)
    for time in range(STREAM_STEPS):
        window.add(_features(task, encoder, streams.observations[rows, time], streams.actions[rows, time]))
    return window.peak_odds[:, 0]


def _held_out_moments(shown: Demonstrations, candidates: NDArray, bandwidths: Bandwidths, mixing: Mixing) -> NDArray:
    moments = np.empty((len(shown.points), 2 * mixing.size), np.float32)
    for held in shown.folds():
        density = KDBIL(
            shown.points[~held],
            shown.latents[~held],
            candidates,
            bandwidths,
            gaussian,
            mixing.squared_distances,
        )
        moments[held] = density.expectation(np.ones(len(candidates)), moment_terms(candidates))(shown.points[held])
    return moments


def _raw_pairs(task: Task, streams: Streams, rng: np.random.Generator) -> Demonstrations:
    rows = rng.choice((~streams.senseless).nonzero()[0], _PAPER_PAIRS)
    where = (rows, rng.integers(STREAM_STEPS, size=len(rows)), 0)
    pairs = encode_pairs(streams.observations[where], streams.actions[where], task.action_count)
    return Demonstrations(pairs.astype(np.float16), streams.latents[rows], streams.groups[rows].astype(np.int32))
