"""Many partners in one batch, each in its own block of envs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stun_agents.partners.protocol import Partner
from stun_envs import BatchEnv, Step


class Crowd:
    """Splits a batch evenly among `partners`. In its block of envs, a partner plays all of `agents`."""

    def __init__(self, batch: BatchEnv, partners: Sequence[Partner], agents: Sequence[str], seed: int) -> None:
        if batch.num_envs % len(partners):
            raise ValueError(f"{batch.num_envs} envs do not split evenly among {len(partners)} partners")
        seeds = np.random.SeedSequence(seed).generate_state(len(partners)).tolist()
        self._players = [each.seat(batch, agents[0], own) for each, own in zip(partners, seeds, strict=True)]
        self.seats = [batch.agents.index(agent) for agent in agents]
        self._partners = partners
        self._num_envs = batch.num_envs

    @property
    def latents(self) -> NDArray:
        """[E, size]: the latent of each env's partner."""
        if any(partner.latent is None for partner in self._partners):
            raise ValueError("every partner needs a .latent, since its team is paid by what it wants")
        latents = np.array([partner.latent for partner in self._partners], np.float32)
        return latents.repeat(self._num_envs // len(latents), 0)

    def act(self, step: Step) -> NDArray:
        """Actions [E, len(agents)] for the step after `step`."""
        blocks = len(self._players)
        observations = step.observations[:, self.seats].reshape(blocks, -1, step.observations.shape[2])
        masks = step.action_masks[:, self.seats].reshape(blocks, -1, step.action_masks.shape[2])
        first = (step.terminated | step.truncated).repeat(len(self.seats)).reshape(blocks, -1)
        turns = zip(self._players, observations, masks, first, strict=True)
        return np.concatenate([player.act(*seen) for player, *seen in turns]).reshape(self._num_envs, -1)
