"""The recurrent baseline: a GRU reads the partners' pairs, and the policy sees its output. It has no belief."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.embedding import encode_pairs
from stun_agents.lenses import Lens
from stun_agents.networks import Network, as_rows, choose_actions

TICK = 5
"""The env steps whose pairs are pooled for one step of the GRU."""


@dataclass(frozen=True)
class Memory:
    """The encoder, on NumPy. The gates are in the order of torch's GRU: reset, update, new."""

    pair: Network
    from_input: Network
    from_state: Network
    readout: Network

    def features(self, pairs: NDArray) -> NDArray:
        """Encoded pairs [B, D + A] to features [B, F]."""
        return self.pair(pairs).clip(0)

    def next_state(self, pooled: NDArray, state: NDArray) -> NDArray:
        """One step of the GRU, on the mean features [E, F] of a tick."""
        given, kept = (np.split(gates, 3, 1) for gates in (self.from_input(pooled), self.from_state(state)))
        reset, update = (0.5 + 0.5 * np.tanh((given[gate] + kept[gate]) / 2) for gate in range(2))
        return (1 - update) * np.tanh(given[2] + reset * kept[2]) + update * state

    def output(self, state: NDArray) -> NDArray:
        """What the policy sees of a state."""
        return np.tanh(self.readout(state))

    def to_tree(self) -> dict[str, Any]:
        """The form that `storage` saves."""
        return {name: network.to_tree() for name, network in vars(self).items()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """Restore what `to_tree` gave."""
        return cls(**{name: Network(**network) for name, network in tree.items()})


class RecurrentTeam:
    """It plays `seats` in E envs. Like a belief, its memory outlives episodes."""

    def __init__(
        self, policy: Network, memory: Memory, lens: Lens, seats: Sequence[int], num_envs: int, seed: int
    ) -> None:
        self._policy, self._memory, self._lens, self._seats = policy, memory, lens, list(seats)
        self._viewer, self._rng = lens.viewer(seats), np.random.default_rng(seed)
        self._state = np.zeros((num_envs, memory.from_state.inputs), np.float32)
        self._sums = np.zeros((num_envs, memory.pair.outputs + 1), np.float32)
        self._steps = 0

    def act(self, observations: NDArray, masks: NDArray) -> NDArray:
        """Actions [E, len(seats)], from the arrays of all seats."""
        features, allowed = self._viewer.look(as_rows(observations[:, self._seats]), as_rows(masks[:, self._seats]))
        recalled = self._memory.output(self._state).repeat(len(self._seats), 0)
        no_goal = np.zeros((len(features), self._policy.inputs - features.shape[1] - recalled.shape[1]), np.float32)
        choices = choose_actions(self._policy(np.hstack([features, no_goal, recalled])), allowed, 1.0, self._rng)
        return self._viewer.choose(choices).reshape(len(observations), -1)

    def observe(self, observations: NDArray, actions: NDArray, masks: NDArray, active: NDArray) -> None:
        """Read the pairs of the other seats."""
        present = active & self._lens.gives_evidence(observations, masks, np.arange(active.shape[1]))
        present[:, self._seats] = False
        seen = self._lens.pairs(observations[present], actions[present], present.nonzero()[1])
        evidence = np.zeros((*present.shape, self._sums.shape[1]), np.float32)
        evidence[present, :-1] = self._memory.features(encode_pairs(*seen, self._lens.pair_shape[1]))
        evidence[..., -1] = present
        self._sums += evidence.sum(1)
        self._steps += 1
        if self._steps % TICK == 0:
            self._state = self._memory.next_state(self._sums[:, :-1] / self._sums[:, -1:].clip(1), self._state)
            self._sums[:] = 0
