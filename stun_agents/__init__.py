"""Teammates that infer what an unknown partner wants, and adapt at once.

Names load on first use, so that `stun --help` imports no numerical library and playing imports no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stun_agents import partners
    from stun_agents.teammate import STUNTeammate
    from stun_agents.training.pipeline import train
    from stun_agents.training.vec_env import BatchVecEnv

__all__ = ["BatchVecEnv", "STUNTeammate", "partners", "train"]

_HOMES = {"BatchVecEnv": "training.vec_env", "STUNTeammate": "teammate", "train": "training.pipeline"}


def __getattr__(name: str) -> Any:
    if name == "partners":
        return import_module(f"{__name__}.partners")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
