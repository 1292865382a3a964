"""The envs by the names that the command line and bundles use."""

from typing import Any

from stun_envs import predator_prey_v0
from stun_envs.batch import BatchEnv

_BATCHES = {"predator_prey": predator_prey_v0.batch_env}


def make_batch(name: str, num_envs: int, /, **options: Any) -> BatchEnv:
    """Make a batch of the env called `name`."""
    if name not in _BATCHES:
        raise ValueError(f"unknown env {name!r}; choose from: {', '.join(_BATCHES)}")
    if "num_envs" in options:
        raise ValueError("unknown option 'num_envs': the size of a batch is not an option of the env")
    return _BATCHES[name](num_envs, **options)
