"""The three PettingZoo forms that every game's public module offers."""

from collections.abc import Callable
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from stun_envs.aec import LatentAECEnv
from stun_envs.batch import BatchEnv
from stun_envs.parallel import LatentEnv


def pettingzoo_forms(
    batch_env: Callable[..., BatchEnv],
) -> tuple[Callable[..., LatentEnv], Callable[..., AECEnv], Callable[..., AECEnv]]:
    """`parallel_env`, `raw_env` and `env`, for the module that defines `batch_env`."""

    def parallel_env(*, render_mode: str | None = None, reveal_latent: bool = False, **options: Any) -> LatentEnv:
        """The PettingZoo parallel env. `reveal_latent` adds the latent to every info."""
        if "device" in options:
            raise ValueError("a single env gains nothing from a device; leave it out, or use batch_env")
        return LatentEnv(batch_env(1, **options), render_mode, reveal_latent)

    def raw_env(**options: Any) -> AECEnv:
        """The PettingZoo AEC env."""
        return LatentAECEnv(parallel_env(**options))

    def env(**options: Any) -> AECEnv:
        """The PettingZoo AEC env, with PettingZoo's check on the order of calls."""
        return OrderEnforcingWrapper(raw_env(**options))

    for form in (parallel_env, raw_env, env):  # So that they pickle by name, as workers need.
        form.__module__, form.__qualname__ = batch_env.__module__, form.__name__
    return parallel_env, raw_env, env
