"""Each agent's discriminators, and the Stein update that keeps them apart. Their number is the second switch."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from stun_agents.imitation.layers import Stack, of_taken


class Discriminators(nn.Module):
    """P particles for each of N agents. D(o, a) is the probability that a pair is the learner's."""

    def __init__(self, count: int, particles: int, widths: tuple[int, ...], rng: np.random.Generator) -> None:
        super().__init__()
        self.stack, self._particles = Stack(count * particles, widths, rng), particles

    def forward(self, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """The logits [N, P, B] of D, for observations [N, B, D] and actions [N, B]."""
        logits = self.stack(observations.repeat_interleave(self._particles, 0)).unflatten(0, (len(actions), -1))
        return of_taken(logits, actions[:, None].expand(-1, self._particles, -1))

    def apply_stein(self) -> None:
        """Replace each gradient by the Stein direction."""
        for values in self.parameters() if self._particles > 1 else ():
            assert values.grad is not None
            shape = (len(values) // self._particles, self._particles, -1)
            values.grad = stein_direction(values.detach().view(shape), values.grad.view(shape)).view_as(values)


def rewards(logits: torch.Tensor) -> torch.Tensor:
    """[N, B]: the mean over particles of -log D."""
    return functional.softplus(-logits).mean(1)


def stein_kernel(particles: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """k [N, P, P] = exp(-c |x_p - x_q|^2), and c [N, 1, 1] by the median rule, for particles [N, P, X]."""
    products = particles @ particles.mT
    norms = products.diagonal(dim1=1, dim2=2)
    squares = (norms[:, :, None] + norms[:, None] - 2 * products).clamp(min=0)
    sharpness = 1 / (1e-8 + squares.flatten(1).quantile(0.5, 1) / math.log(particles.shape[1] + 1))[:, None, None]
    return (-sharpness * squares).exp(), sharpness


def stein_direction(particles: torch.Tensor, gradients: torch.Tensor) -> torch.Tensor:
    """G_p = mean over q of k_pq (g_q - 2 c (x_p - x_q)): Stein variational gradient descent (Liu and Wang, 2016)."""
    kernel, sharpness = stein_kernel(particles)
    repulsion = 2 * sharpness * (kernel - kernel.sum(2).diag_embed())
    count = particles.shape[1]
    return torch.baddbmm((kernel / count) @ gradients, repulsion / count, particles)
