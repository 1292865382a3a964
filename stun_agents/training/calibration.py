"""Turning the readings of held-out demonstrators into KD-BIL's demonstrations, bandwidths and threshold."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.stats import qmc

from stun_agents import storage
from stun_agents.inference.bandwidths import Demonstrations, choose_bandwidths
from stun_agents.inference.debiasing import debias, moment_terms
from stun_agents.inference.kd_bil import KDBIL, Bandwidths
from stun_agents.inference.kernels import KERNELS, gaussian
from stun_agents.task import Task
from stun_agents.training.config import STREAM_STEPS, Budget
from stun_agents.training.debiaser import train_debiaser
from stun_agents.training.demonstrations import Streams
from stun_agents.training.encoder import latent_units
from stun_envs.distances import squared_euclidean
from stun_envs.mixing import Linear, Mixing

STEPS_PER_FALSE_ALARM = 4000
"""For held-out surrogates. Strangers raise alarms more often, and should stay under one in 2,000 steps."""

_CENTRES, _CANDIDATES, _PAPER_PAIRS = 768, 1024, 3000


def calibrate(task: Task, budget: Budget, shards: Sequence[Path], folds: Sequence[Path], output: Path) -> None:
    """Save all of an `InferenceModel` but its encoder, and the goals that it gives the demonstrators."""
    streams, mixing = Streams.load(shards), task.layout.mixing
    rng = np.random.default_rng([budget.seed, 6])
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
        debiaser = train_debiaser(mixing, moments, latents, visited, budget.encoder_steps, rng)
        goals = mixing.canonical(debias(debiaser, mixing, moments))
    model = {
        "candidates": candidates,
        "windows": vars(shown),
        "bandwidths": bandwidths,
        "change_threshold": np.quantile(peaks, 1 - STREAM_STEPS / STEPS_PER_FALSE_ALARM),
        "debiaser": debiaser and debiaser.to_tree(),
        "pairs": vars(_raw_pairs(streams, rng)),
    }
    guesses = {"demonstrators": streams.demonstrators[rows], "latents": latents, "goals": goals}
    storage.write_tree(output, "checkpoint", {"model": model, "guesses": guesses})


def _swap_errors(points: NDArray, predicted: NDArray, latents: NDArray, rng: np.random.Generator) -> NDArray:
    """Latents in which each window has the error of one of the tenth of windows that are nearest to it.

    A specialist's windows all share one latent, so without this the posterior is lumpy.
    """
    rows = np.arange(len(points))
    ranks = rng.integers(len(rows) // 10, size=(len(rows), 16))
    squares = squared_euclidean(points, points)
    donors = np.array([squares[row].argsort()[ranks[row]] for row in rows])
    donors[:, -1] = rows  # A window keeps its own error if every other would take it out of range.
    offers = latents[donors] + (predicted[:, None] - predicted[donors])
    in_range = ((offers >= latents.min(0)) & (offers <= latents.max(0))).all(2)
    return offers[rows, in_range.argmax(1)]


def _coarsen(points: NDArray, rng: np.random.Generator) -> NDArray:
    """Move each point to the centre of its k-means cluster. A belief costs one kernel per distinct point."""
    with warnings.catch_warnings(action="ignore"):  # An empty cluster is simply unused.
        centres, labels = kmeans2(points, min(_CENTRES, len(points) // 2), minit="points", rng=rng)
    return centres[labels]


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


def _raw_pairs(streams: Streams, rng: np.random.Generator) -> Demonstrations:
    rows = rng.permutation((~streams.senseless).nonzero()[0])[:_PAPER_PAIRS]
    return Demonstrations(streams.raw_pairs[rows], streams.latents[rows], streams.groups[rows].astype(np.int32))
