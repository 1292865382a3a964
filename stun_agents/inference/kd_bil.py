"""Kernel-density Bayesian inverse learning (STUN, section 3.3), in log space.

    p(y | R) = sum_j K(d_s(y, x_j)) w_j(R),    w_j(R) = K(d_r(R, R_j)) / sum_l K(d_r(R, R_l))     (Eq. 2)
    p(R | y_1..y_n) ~ p(R) prod_i p(y_i | R)                                                    (Eq. 3)

The demonstrations are (x_j, R_j), and R runs over a fixed set of candidates.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.kernels import Kernel, gaussian
from stun_envs.distances import DistancesTo, squared_euclidean

Distance = Callable[[NDArray, NDArray], NDArray]
"""Latents [n, k] and [m, k] to squared distances [n, m]."""

# Smaller factors are raised to this, which keeps their products clear of slow subnormal numbers.
_LOG_FLOOR = -340.0
_TRUSTED = np.exp(_LOG_FLOOR + 40)
_ROWS_IN_CACHE = 64


class Bandwidths(NamedTuple):
    """The paper's h and h'."""

    points: float
    latents: float


class KDBIL:
    """The conditional density of Eq. 2, at every candidate."""

    def __init__(
        self,
        points: NDArray,
        latents: NDArray,
        candidates: NDArray,
        bandwidths: Bandwidths,
        kernel: Kernel = gaussian,
        distance: Distance = squared_euclidean,
    ) -> None:
        self._bandwidths, self._kernel, self._distance = bandwidths, kernel, distance
        self._latents, self._candidates = np.asarray(latents, np.float64), np.asarray(candidates, np.float64)
        # Demonstrations at one point share its kernel, so their weights are added up once, here.
        self._points, self._point_of = np.unique(np.asarray(points, np.float64), axis=0, return_inverse=True)
        order = self._point_of.argsort(stable=True)
        firsts = self._point_of[order].searchsorted(np.arange(len(self._points)))
        parts = np.array_split(self._candidates, -(-len(candidates) // _ROWS_IN_CACHE))
        each = (np.exp(np.maximum(self._log_weights(part), _LOG_FLOOR))[order] for part in parts)
        self._weights = np.hstack([np.add.reduceat(weights, firsts) for weights in each])

    def log_likelihoods(self, observed: NDArray) -> NDArray:
        """[n, G]: log p(y_i | R) for points [n, d]. Their sum over i is the likelihood of Eq. 3."""
        squares = squared_euclidean(np.asarray(observed, np.float64), self._points)
        log_kernels = self._kernel(squares / self._bandwidths.points)
        peaks = log_kernels.max(1, keepdims=True)
        sums = np.exp(np.maximum(log_kernels - peaks, _LOG_FLOOR)) @ self._weights
        result = np.log(sums) + peaks
        # The product is exact unless a sum is as small as the floor; redo those term by term.
        tiny = sums < _TRUSTED
        if len(columns := tiny.any(0).nonzero()[0]):
            log_weights = self._log_weights(self._candidates[columns])
            for row in tiny.any(1).nonzero()[0]:
                terms = log_kernels[row, self._point_of, None] + log_weights[:, tiny[row, columns]]
                result[row, tiny[row]] = log_sum_exp(terms, 0)
        return result

    def expectation(self, prior: NDArray, values: NDArray) -> Callable[[NDArray], NDArray]:
        """A fast map from points [n, d] to E[values | that one point], for `values` [G, v].

        With one point, Eq. 3 is linear in the point kernels, so the sum over candidates is done once, here.
        """
        return _Expectation(self._points, self._bandwidths.points, self._kernel, self._weights, prior, values)

    def _log_weights(self, candidates: NDArray) -> NDArray:
        log_kernels = self._kernel(self._distance(self._latents, candidates) / self._bandwidths.latents)
        return log_kernels - log_sum_exp(log_kernels, 0)


class _Expectation:
    def __init__(
        self,
        points: NDArray,
        bandwidth: float,
        kernel: Kernel,
        weights: NDArray,
        prior: NDArray,
        values: NDArray,
    ) -> None:
        table = weights @ (prior[:, None] * np.column_stack([values, np.ones(len(values))]))
        mass = table[:, -1:]
        self._table = (table / mass * np.maximum(mass / mass.max(), 1e-12)).astype(np.float32)
        self._scale, self._kernel = np.float32(bandwidth**-0.5), kernel
        self._squared_distances = DistancesTo(points.astype(np.float32) * self._scale)

    def __call__(self, observed: NDArray) -> NDArray:
        sums = np.empty((len(observed), self._table.shape[1]), np.float32)
        for start in range(0, len(observed), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            log_kernels = self._kernel(self._squared_distances(observed[rows] * self._scale))
            log_kernels -= log_kernels.max(1, keepdims=True)
            np.maximum(log_kernels, -50, out=log_kernels)
            sums[rows] = np.exp(log_kernels, out=log_kernels) @ self._table
        return sums[:, :-1] / sums[:, -1:]


def log_sum_exp(values: NDArray, axis: int) -> NDArray:
    """log sum exp along `axis`. SciPy's takes ten times as long, and loads slowly."""
    peaks = values.max(axis, keepdims=True)
    return np.log(np.exp(np.maximum(values - peaks, _LOG_FLOOR)).sum(axis)) + peaks.squeeze(axis)


def posterior(log_likelihoods: NDArray, prior: NDArray) -> NDArray:
    """Eq. 3: normalised weights [..., G] from summed log-likelihoods [..., G] and prior weights [G]."""
    possible = np.where(prior > 0, log_likelihoods, -np.inf)
    weights = prior * np.exp(possible - possible.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)
