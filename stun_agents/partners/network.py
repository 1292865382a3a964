"""A saved network as a partner, with the habits that set people and agents apart."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.lenses import Lens, lens_from_tree
from stun_agents.networks import Network, choose_actions
from stun_agents.partners.protocol import Choose, Partner, Seat, numbers


@dataclass(frozen=True)
class Habits:
    """How a network's scores become actions."""

    temperature: float = 1.0
    """1 samples from the logits; 0 takes the best action"""
    delay: int = 0
    """Reacts to what it saw this many steps ago"""
    stickiness: float = 0.0
    """The chance of repeating the last action"""
    slips: float = 0.0
    """The chance of a random action"""


@dataclass(eq=False)
class NetworkPartner(Partner):
    """Plays from a network's logits or Q-values."""

    network: Network
    habits: Habits = field(default_factory=Habits)
    latent: ArrayLike | None = None
    name: str = ""
    family: str = ""
    lens: Lens | None = None
    """What the network sees, if not the observation itself"""

    _needs_trial: ClassVar[bool] = False

    def to_tree(self, dtype: type = np.float16) -> dict[str, Any]:
        """The form that `storage` saves."""
        network, lens = self.network.to_tree(dtype), self.lens and vars(self.lens)
        return {**vars(self), "network": network, "habits": asdict(self.habits), "lens": lens}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """Restore what `to_tree` gave."""
        lens = lens_from_tree(**tree["lens"]) if tree.get("lens") else None
        network, habits = Network(**tree["network"]), Habits(**tree["habits"])
        return cls(network, habits, tree["latent"], tree["name"], tree["family"], lens)

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        lens = self.lens or Lens(self.network.inputs, self.network.outputs)
        seat.require_shape("the partner's network", lens.shape(seat.index))
        return _Memory(self.network, self.habits, lens, seat.index, rng).choose


class _Memory:
    def __init__(self, network: Network, habits: Habits, lens: Lens, seat: int, rng: np.random.Generator) -> None:
        self._network, self._habits, self._viewer, self._rng = network, habits, lens.viewer([seat]), rng
        self._heads, self._width = lens.heads, len(lens.shape(seat).low)
        self._scores = np.zeros((habits.delay + 1, 0, network.outputs), np.float32)
        self._last = np.zeros(0, np.int64)

    def choose(self, observations: NDArray, masks: NDArray | None, first: NDArray | None) -> NDArray:
        habits, rng, rows = self._habits, self._rng, len(observations) * self._heads
        features, masks = self._viewer.look(numbers(observations).reshape(len(observations), -1), masks)
        scores = self._network(features)
        if len(self._last) != rows:
            self._scores, self._last = np.stack([scores] * (habits.delay + 1)), np.full(rows, -1)
        elif first is not None:
            first = first.repeat(self._heads)
            self._scores[:, first], self._last[first] = scores[first], -1
        if habits.delay:
            self._scores = np.concatenate([self._scores[1:], scores[None]])
            scores = self._scores[0]
        actions = choose_actions(scores, masks, habits.temperature, rng)
        if habits.stickiness:
            sticks = (rng.random(rows) < habits.stickiness) & (self._last >= 0)
            if masks is not None:
                sticks &= masks[np.arange(rows), self._last]
            actions = np.where(sticks, self._last, actions)
        if habits.slips:
            slipped = choose_actions(np.zeros_like(scores), masks, 1.0, rng)
            actions = np.where(rng.random(rows) < habits.slips, slipped, actions)
        self._last = actions.copy()
        padded = self._viewer.choose(actions)
        if padded.ndim == 1:
            return padded
        return padded[:, : self._width] if self._width else padded[:, 0].astype(np.int64)
