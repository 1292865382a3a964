"""Beliefs that follow the partners in a batch of envs, step by step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.belief import Belief
from stun_agents.inference.estimators import Estimator

_HISTORY = 256


class Tracker:
    """Holds the evidence of E envs. With `single`, E is 1, beliefs have no env axis, and keep a history."""

    def __init__(self, estimator: Estimator, num_envs: int, single: bool) -> None:
        self._estimator, self._single = estimator, single
        self._window = estimator.window(num_envs)
        self.require_room = self._window.require_room
        self.clear([])  # The window is empty already, and its memory untouched.

    def clear(self, envs: Any) -> None:
        """Go back to the prior in `envs`."""
        self._window.clear(envs)
        self._summaries: NDArray | None = None
        self._steps, self._stride = 0, 1
        self._past: list[tuple[int, NDArray, NDArray]] = []
        self._remember()

    def add(self, pairs: NDArray, present: NDArray) -> None:
        """Take the encoded pairs [present.sum(), D + A] of the partners marked in `present` [E, P]."""
        self._window.widen(present.shape[1])
        evidence = np.zeros((*present.shape, self._estimator.width + 1), np.float32)
        evidence[present, :-1], evidence[..., -1] = self._estimator.features(pairs), present
        self._window.add(evidence)
        self._summaries = None
        self._steps += 1
        self._remember()

    def belief(self, partner: int | None = None) -> Belief:
        """The belief about one partner, or by default about the team."""
        history = _History(self, tuple(self._past), partner) if self._single else ()
        return self.belief_from(self._summarise(), self._window.changes, partner, history)

    def belief_from(self, summaries: NDArray, changes: NDArray, partner: int | None, history: Any = ()) -> Belief:
        """The belief that the summaries [E, tracks, S] of some moment give."""
        if partner is None:
            shares, track = self._estimator.shares(summaries), 0
        elif (track := 1 + partner) < summaries.shape[1]:
            summaries, shares = summaries[:, [track]], np.ones((len(summaries), 1), np.float32)
        else:  # A partner that has not been seen.
            return self.belief_from(np.zeros_like(summaries[:, :1]), 0 * changes, None, history)
        return Belief(self._estimator, summaries, shares, changes[:, track].copy(), self._single, history)

    def _summarise(self) -> NDArray:
        if self._summaries is None:
            sums = self._window.sums
            self._summaries = self._estimator.summarise(sums.reshape(-1, sums.shape[2])).reshape(*sums.shape[:2], -1)
        return self._summaries

    def _remember(self) -> None:
        if self._single and self._steps % self._stride == 0:
            self._past.append((self._steps, self._summarise(), self._window.changes.copy()))
            if len(self._past) > _HISTORY:
                self._past, self._stride = self._past[::2], 2 * self._stride


class _History:
    """A sequence of (step, belief), each made only when it is read."""

    def __init__(self, tracker: Tracker, past: tuple[tuple[int, NDArray, NDArray], ...], partner: int | None) -> None:
        self._tracker, self._past, self._partner = tracker, past, partner

    def __len__(self) -> int:
        return len(self._past)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _History(self._tracker, self._past[index], self._partner)
        step, summaries, changes = self._past[index]
        return step, self._tracker.belief_from(summaries, changes, self._partner)
