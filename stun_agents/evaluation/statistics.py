"""Bootstrap intervals over partners, games and runs of training, and the measures built on them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

RECOVERED = 0.12
"""The latent error below which a belief counts as recovered."""

_RESAMPLES, _TAIL = 2000, 0.025

type Strata = Sequence[Any] | NDArray | None


class Estimate(NamedTuple):
    """A figure with its 95% interval; or an array of figures."""

    value: Any
    low: Any
    high: Any


def bootstrap(statistic: Callable[..., Any], *tables: NDArray, strata: Strata = None, seed: int = 0) -> Estimate:
    """The percentile interval of a statistic of paired `tables` [partners, games, ...]. It may return an array.

    Without `strata`, partners are drawn, and then each one's games, which errs on the wide side. With a stratum
    for each partner, tables are [partners, games, runs, ...]: partners are drawn within their stratum and keep their
    games; one that is alone in its stratum stays, and its games are drawn; and the runs of training are drawn too.
    """
    rng = np.random.default_rng(seed)
    tail, draw = (_TAIL, _draw_nested) if strata is None else _stratified(np.asarray(strata), tables[0].shape[1])
    values = []
    for _ in range(_RESAMPLES):
        places = draw(rng, tables[0].shape)
        values.append(statistic(*(table[places] for table in tables)))
    low, high = np.quantile(values, (tail, 1 - tail), axis=0, method="inverted_cdf")
    return Estimate(*(np.asarray(each, float)[()] for each in (statistic(*tables), low, high)))


def interquartile_mean(values: NDArray) -> Any:
    """The mean of the middle half, along the first axis."""
    cut = len(values) // 4
    return np.sort(values, 0)[cut : len(values) - cut].mean(0)


def normalised_scores(returns: NDArray, floors: NDArray | float = 0.0) -> NDArray:
    """The paper's, for each cell of `returns` [rows, agents]: 100 x return / the best in the row, above `floors`.

    Where nobody is above the floor, all tie at 100.
    """
    above = returns - floors
    best = above.max(1, keepdims=True)
    return 100 * np.divide(above, best, out=np.ones_like(above), where=best > 0)


def mirrored_upwards(estimates: NDArray) -> NDArray:
    """Figures of normalised scores [..., (value, low, high)], with intervals that reach as far up as they do down.

    Noise raises the best of a row, so resampled scores run low, and a percentile interval can lie below its own figure.
    """
    value, low, high = np.moveaxis(estimates, -1, 0)
    return np.stack([value, low, np.maximum(high, np.minimum(2 * value - low, 100))], -1)


def mean(table: NDArray) -> Estimate:
    """The mean of `table` [partners, games]."""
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


def _draw_nested(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[NDArray, ...]:
    return rng.integers(shape[0], size=(shape[0], 1)), rng.integers(shape[1], size=shape[:2])


def _stratified(strata: NDArray, games: int) -> tuple[float, Callable[..., tuple[NDArray, ...]]]:
    """The mass to leave in each tail, and a function that draws."""
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    members, firsts, alone = stratum.argsort(stable=True), (sizes.cumsum() - sizes)[stratum], sizes[stratum] == 1

    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[NDArray, ...]:
        rows = members[firsts + rng.integers(sizes[stratum])]
        columns = np.where(alone[:, None], rng.integers(games, size=shape[:2]), np.arange(games))
        # Drawing one run fewer makes up for the variance that a bootstrap of two or three would lose (Rao and Wu).
        return rows[:, None, None], columns[..., None], rng.integers(shape[2], size=max(shape[2] - 1, 1))

    # Percentiles of few partners are too narrow, so the tails shrink as Student's t says (Hesterberg, 2015).
    units, groups = (len(strata) * games, len(sizes)) if alone.all() else ((~alone).sum(), (sizes > 1).sum())
    freedom = max(units - groups, 1)
    return float(special.ndtr((units / freedom) ** 0.5 * special.stdtrit(freedom, _TAIL))), draw
