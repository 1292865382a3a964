"""Training the network g of Eq. 5."""

import numpy as np
import torch
from numpy.typing import NDArray

from stun_agents.inference.debiasing import debias
from stun_agents.networks import Network, torch_mlp
from stun_agents.random_state import private_random_state
from stun_agents.training.descent import minimise
from stun_envs.mixing import Mixing


def train_debiaser(
    mixing: Mixing, moments: NDArray, latents: NDArray, visited: NDArray, steps: int, rng: np.random.Generator
) -> Network:
    """g of Eq. 5: minimise E[(R_g(posterior) - R_B)^2] over the components of `visited` states."""
    with private_random_state():
        torch.manual_seed(int(rng.integers(2**31)))
        network = torch_mlp([2 * mixing.size, 32, 32, mixing.size])
    posteriors, truths, states = (torch.tensor(x, dtype=torch.float32) for x in (moments, latents, visited))

    def loss(_: int) -> torch.Tensor:
        rows, seen = rng.integers(len(truths), size=128), states[rng.integers(len(states), size=32)]
        estimates = debias(network, mixing, posteriors[rows], torch)
        bias = mixing(estimates[:, None], seen, torch) - mixing(truths[rows, None], seen, torch)
        return 100 * bias.square().mean()

    minimise(loss, network.parameters(), min(steps, 2000))
    return Network.from_torch(network)
