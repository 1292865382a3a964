"""SMAC: units fight or keep their health, as a hidden latent asks.

Every function takes the options of :class:`~stun_envs.smac.config.SmacConfig`.
"""

from typing import Any

from stun_envs.checks import configure
from stun_envs.forms import pettingzoo_forms
from stun_envs.smac.config import SmacConfig
from stun_envs.smac.game import SimulatedBatch, SmacBatch
from stun_envs.smac.starcraft import StarCraftBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, **options: Any) -> SmacBatch:
    """`num_envs` battles stepped together on arrays. `latent` may hold one row for each."""
    config = configure(SmacConfig, options)
    return (StarCraftBatch if config.backend == "starcraft" else SimulatedBatch)(num_envs, config)


parallel_env, raw_env, env = pettingzoo_forms(batch_env)
