"""Fast PettingZoo envs whose team reward is mixed by a hidden latent."""

import pettingzoo

from stun_envs import predator_prey_v0
from stun_envs.batch import BatchEnv, Step
from stun_envs.catalog import make_batch

__all__ = ["BatchEnv", "Step", "make_batch", "predator_prey_v0"]

pettingzoo.register("parallel", "stun/predator_prey-v0", "stun_envs.predator_prey_v0:parallel_env")
pettingzoo.register("aec", "stun/predator_prey-v0", "stun_envs.predator_prey_v0:env")
