"""Bootstrap intervals over partners and seeds, and the measures built on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RECOVERED = 0.12
"""The latent error below which a belief counts as recovered."""

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(statistic: Callable[..., float], *tables: NDArray, seed: int = 0) -> Estimate:
    """Resample the partners of paired `tables` [partners, seeds, ...], and then each one's seeds."""
    rng = np.random.default_rng(seed)
    partners, seeds = tables[0].shape[:2]
    values = []
    for _ in range(_RESAMPLES):
        rows, columns = (
            rng.integers(partners, size=(partners, 1)),
            rng.integers(seeds, size=(partners, seeds)),
        )
        values.append(statistic(*(table[rows, columns] for table in tables)))
    low, high = np.quantile(values, (0.025, 0.975), method="inverted_cdf")
    return Estimate(float(statistic(*tables)), float(low), float(high))


def mean(table: NDArray) -> Estimate:
    """The mean of `table` [partners, seeds]."""
    return bootstrap(np.mean, table)


def gap_closed(inferring: NDArray, told: NDArray, fixed: NDArray) -> Estimate | None:
    """(inferring - fixed) / (told - fixed), in pooled returns; None if the gap's interval includes zero."""
    gap = mean(told - fixed)
    if gap.low <= 0 <= gap.high:
        return None
    return bootstrap(lambda gained, possible: gained.mean() / possible.mean(), inferring - fixed, told - fixed)


def recovery(errors: NDArray) -> float:
    """The steps until the mean of `errors` [..., steps after a swap] falls below `RECOVERED` and stays there."""
    above = errors.reshape(-1, errors.shape[-1]).mean(0) >= RECOVERED
    if above[-1]:
        return np.inf
    return float(above.nonzero()[0].max(initial=-1) + 2)
