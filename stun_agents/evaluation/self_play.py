"""How well partners play when each holds every seat."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stun_agents.networks import Network
from stun_agents.partners import Partner
from stun_agents.partners.crowd import Crowd
from stun_agents.partners.network import NetworkPartner
from stun_agents.task import Task
from stun_agents.team_play import rewards_of, turns


def random_partner(task: Task) -> NetworkPartner:
    """Takes every allowed action equally often."""
    lens = task.lens.raw
    weights = np.zeros((lens.size, lens.choices), np.float32)
    return NetworkPartner(Network((weights,), (weights[0],), "ReLU"), name="random", lens=lens)


def self_play_returns(task: Task, partners: Sequence[Partner], latents: NDArray, episodes: int, seed: int) -> NDArray:
    """[partners, latents]: each team's mean return under each latent, all from the same start states."""
    returns, batch = np.zeros((len(partners), len(latents))), task.batch(episodes)
    for row, partner in enumerate(partners):
        for _, _, step, running in turns(batch, Crowd(batch, [partner], batch.agents, seed).play, seed):
            returns[row] += batch.mixing(latents[:, None], step.components[running]).sum(1) / episodes
    return returns


def own_returns(task: Task, partners: Sequence[Partner], games: int, seed: int) -> NDArray:
    """[partners, games]: each team's returns under its own latent."""
    batch = task.batch(len(partners) * games)
    team = Crowd(batch, partners, batch.agents, seed)
    batch.set_latent(team.latents)
    return rewards_of(batch, team.play, seed)[..., 0].sum(1).reshape(len(partners), games)
