"""Each agent's Q, with a value for each of its own actions. What it sees of the others is the first switch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from stun_agents.imitation.config import Critic, LearnerConfig
from stun_agents.imitation.layers import Stack


def type_means(actions: torch.Tensor, types: torch.Tensor, action_count: int) -> torch.Tensor:
    """[M, B, A]: the mean one-hot action of each type, from actions [N, B] and types [N]."""
    sizes, rows = types.bincount(), actions.shape[1]
    places = (types[:, None] * rows + torch.arange(rows)) * action_count + actions
    counts = places.ravel().bincount(minlength=len(sizes) * rows * action_count)
    return counts.reshape(len(sizes), rows, action_count) / sizes[:, None, None]


class Attention(nn.Module):
    """MAAC's attention (Iqbal and Sha, 2019), shared by all agents. Each asks the sources that it may see."""

    def __init__(self, sees: torch.Tensor, source_size: int, config: LearnerConfig, rng: np.random.Generator) -> None:
        super().__init__()
        self.encoders = Stack(sees.shape[1], (source_size, config.hidden), rng)
        self.queries = Stack(1, (config.hidden, config.hidden), rng)
        self.keys_and_values = Stack(1, (config.hidden, 2 * config.hidden), rng)
        self._sees, self._heads = sees, config.heads

    def forward(self, own: torch.Tensor, sources: torch.Tensor) -> torch.Tensor:
        """[N, B, H], from the agents' embeddings [N, B, H] and the sources [S, B, source_size]."""

        def by_head(layer: Stack, x: torch.Tensor) -> torch.Tensor:
            return layer(x.flatten(0, 1)[None]).reshape(*x.shape[:2], self._heads, -1).permute(1, 2, 0, 3)

        keys, values = by_head(self.keys_and_values, functional.leaky_relu(self.encoders(sources))).chunk(2, 3)
        blend = functional.scaled_dot_product_attention(
            by_head(self.queries, own), keys, functional.leaky_relu(values), self._sees
        )
        return blend.permute(2, 0, 1, 3).flatten(2)


class Critics(nn.Module):
    """Q [N, B, A] of observations [N, B, D] and everyone's actions [N, B]. No agent's Q depends on its own action."""

    def __init__(
        self, kind: Critic, types: NDArray, shape: tuple[int, int], config: LearnerConfig, rng: np.random.Generator
    ) -> None:
        super().__init__()
        (size, self._actions), count, hidden = shape, len(types), config.hidden
        if kind == "types" and not types.any():
            types = np.arange(count) % 2  # BM3IL attends to the other types, so a single one is split in two.
        self._kind, self._types = kind if count > 1 else "own", torch.from_numpy(types)
        type_count = int(types.max()) + 1
        self.own = Stack(count, (size + (self._kind == "type means") * type_count * self._actions, hidden), rng)
        self.attention = None
        if self._kind == "agents":
            self.attention = Attention(~torch.eye(count, dtype=torch.bool), size + self._actions, config, rng)
        elif self._kind == "types":
            self.attention = Attention(self._types[:, None] != torch.arange(type_count), self._actions, config, rng)
        self.head = Stack(count, ((1 + (self.attention is not None)) * hidden, hidden, self._actions), rng)

    def forward(self, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        seen = observations
        if self._kind == "type means":
            seen = torch.cat([observations, self._means_without_self(actions)], 2)
        own = functional.leaky_relu(self.own(seen))
        if self.attention is None:
            return self.head(own)
        if self._kind == "types":
            sources = type_means(actions, self._types, self._actions)
        else:
            sources = torch.cat([observations, functional.one_hot(actions, self._actions)], 2)
        return self.head(torch.cat([own, self.attention(own, sources)], 2))

    def _means_without_self(self, actions: torch.Tensor) -> torch.Tensor:
        means = type_means(actions, self._types, self._actions).transpose(0, 1).flatten(1).repeat(len(actions), 1, 1)
        shares = 1 / self._types.bincount()[self._types]
        places = (self._types[:, None] * self._actions + actions)[..., None]
        return means.scatter_add_(2, places, -shares[:, None, None].expand_as(places))
