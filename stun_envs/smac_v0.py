"""SMAC: units fight or keep their health, as a hidden latent asks.

Every function takes the options of :class:`~stun_envs.smac.config.SmacConfig`.
"""

from typing import Any

from stun_envs.checks import check_choice, configure
from stun_envs.devices import device_named
from stun_envs.forms import pettingzoo_forms
from stun_envs.smac.config import SmacConfig
from stun_envs.smac.game import SimulatedBatch, SmacBatch
from stun_envs.smac.starcraft import StarCraftBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, *, device: str = "cpu", **options: Any) -> SmacBatch:
    """`num_envs` battles stepped together on arrays, on "cpu" or "cuda". `latent` may hold one row for each."""
    config = configure(SmacConfig, options)
    if config.backend == "simulator":
        return SimulatedBatch(num_envs, config, device_named(device))
    check_choice("device of the real game", device, ["cpu"])
    return StarCraftBatch(num_envs, config)


parallel_env, raw_env, env = pettingzoo_forms(batch_env)
