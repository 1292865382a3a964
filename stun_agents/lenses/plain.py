"""The lens that changes nothing, which is also the protocol of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stun_envs.devices import CPU, Device
from stun_envs.seats import SeatShape


class Viewer:
    """A lens in use on a fixed set of rows, with whatever it remembers of them."""

    def look(self, observations: NDArray, masks: NDArray | None) -> tuple[NDArray, NDArray | None]:
        """Observations [B, D] and masks [B, A], as features and allowed choices, in `heads` rows for each."""
        return observations, masks

    def choose(self, choices: NDArray) -> NDArray:
        """The actions [B, ...] that `choices` [B * heads] stand for in the last look, which it then remembers."""
        return choices

    def forget(self, rows: NDArray) -> None:
        """Clear the memory of `rows`."""


@dataclass(frozen=True)
class Lens:
    """Networks see the observation itself, and choose among the env's actions."""

    observation_size: int
    action_count: int

    least_spread: ClassVar[float] = 0.0
    """Features are not standardised by a smaller deviation than this"""
    is_ours: ClassVar[bool] = True
    """In our envs, observations lie in [-1, 1], all zeros mean an absent seat, and seats are alike"""

    @property
    def action_shape(self) -> tuple[int, ...]:
        """The shape of one seat's action in a batch's array."""
        return ()

    @property
    def heads(self) -> int:
        """The choices that make up one action. Each has its own row of features."""
        return max(self.action_shape, default=1)

    @property
    def raw(self) -> Lens:
        """The lens that shows the observation and the actions as the env has them."""
        return Lens(self.observation_size, self.action_count)

    @property
    def size(self) -> int:
        """The number of features that a policy sees."""
        return self.observation_size

    @property
    def choices(self) -> int:
        """The number of a policy's outputs."""
        return self.action_count

    @property
    def pair_shape(self) -> tuple[int, int]:
        """The features of a pair, which are the first of a policy's, and its kinds of action."""
        return self.size, self.choices

    def shape(self, seat: int) -> SeatShape:
        """The shape of the seat at this index."""
        return SeatShape(self.observation_size, self.action_count)

    def viewer(self, seats: Sequence[int], device: Device = CPU) -> Viewer:
        """A new viewer, with an empty memory, of rows that go through `seats` again and again."""
        return Viewer()

    def gives_evidence(self, observations: NDArray, masks: NDArray | None, seats: NDArray) -> NDArray:
        """Whether each of observations [..., len(seats), D] is of a seat that is there, and has a choice."""
        present = np.asarray(observations.any(-1))
        return present if masks is None else present & (masks.sum(-1) > 1)

    def out_of_range(self, actions: NDArray, seats: NDArray) -> NDArray:
        """Whether each of actions [..., len(seats), *action_shape] is one that its seat does not have."""
        return (actions < 0) | (actions >= self.action_count)

    def pairs(self, observations: NDArray, actions: NDArray, seats: NDArray) -> tuple[NDArray, NDArray]:
        """Observations [B, D] and actions [B, ...] of the seats [B], as features and kinds of action."""
        return observations, actions.astype(np.intp)
