"""The envs by the names that the command line and bundles use."""

from collections.abc import Callable
from typing import Any

from stun_envs import predator_prey_v0, smac_v0
from stun_envs.batch import BatchEnv

_BATCHES: dict[str, Callable[..., BatchEnv]] = {"predator_prey": predator_prey_v0.batch_env, "smac": smac_v0.batch_env}


def make_batch(name: str, num_envs: int, /, **options: Any) -> BatchEnv:
    """Make a batch of the env called `name`. "smac/MAP" is short for "smac" with that `map_name`."""
    if isinstance(name, str) and name.startswith("smac/"):
        if "map_name" in options:
            raise ValueError(f"{name} already names a map; leave the option map_name out")
        name, options = "smac", options | {"map_name": name.removeprefix("smac/")}
    if name not in _BATCHES:
        raise ValueError(f"unknown env {name!r}; choose from: {', '.join(_BATCHES)}, smac/MAP")
    if "num_envs" in options:
        raise ValueError("unknown option 'num_envs': the size of a batch is not an option of the env")
    return _BATCHES[name](num_envs, **options)
