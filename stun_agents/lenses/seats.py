"""The lens for anyone's env: seats that differ, and continuous actions.

Each number of a continuous action is chosen apart, from a few levels, by a row of its own that is marked with
which number it is (Seyde and others, 2023, "Solving continuous control via Q-learning"). So every learner and
every habit that serves discrete actions serves these too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from stun_agents.lenses.plain import Lens, Viewer
from stun_envs.devices import CPU, Device
from stun_envs.seats import SeatShape, names_no_action

LEVELS = 9
"""Evenly spaced from the lower bound to the upper."""


@dataclass(frozen=True)
class SeatLens(Lens):
    """Features are the padded observation, the seat, and a column for each number of a continuous action.

    In a policy's features those columns mark the number being chosen; in a pair's they hold the action.
    """

    seat_shapes: Sequence[SeatShape]
    is_ours: ClassVar[bool] = False

    @classmethod
    def of(cls, shapes: Sequence[SeatShape]) -> Self:
        """The lens for seats of these shapes."""
        return cls(max(shape.observation_size for shape in shapes), max(shape.action_width for shape in shapes), shapes)

    @property
    def action_shape(self) -> tuple[int, ...]:
        width = max(len(shape.low) for shape in self.seat_shapes)
        return (width,) if width else ()

    @property
    def size(self) -> int:
        return self.observation_size + len(self.seat_shapes) + sum(self.action_shape)

    @property
    def choices(self) -> int:
        return max(shape.action_count or LEVELS for shape in self.seat_shapes)

    @property
    def raw(self) -> Lens:
        return self

    def shape(self, seat: int) -> SeatShape:
        return self.seat_shapes[seat]

    def viewer(self, seats: Sequence[int], device: Device = CPU) -> Viewer:
        return _SeatViewer(self, np.array(seats, np.intp))

    def gives_evidence(self, observations: NDArray, masks: NDArray | None, seats: NDArray) -> NDArray:
        present = np.ones(observations.shape[:-1], bool)
        return present if masks is None else (masks.sum(-1) > 1) | (self.counts(seats) == 0)

    def out_of_range(self, actions: NDArray, seats: NDArray) -> NDArray:
        numbers = actions if self.action_shape else actions[..., None]
        return ~np.isfinite(numbers).all(-1) | names_no_action(np.nan_to_num(numbers[..., 0]), self.counts(seats))

    def pairs(self, observations: NDArray, actions: NDArray, seats: NDArray) -> tuple[NDArray, NDArray]:
        features = self.marked(observations, seats)
        if not self.action_shape:
            return features, actions.astype(np.intp)
        low, span = self.ranges(seats)
        features[:, -self.heads :] = (2 * (actions - low) / np.where(span, span, 1) - 1).clip(-1, 1) * (span > 0)
        return features, np.where(self.counts(seats), actions[:, 0], 0).astype(np.intp)

    def counts(self, seats: NDArray) -> NDArray:
        """The number of actions of each of `seats`; 0 where they are continuous."""
        return np.array([shape.action_count for shape in self.seat_shapes])[seats]

    def ranges(self, seats: NDArray) -> tuple[NDArray, NDArray]:
        """[len(seats), heads]: the lower bounds of continuous actions, and their spans. Elsewhere, zeros."""
        low, high = np.zeros((2, len(self.seat_shapes), self.heads), np.float32)
        for seat, shape in enumerate(self.seat_shapes):
            low[seat, : len(shape.low)], high[seat, : len(shape.low)] = shape.low, shape.high
        return low[seats], (high - low)[seats]

    def marked(self, observations: NDArray, seats: NDArray) -> NDArray:
        """Features [B, size] that hold the observation and the seat."""
        features = np.zeros((len(observations), self.size), np.float32)
        features[:, : observations.shape[1]] = observations
        features[np.arange(len(features)), self.observation_size + seats] = 1
        return features


class _SeatViewer(Viewer):
    def __init__(self, lens: SeatLens, seats: NDArray) -> None:
        self._lens, self._seats, self._counts = lens, seats, lens.counts(seats)
        self._low, self._span = lens.ranges(seats)
        offered = np.where(self._span > 0, LEVELS, 1)
        offered[:, 0] = np.maximum(offered[:, 0], self._counts)
        self._allowed = np.arange(lens.choices) < offered[..., None]

    def look(self, observations: NDArray, masks: NDArray | None) -> tuple[NDArray, NDArray]:
        lens, seats, heads = self._lens, np.resize(self._seats, len(observations)), self._lens.heads
        features = lens.marked(observations, seats)[:, None].repeat(heads, 1)
        if lens.action_shape:
            features[..., -heads:] = np.eye(heads)
        allowed = np.resize(self._allowed, (len(seats), heads, lens.choices))
        if masks is not None:
            discrete, width = lens.counts(seats) > 0, min(masks.shape[1], lens.choices)
            allowed[discrete, 0, :width] &= masks[discrete, :width].astype(bool)
        return features.reshape(-1, lens.size), allowed.reshape(-1, lens.choices)

    def choose(self, choices: NDArray) -> NDArray:
        chosen = choices.reshape(len(choices) // max(self._low.size, 1), *self._low.shape)
        # A learner that knows no masks may choose what this seat lacks, and then takes its last.
        chosen = np.minimum(chosen, self._allowed.sum(2) - 1)
        if not self._lens.action_shape:
            return chosen.ravel()
        actions = np.where(self._counts[:, None], chosen, self._low + self._span * chosen / (LEVELS - 1))
        return actions.reshape(-1, self._lens.heads).astype(np.float32)
