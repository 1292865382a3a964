"""Choosing h and h' by how much density the posterior puts on the latents of held-out demonstrators."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.kd_bil import KDBIL, Bandwidths, Distance, log_sum_exp
from stun_agents.inference.kernels import Kernel

_FOLDS, _QUERIES, _CANDIDATES = 4, 160, 192


@dataclass(frozen=True)
class Demonstrations:
    """The (x_j, R_j) of Eq. 2."""

    points: NDArray
    latents: NDArray
    groups: NDArray
    """Demonstrations of one agent, or of one training run, share a group and are held out together"""

    def folds(self) -> Iterator[NDArray]:
        """Masks [m] that hold out each group once."""
        ranks = np.unique(self.groups, return_inverse=True)[1]
        return (ranks % _FOLDS == fold for fold in range(min(_FOLDS, int(ranks.max()) + 1)))


def choose_bandwidths(shown: Demonstrations, candidates: NDArray, kernel: Kernel, distance: Distance) -> Bandwidths:
    """Climb the held-out score over powers of two."""
    some = shown.latents[:: max(1, len(shown.latents) // _CANDIDATES)]
    start = (shown.points.var(0).sum() / 64, distance(some, some).mean() / 128)

    def bandwidths(powers: tuple[int, int]) -> Bandwidths:
        return Bandwidths(*(float(base) * 2.0**power for base, power in zip(start, powers, strict=True)))

    @cache
    def score(powers: tuple[int, int]) -> float:
        return held_out_score(shown, candidates, bandwidths(powers), kernel, distance)

    here = (0, 0)
    while True:
        i, j = here
        nearby = [(i, j), (i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
        best = max((powers for powers in nearby if max(map(abs, powers)) <= 8), key=score)
        if best == here:
            return bandwidths(here)
        here = best


def held_out_score(
    shown: Demonstrations, candidates: NDArray, bandwidths: Bandwidths, kernel: Kernel, distance: Distance
) -> float:
    """The mean log ratio of posterior to prior density at the true latent, given one held-out point."""
    scores = []
    for held in shown.folds():
        queries = held.nonzero()[0][:: max(1, held.sum() // _QUERIES)]
        grid = candidates[:_CANDIDATES]
        asked = np.concatenate([grid, shown.latents[queries]])
        model = KDBIL(shown.points[~held], shown.latents[~held], asked, bandwidths, kernel, distance)
        at_grid, at_truths = np.split(model.log_likelihoods(shown.points[queries]), [len(grid)], axis=1)
        # The truth counts as a candidate too: a spike between candidates would else score without limit.
        total = np.logaddexp(log_sum_exp(at_grid, 1), at_truths.diagonal())
        scores.append(at_truths.diagonal() - total + np.log(len(grid) + 1))
    return float(np.concatenate(scores).mean())
