"""Rover-Tower: each tower sees its rover's goal, and must tell the rover the way.

Every function takes the options of :class:`~stun_envs.rover_tower.config.RoverTowerConfig`.
"""

from typing import Any

from stun_envs.checks import configure
from stun_envs.forms import pettingzoo_forms
from stun_envs.rover_tower.config import RoverTowerConfig
from stun_envs.rover_tower.game import RoverTowerBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, **options: Any) -> RoverTowerBatch:
    """`num_envs` games stepped together on arrays."""
    return RoverTowerBatch(num_envs, configure(RoverTowerConfig, options))


parallel_env, raw_env, env = pettingzoo_forms(batch_env)
