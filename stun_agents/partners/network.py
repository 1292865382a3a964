"""A saved network as a partner, with the habits that set people and agents apart."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_agents.networks import Network, choose_actions
from stun_agents.partners.protocol import Choose, Partner, Seat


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


@dataclass
class NetworkPartner(Partner):
    """Plays from a network's logits or Q-values."""

    network: Network
    habits: Habits = field(default_factory=Habits)
    latent: ArrayLike | None = None
    name: str = ""
    family: str = ""

    def to_tree(self) -> dict[str, Any]:
        """The form that `storage` saves, with weights in half precision."""
        return {**vars(self), "network": self.network.to_tree(np.float16), "habits": asdict(self.habits)}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """Restore what `to_tree` gave."""
        return cls(Network(**tree["network"]), Habits(**tree["habits"]), tree["latent"], tree["name"], tree["family"])

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        seat.require("the partner's network", (self.network.inputs,), spaces.Discrete(self.network.outputs))
        return _Memory(self.network, self.habits, rng).choose


class _Memory:
    def __init__(self, network: Network, habits: Habits, rng: np.random.Generator) -> None:
        self._network, self._habits, self._rng = network, habits, rng
        self._scores = np.zeros((habits.delay + 1, 0, network.outputs), np.float32)
        self._last = np.zeros(0, np.int64)

    def choose(self, observations: NDArray, masks: NDArray | None, first: NDArray | None) -> NDArray:
        habits, rng, rows = self._habits, self._rng, len(observations)
        scores = self._network(observations)
        if len(self._last) != rows:
            self._scores, self._last = np.stack([scores] * (habits.delay + 1)), np.full(rows, -1)
        elif first is not None:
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
        return actions
