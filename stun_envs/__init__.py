"""Fast PettingZoo envs whose team reward is mixed by a hidden latent."""

import pettingzoo

from stun_envs import predator_prey_v0, rover_tower_v0, smac_v0, transport_v0
from stun_envs.batch import BatchEnv, Step
from stun_envs.catalog import make_batch, make_env
from stun_envs.latent_wrapper import with_latent

__all__ = [
    "BatchEnv",
    "Step",
    "make_batch",
    "make_env",
    "predator_prey_v0",
    "rover_tower_v0",
    "smac_v0",
    "transport_v0",
    "with_latent",
]

for _name in ("predator_prey", "smac", "rover_tower", "transport"):
    pettingzoo.register("parallel", f"stun/{_name}-v0", f"stun_envs.{_name}_v0:parallel_env")
    pettingzoo.register("aec", f"stun/{_name}-v0", f"stun_envs.{_name}_v0:env")
