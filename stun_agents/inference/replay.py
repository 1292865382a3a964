"""The adaptive window over a whole recording at once.

A window's checks depend on each other, so a long track is cut into stretches that are replayed side by side.
Each begins early enough that what came before it would have faded to under 1% where it starts to count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.estimators import Estimator
from stun_agents.inference.windows import CHECK_EVERY, DEPTH, MEMORY_PAIRS, AdaptiveWindow

_STRETCH, _WARM_UP = 20 * MEMORY_PAIRS, 5 * MEMORY_PAIRS
_LANES = 64


@dataclass
class Track:
    """The evidence about one partner, or pooled, in periods of one check each."""

    periods: NDArray
    """[n]: the periods that have evidence, rising"""
    sums: NDArray
    """[n, F + 1]: their features and counts"""
    windows: NDArray = field(init=False)
    """[moments + 1, F + 1]: the window after each period that was asked for, and at the very end"""
    changes: list[int] = field(default_factory=list)
    """The steps from which another partner seemed to play"""


@dataclass(frozen=True)
class _Lane:
    track: Track
    periods: NDArray
    sources: NDArray
    """The row of the track's sums for each period, or -1"""
    first: int
    """The place in `periods` from which it counts"""
    slots: NDArray
    """Where in the track's windows each period's window goes, or -1"""


def replay(estimator: Estimator, tracks: Sequence[Track], steps: int, moments: NDArray) -> None:
    """Fill in each track's windows and changes, for play of `steps` steps and the rising periods `moments`."""
    whole = steps // CHECK_EVERY
    lanes = []
    for track in tracks:
        track.windows = np.zeros((len(moments) + 1, track.sums.shape[1]), np.float32)
        lanes += _lanes(track, whole, np.append(moments, whole - 1))
    lanes.sort(key=lambda lane: len(lane.periods))
    while lanes:  # A group takes as long as its longest lane, so far shorter ones wait for another.
        group = [lane for lane in lanes[-_LANES:] if 2 * len(lane.periods) >= len(lanes[-1].periods)]
        _run(estimator, group)
        del lanes[-len(group) :]
    for track in tracks:
        track.windows[-1] += track.sums[track.periods == whole].sum(0)  # The steps since the last check.
        track.changes.sort()


def _lanes(track: Track, whole: int, moments: NDArray) -> list[_Lane]:
    # A window stands still once its evidence is older than any split, so longer pauses are skipped.
    own = track.periods[track.periods < whole]
    lengths = np.minimum(np.diff(own, append=whole), DEPTH + 1)
    places = lengths.cumsum() - lengths
    periods = (own - places).repeat(lengths) + np.arange(lengths.sum())
    periods = np.union1d(periods, moments[moments >= 0])
    sources = np.full(len(periods), -1)
    sources[np.searchsorted(periods, own)] = np.arange(len(own))
    slots = np.full(len(periods), -1)
    slots[np.searchsorted(periods, moments[moments >= 0])] = (moments >= 0).nonzero()[0]
    pairs = np.append(track.sums[:, -1], 0)[sources].cumsum(dtype=np.float64)
    lanes, stop = [], len(periods)
    while stop:
        start, first = np.searchsorted(pairs, pairs[stop - 1] - [_STRETCH + _WARM_UP, _STRETCH])
        first = first if start else 0
        # With very many partners a period may outweigh the memory, and the splits still need their past.
        start = max(min(start, first - 2 * DEPTH), 0)
        lanes.append(_Lane(track, periods[start:stop], sources[start:stop], first - start, slots[start:stop]))
        stop = first
    return lanes


def _run(estimator: Estimator, lanes: Sequence[_Lane]) -> None:
    model = estimator.model
    window = AdaptiveWindow(len(lanes), estimator.width, model.encoder.change_odds, model.change_threshold)
    length = max(len(lane.periods) for lane in lanes)
    slots = np.full((length, len(lanes)), -1)
    for column, lane in enumerate(lanes):
        slots[lane.first : len(lane.periods), column] = lane.slots[lane.first :]
    for start in range(0, length, 1024):
        sums = np.zeros((min(1024, length - start), len(lanes), estimator.width + 1), np.float32)
        for column, lane in enumerate(lanes):
            sources = lane.sources[start : start + 1024]
            sums[(sources >= 0).nonzero()[0], column] = lane.track.sums[sources[sources >= 0]]
        for place, period in enumerate(sums, start):
            ages = window.add_period(period)
            for column in ages.nonzero()[0].tolist():
                if (lane := lanes[column]).first <= place < len(lane.periods):
                    lane.track.changes.append(CHECK_EVERY * int(lane.periods[max(place - ages[column] + 1, 0)]))
            for column in (slots[place] >= 0).nonzero()[0].tolist():
                lanes[column].track.windows[slots[place, column]] = window.sums[column, 0]
