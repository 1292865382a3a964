"""Many networks of one shape as batched tensors: one for each agent, type or particle."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.networks import Network
from stun_agents.partners.network import NetworkPartner


class Stack(nn.Module):
    """`count` MLPs, from [count, B, inputs] to [count, B, outputs]. Their first weights come from `rng`."""

    def __init__(self, count: int, widths: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()

        def drawn(inputs: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.from_numpy(2 * rng.random((count, *shape), np.float32) - 1) / inputs**0.5)

        self.weights = nn.ParameterList(drawn(inputs, inputs, outputs) for inputs, outputs in pairwise(widths))
        self.biases = nn.ParameterList(drawn(inputs, 1, outputs) for inputs, outputs in pairwise(widths))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, functional.leaky_relu_(x) if layer else x, weight)
        return x


class Policies(nn.Module):
    """Each agent's own policy. It sees its observation and its mask, and nothing else."""

    def __init__(self, shown: Demonstrations, hidden: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.stack = Stack(len(shown.agents), (shown.observations.shape[1], hidden, hidden, shown.masks.shape[1]), rng)
        self._shown = shown

    def by_agent(self, observations: NDArray, masks: NDArray) -> tuple[torch.Tensor, torch.Tensor]:
        """A batch's arrays [E, N, ...] as the networks take them."""
        return self.standardised(observations.swapaxes(0, 1)), torch.from_numpy(masks.swapaxes(0, 1) > 0)

    def standardised(self, observations: np.ndarray) -> torch.Tensor:
        """Observations [N, B, D] as every network here takes them."""
        return torch.from_numpy((observations - self._shown.centres[:, None]) / self._shown.spreads[:, None])

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """Log-probabilities [N, B, A]. A masked action has minus infinity."""
        return self.stack(observations).masked_fill(~masks, -torch.inf).log_softmax(2)

    def clones(self) -> dict[str, NetworkPartner]:
        """Each policy as a partner for its seat."""
        shown, team = self._shown, {}
        for seat, (name, (size, actions, *_)) in enumerate(zip(shown.agents, shown.shapes, strict=True)):
            first, middle, last = (weight[seat].detach().numpy().copy() for weight in self.stack.weights)
            biases = [bias[seat, 0].detach().numpy().copy() for bias in self.stack.biases]
            network = Network(
                (first[:size], middle, last[:, :actions]), (*biases[:2], biases[2][:actions]), "LeakyReLU"
            )
            raw = network.on_raw_inputs(shown.centres[seat, :size], shown.spreads[seat, :size])
            team[name] = NetworkPartner(raw, name=name, family="clone")
        return team


def sample(log_probs: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Actions [...] from log-probabilities [..., A]. One of probability 0 is never drawn."""
    below = log_probs.exp().cumsum(-1)
    draws = torch.from_numpy(1 - rng.random((*below.shape[:-1], 1), np.float32))
    return (below < draws * below[..., -1:]).sum(-1)


def of_taken(values: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    """From `values` [..., A], that of each action [...]."""
    return values.gather(-1, actions[..., None])[..., 0]
