"""Kernels for KD-BIL. Each maps x = d^2 / h, an array, to log K; h is a variance, as in the paper."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Kernel = Callable[[NDArray], NDArray]


def gaussian(x: NDArray) -> NDArray:
    """K = exp(-d^2 / 2h) (STUN, Eq. 2)."""
    return -0.5 * x


def matern(x: NDArray) -> NDArray:
    """Matérn with smoothness 5/2 and length sqrt(h): K = (1 + r + r^2 / 3) exp(-r), r = sqrt(5 d^2 / h)."""
    r = np.sqrt(5 * x)
    return np.log1p(r + r * r / 3) - r


KERNELS: dict[str, Kernel] = {"gaussian": gaussian, "matern": matern}
