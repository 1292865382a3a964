"""Teammates that infer what an unknown partner wants, and adapt at once.

Names load on first use, so that `stun --help` imports no numerical library and playing imports no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stun_agents import partners
    from stun_agents.evaluation.run import evaluate
    from stun_agents.imitation.run import imitate
    from stun_agents.logs.files import read_log, write_log
    from stun_agents.logs.log import Log
    from stun_agents.logs.recording import record
    from stun_agents.partners.seated import with_partners
    from stun_agents.reading import infer
    from stun_agents.reproduction.run import reproduce
    from stun_agents.single_agent import to_gymnasium
    from stun_agents.team_play import record_episodes
    from stun_agents.teammate import STUNTeammate
    from stun_agents.training.pipeline import train
    from stun_agents.training.vec_env import BatchVecEnv

__all__ = [
    "BatchVecEnv",
    "Log",
    "STUNTeammate",
    "evaluate",
    "imitate",
    "infer",
    "partners",
    "read_log",
    "record",
    "record_episodes",
    "reproduce",
    "to_gymnasium",
    "train",
    "with_partners",
    "write_log",
]

_HOMES = {
    "BatchVecEnv": "training.vec_env",
    "STUNTeammate": "teammate",
    "train": "training.pipeline",
    "evaluate": "evaluation.run",
    "reproduce": "reproduction.run",
    "imitate": "imitation.run",
    "record_episodes": "team_play",
    "Log": "logs.log",
    "read_log": "logs.files",
    "write_log": "logs.files",
    "record": "logs.recording",
    "infer": "reading",
    "to_gymnasium": "single_agent",
    "with_partners": "partners.seated",
}


def __getattr__(name: str) -> Any:
    if name == "partners":
        return import_module(f"{__name__}.partners")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
