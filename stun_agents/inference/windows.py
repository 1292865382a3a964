"""Which pairs still count as evidence.

A window keeps running sums [E, tracks, F + 1] of features, with the count of pairs last. In each env,
track 0 pools all partners, and track 1 + p follows partner p.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

QUEUE_PAIRS = 300
"""The length of the paper's queue (appendix C.2)."""

MEMORY_PAIRS = 1000
"""Past this many pairs, an adaptive window lets the oldest fade, so that it follows a slow drift."""

MAX_BYTES = 2**31

CHECK_EVERY = 5
_AGES = np.array([2, 4, 7, 11, 16])
"""How many checks ago a change is looked for."""

DEPTH = int(_AGES.max())

_ENVS_AT_ONCE = 64


class Window(ABC):
    """Sums of the pairs that count, and a store [E, tracks, depth, F + 1] of the recent past."""

    def __init__(self, num_envs: int, width: int, depth: int, dtype: type) -> None:
        self.sums: NDArray = np.zeros((num_envs, 0, width + 1), dtype)
        self._past: NDArray = np.zeros((num_envs, 0, depth, width + 1), np.float32)
        self.changes = np.zeros((num_envs, 0), np.int64)
        """[E, tracks]: how many changes were detected"""
        self.widen(0)

    def require_room(self, partners: int) -> None:
        """Refuse to follow more partners than fit in `MAX_BYTES`."""
        if (size := 4 * len(self.sums) * (1 + partners) * math.prod(self._past.shape[2:])) > MAX_BYTES:
            raise ValueError(
                f"following {partners} partners in {len(self.sums):,} envs takes {size / 2**30:.1f} GiB, "
                f"and the limit is {MAX_BYTES / 2**30:.0f} GiB; use fewer envs"
            )

    def widen(self, partners: int) -> None:
        """Make room for this many partners."""
        if partners < self.sums.shape[1]:
            return
        self.require_room(partners)
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray):
                setattr(self, name, wider := np.zeros((len(array), 1 + partners, *array.shape[2:]), array.dtype))
                wider[:, : array.shape[1]] = array

    def clear(self, envs: Any) -> None:
        """Drop all evidence in `envs`."""
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array[envs] = 0

    @abstractmethod
    def add(self, pairs: NDArray) -> None:
        """Take one step's pairs [E, partners, F + 1]: features and a 1, or all 0 where there is no evidence."""


class Queue(Window):
    """The last 300 pairs, as in the paper."""

    def __init__(self, num_envs: int, width: int) -> None:
        self._next = np.zeros((num_envs, 0), np.int64)
        super().__init__(num_envs, width, QUEUE_PAIRS, np.float64)

    def add(self, pairs: NDArray) -> None:
        for partner in range(pairs.shape[1]):
            envs = pairs[:, partner, -1].nonzero()[0]
            for track in (0, 1 + partner):
                places = (envs, track, self._next[envs, track])
                self.sums[envs, track] += pairs[envs, partner].astype(np.float64) - self._past[places]
                self._past[places] = pairs[envs, partner]
                self._next[envs, track] = (places[2] + 1) % QUEUE_PAIRS


class AdaptiveWindow(Window):
    """Everything since the last change.

    Every few steps it splits each window at several recent moments and asks `change_odds` whether the
    two parts come from different partners. Log-odds above the threshold are a change, which drops the part
    before the likeliest split. Log-odds from 0 to the threshold fade that part, by exp(odds - threshold).
    """

    def __init__(
        self, num_envs: int, width: int, change_odds: Callable[[NDArray, NDArray], NDArray], threshold: float
    ) -> None:
        self.peak_odds = np.zeros((num_envs, 0), np.float32)
        """[E, tracks]: the highest log-odds of a change so far, and at least 0"""
        super().__init__(num_envs, width, DEPTH, np.float32)
        self._change_odds, self._threshold = change_odds, threshold
        self._steps = 0

    def add(self, pairs: NDArray) -> None:
        self.sums[:, 0] += pairs.sum(1)
        self.sums[:, 1 : 1 + pairs.shape[1]] += pairs
        self._steps += 1
        checks, since = divmod(self._steps, CHECK_EVERY)
        if since == 0:
            for start in range(0, len(self.sums), _ENVS_AT_ONCE):
                self._check(slice(start, start + _ENVS_AT_ONCE), checks)

    def add_period(self, sums: NDArray) -> NDArray:
        """Take the pooled track's sums [E, F + 1] since the last check, and check.

        Returns [E]: how many checks ago a change was found to be, or 0.
        """
        self.sums[:, 0] += sums
        self._steps += CHECK_EVERY
        odds = self._check(slice(None), self._steps // CHECK_EVERY)[:, 0]
        return _AGES[odds.argmax(1)] * (odds.max(1) > self._threshold)

    def clear(self, envs: Any) -> None:
        super().clear(envs)
        if not self.sums.any():
            self._steps = 0  # So that a teammate that forgot acts as a new one does.

    def _check(self, envs: slice, checks: int) -> NDArray:
        # `past` is a ring of the sums as they stood at each check.
        sums, past = self.sums[envs], self._past[envs]
        depth, width = past.shape[2:]
        before = past[:, :, (checks - _AGES) % depth]
        after = sums[:, :, None] - before
        odds = self._change_odds(before.reshape(-1, width), after.reshape(-1, width)).reshape(before.shape[:3])
        odds[np.minimum(before[..., -1], after[..., -1]) < CHECK_EVERY] = -np.inf
        best = odds.max(2)
        np.maximum(self.peak_odds[envs], best, out=self.peak_odds[envs])
        changed = best > self._threshold
        self.changes[envs] += changed

        doubt = np.exp(np.minimum(best - self._threshold, 0)) * (best > 0)
        doubted = doubt.nonzero()
        _fade(sums, past, doubted, before[(*doubted, odds[doubted].argmax(1))], doubt[doubted])
        full = (sums[..., -1] > MEMORY_PAIRS).nonzero()
        oldest = past[(*full, checks % depth)]
        _fade(sums, past, full, oldest, np.minimum((sums[full][:, -1] - MEMORY_PAIRS) / oldest[:, -1].clip(1), 1))
        past[:, :, checks % depth] = sums
        return odds


def _fade(sums: NDArray, past: NDArray, tracks: tuple[NDArray, ...], marks: NDArray, shares: NDArray) -> None:
    """In each of `tracks`, remove a share of the evidence up to an earlier sum, its mark."""
    if len(shares):
        earlier = past[tracks]
        older = earlier[..., -1:] < marks[:, None, -1:]
        past[tracks] = earlier - shares[:, None, None] * np.where(older, earlier, marks[:, None])
        sums[tracks] -= shares[:, None] * marks
