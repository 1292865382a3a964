"""From games to figures with intervals."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.evaluation import statistics
from stun_agents.evaluation.arena import AFTER_SWAP
from stun_agents.evaluation.statistics import Estimate, bootstrap, interquartile_mean
from stun_agents.partners import Partner
from stun_envs.checks import check_choice

TOLD, BEST_FIXED, RANDOM = "told", "best fixed", "random"
"""The teammates that every evaluation adds."""

OF_RETURNS = ("return", "margin", "gap closed", "normalised score")
OF_BELIEFS = ("latent error", "coverage", "recovery")
AGGREGATES = {"mean": lambda values: values.mean(0), "iqm": interquartile_mean}

_DIGITS = {"gap closed": 2, "coverage": 2, "normalised score": 1}
_LEAST_FAMILY = 4
"""Smaller families share one stratum."""


@dataclass(frozen=True)
class Readings:
    """A teammate's beliefs, as tables [partners, games, runs, ...]."""

    errors: NDArray
    """Of the latent; for a non-linear mixing, the mean square of the reward's"""
    prior_errors: NDArray | None = None
    """For a non-linear mixing, the same of guessing from the prior"""
    covered: NDArray | None = None
    after_swaps: NDArray | None = None
    """The error at each step, for the partners that have another far from them"""


@dataclass(frozen=True)
class Row:
    """One figure with its 95% interval. `seats` is None for all splits together.

    A figure that is undefined is None, and so is a recovery that takes longer than it is followed.
    """

    teammate: str
    seats: int | None
    measure: str
    aggregate: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` found."""

    settings: dict[str, Any]
    partners: dict[str, str]
    """The family of each partner, by name"""
    splits: list[int]
    returns: dict[str, NDArray]
    """For each teammate, [partners, games, runs, splits, episodes]"""
    readings: dict[str, Readings]
    rows: list[Row]
    """Every figure"""

    def get(self, teammate: str, measure: str = "return", seats: int | None = None, aggregate: str = "mean") -> Row:
        """One figure. A margin is the first teammate's return minus this one's, paired."""
        rows = self.rows
        for field, wanted in {"teammate": teammate, "measure": measure, "seats": seats, "aggregate": aggregate}.items():
            check_choice(field, wanted, dict.fromkeys(getattr(row, field) for row in rows))
            rows = [row for row in rows if getattr(row, field) == wanted]
        return rows[0]

    @property
    def cross_play(self) -> NDArray:
        """[partners, teammates]: mean returns, in the order of `partners` and `returns`."""
        return np.column_stack([table.mean((1, 2, 3, 4)) for table in self.returns.values()])

    def to_json(self) -> dict[str, Any]:
        """The settings, the figures and the cross-play matrix."""
        matrix = {"partners": list(self.partners), "teammates": list(self.returns), "returns": self.cross_play.tolist()}
        return {"settings": self.settings, "summary": [asdict(row) for row in self.rows], "cross_play": matrix}

    def __repr__(self) -> str:
        return f"Evaluation({list(self.returns)} beside {len(self.partners)} partners)"


def summarise(
    settings: dict[str, Any],
    partners: Mapping[str, Partner],
    splits: list[int],
    returns: dict[str, NDArray],
    readings: dict[str, Readings],
) -> Evaluation:
    """Add the figures to the tables. Partners are resampled within their families."""
    families = {name: getattr(partner, "family", "") for name, partner in partners.items()}
    sizes = Counter(families.values())
    strata = [family if sizes[family] >= _LEAST_FAMILY else "" for family in families.values()]
    table = np.stack(np.broadcast_arrays(*(each.mean(4) for each in returns.values())), 4)
    negative = any((each < 0).any() for each in returns.values())
    rows = list(_of_returns(list(returns), None, table, strata, negative))
    for split, seats in enumerate(splits):
        rows += _of_returns(list(returns), seats, table[:, :, :, [split]], strata, negative)
    for name, own in readings.items():
        rows += _of_beliefs(name, own, strata)
    return Evaluation(settings, families, splits, returns, readings, rows)


def shown(row: Row) -> str:
    """A figure and its interval, as text."""
    if row.measure == "recovery":
        value, low, high = (f"over {AFTER_SWAP}" if each is None else f"{each:.0f}" for each in _bounds(row))
    elif row.value is None:
        return "undefined"
    else:
        size = max(abs(each) for each in _bounds(row) if each is not None)
        digits = _DIGITS.get(row.measure, 1 if size >= 10 else 2 if size >= 1 or not size else 3)
        value, low, high = ("?" if each is None else f"{each:z.{digits}f}" for each in _bounds(row))
    return f"{value} ({low}, {high})"


def _bounds(row: Row) -> tuple[float | None, ...]:
    return row.value, row.low, row.high


def _of_returns(
    names: list[str], seats: int | None, table: NDArray, strata: Sequence[str], negative: bool
) -> Iterator[Row]:
    """From returns [partners, games, runs, splits, teammates]."""
    has_gap = TOLD in names
    told, fixed = (names.index(name) if has_gap else 0 for name in (TOLD, BEST_FIXED))

    def figures(drawn: NDArray) -> NDArray:
        by_partner = drawn.mean((1, 2, 3))
        scores = statistics.normalised_scores(by_partner, negative * by_partner[:, [names.index(RANDOM)]])
        found = []
        for aggregate in AGGREGATES.values():
            returns = aggregate(drawn.reshape(-1, len(names)))
            gains = returns - returns[fixed]
            found.append([returns, returns[0] - returns, gains / (gains[told] or np.inf), aggregate(scores), gains])
        return np.array(found)

    estimates = np.stack(bootstrap(figures, table, strata=strata), -1)
    scores = OF_RETURNS.index("normalised score")
    estimates[:, scores] = statistics.mirrored_upwards(estimates[:, scores])
    for aggregate, (*measures, gains) in zip(AGGREGATES, estimates, strict=True):
        for measure, values in zip(OF_RETURNS, measures, strict=True):
            undefined = measure == "gap closed" and not (has_gap and gains[told, 1] > 0)
            for name, own in zip(names, values, strict=True):
                yield _row(name, seats, measure, aggregate, Estimate(*own * (np.nan if undefined else 1)))


def _of_beliefs(name: str, own: Readings, strata: Sequence[str]) -> Iterator[Row]:
    for label, aggregate in AGGREGATES.items():

        def pooled(table: NDArray, aggregate: Any = aggregate) -> Any:
            return aggregate(table.ravel())

        if own.prior_errors is None:
            error = bootstrap(pooled, own.errors, strata=strata)
        else:
            error = bootstrap(lambda a, b: np.sqrt(pooled(a) / pooled(b)), own.errors, own.prior_errors, strata=strata)
        yield _row(name, None, "latent error", label, error)
    if own.covered is not None:
        yield _row(name, None, "coverage", "mean", bootstrap(np.mean, own.covered, strata=strata))
    if own.after_swaps is not None:
        curves = own.after_swaps
        among = strata if len(curves) == len(strata) else [""] * len(curves)
        yield _row(name, None, "recovery", "mean", bootstrap(statistics.recovery, curves, strata=among))


def _row(name: str, seats: int | None, measure: str, aggregate: str, estimate: Estimate) -> Row:
    return Row(name, seats, measure, aggregate, *(float(each) if np.isfinite(each) else None for each in estimate))
