"""Predator-prey: prey spread out, flee or rest, as a hidden latent asks.

Every function takes the options of :class:`~stun_envs.predator_prey.config.PredatorPreyConfig`.
"""

from typing import Any

from stun_envs.checks import configure
from stun_envs.devices import device_named
from stun_envs.forms import pettingzoo_forms
from stun_envs.predator_prey.config import PredatorPreyConfig
from stun_envs.predator_prey.game import PredatorPreyBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, *, device: str = "cpu", **options: Any) -> PredatorPreyBatch:
    """`num_envs` games stepped together on arrays, on "cpu" or "cuda". `latent` may hold one row for each."""
    return PredatorPreyBatch(num_envs, configure(PredatorPreyConfig, options), device_named(device))


parallel_env, raw_env, env = pettingzoo_forms(batch_env)
