"""Predator-prey: prey spread out, flee or rest, as a hidden latent asks.

Every function takes the options of :class:`~stun_envs.predator_prey.config.PredatorPreyConfig`.
"""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from stun_envs.aec import LatentAECEnv
from stun_envs.checks import configure
from stun_envs.parallel import LatentEnv
from stun_envs.predator_prey.config import PredatorPreyConfig
from stun_envs.predator_prey.game import PredatorPreyBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, **options: Any) -> PredatorPreyBatch:
    """`num_envs` games stepped together on arrays. `latent` may hold one row for each."""
    return PredatorPreyBatch(num_envs, configure(PredatorPreyConfig, options))


def parallel_env(*, render_mode: str | None = None, reveal_latent: bool = False, **options: Any) -> LatentEnv:
    """The PettingZoo parallel env. `reveal_latent` adds the latent to every info."""
    return LatentEnv(batch_env(1, **options), render_mode, reveal_latent)


def raw_env(**options: Any) -> AECEnv:
    """The PettingZoo AEC env."""
    return LatentAECEnv(parallel_env(**options))


def env(**options: Any) -> AECEnv:
    """The PettingZoo AEC env, with PettingZoo's check on the order of calls."""
    return OrderEnforcingWrapper(raw_env(**options))
