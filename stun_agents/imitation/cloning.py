"""Behaviour cloning: the likelihood of the logged actions."""

import numpy as np
import torch

from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.layers import Policies, of_taken
from stun_agents.training.descent import minimise

_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 128, 60, 400, 6000


def clone_behaviour(policies: Policies, shown: Demonstrations, rng: np.random.Generator) -> None:
    """Fit every policy to its own agent's pairs."""

    def loss(step: int) -> torch.Tensor:
        observations, masks, actions = shown.draw(_BATCH, rng)
        log_probs = policies(policies.standardised(observations), torch.from_numpy(masks))
        return -of_taken(log_probs, torch.from_numpy(actions)).mean()

    steps = int(np.clip(_EPOCHS * shown.counts.max() / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    minimise(loss, policies.parameters(), steps, decay=0.05)
