"""mpe2's simple_spread with a latent, as docs/own_env.md builds it."""

import numpy as np
from mpe2 import simple_spread_v4

from stun_envs import with_latent


def components(env, actions, rewards, infos):
    """For each agent: minus its distance to the nearest landmark, and minus its squared speed."""
    world = env.unwrapped.world
    landmarks = np.array([landmark.state.p_pos for landmark in world.landmarks])
    return {
        agent.name: [-np.linalg.norm(landmarks - agent.state.p_pos, axis=1).min(), -np.square(agent.state.p_vel).sum()]
        for agent in world.agents
    }


def make(**options):
    """The env that `stun train benchmarks.spread:make` trains for."""
    return with_latent(simple_spread_v4.parallel_env(**options), components, names=("near", "calm"))
