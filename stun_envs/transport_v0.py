"""Transport: agents of several types cross a congested network.

Every function takes the options of :class:`~stun_envs.transport.config.TransportConfig`.
"""

from typing import Any

from stun_envs.checks import configure
from stun_envs.forms import pettingzoo_forms
from stun_envs.transport.config import TransportConfig
from stun_envs.transport.game import TransportBatch

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def batch_env(num_envs: int, **options: Any) -> TransportBatch:
    """`num_envs` games stepped together on arrays."""
    return TransportBatch(num_envs, configure(TransportConfig, options))


parallel_env, raw_env, env = pettingzoo_forms(batch_env)
