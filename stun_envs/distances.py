"""Squared Euclidean distances between two sets of points."""

import numpy as np
from numpy.typing import NDArray


class DistancesTo:
    """Maps points [n, d] to their squared distances [n, m] from fixed points [m, d].

    It takes |a|^2 - 2ab + |b|^2 as one product, since each further pass over [n, m] costs as much again.
    """

    def __init__(self, points: NDArray) -> None:
        self._factors = np.vstack([-2 * points.T, np.ones_like(points[:, 0]), (points * points).sum(1)])

    def __call__(self, points: NDArray) -> NDArray:
        factors = np.ones((len(points), len(self._factors)), self._factors.dtype)
        factors[:, :-2], factors[:, -2] = points, np.einsum("nd,nd->n", points, points)
        squares = factors @ self._factors
        return np.abs(squares, out=squares)  # Rounding can leave a zero slightly negative.


def squared_euclidean(a: NDArray, b: NDArray) -> NDArray:
    """Squared distances between points [n, d] and [m, d], as [n, m]."""
    return DistancesTo(b)(a)
