"""The lens that changes nothing, which is also the protocol of the others."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import NDArray


class Viewer:
    """A lens in use on a fixed set of rows, with whatever it remembers of them."""

    def look(self, observations: NDArray, masks: NDArray | None) -> tuple[NDArray, NDArray | None]:
        """Observations [B, D] and masks [B, A], as features [B, size] and allowed choices [B, choices]."""
        return observations, masks

    def choose(self, choices: NDArray) -> NDArray:
        """The actions [B] that `choices` [B] stand for in the last look, which it then remembers."""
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

    def viewer(self) -> Viewer:
        """A new viewer, with an empty memory."""
        return Viewer()

    def pairs(self, observations: NDArray, actions: NDArray) -> tuple[NDArray, NDArray]:
        """Anyone's observations [B, D] and actions [B], as features and kinds of action."""
        return observations, actions
