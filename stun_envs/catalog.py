"""The envs by the names that the command line and bundles use."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any

from pettingzoo import ParallelEnv

from stun_envs import predator_prey_v0, rover_tower_v0, smac_v0, transport_v0
from stun_envs.batch import BatchEnv
from stun_envs.copies import CopiesBatch

_GAMES: dict[str, ModuleType] = {
    "predator_prey": predator_prey_v0,
    "smac": smac_v0,
    "rover_tower": rover_tower_v0,
    "transport": transport_v0,
}

EnvName = str | Callable[..., ParallelEnv]
"""One of our envs, "smac/MAP", "module:factory", or such a factory itself."""


def make_batch(name: EnvName, num_envs: int, device: str = "cpu", /, **options: Any) -> BatchEnv:
    """Make a batch of one of our envs by name, or of copies of the env that a factory returns.

    A factory is a function, or its name as "module:factory". It is called with `options`, except `latent`.
    """
    if "num_envs" in options:
        raise ValueError("unknown option 'num_envs': the size of a batch is not an option of the env")
    if device != "cpu":
        if _is_factory(name) or (game := _game(name, options)) not in (predator_prey_v0, smac_v0):
            raise ValueError(f"{_label(name)} runs only on the CPU; predator_prey and smac also run on a GPU")
        return game.batch_env(num_envs, device=device, **options)
    if not _is_factory(name):
        if "device" in options:  # Whoever passes on a user's options goes on to read NumPy's arrays.
            raise ValueError("unknown option 'device': it is an argument of batch_env, and a setting of train")
        return _game(name, options).batch_env(num_envs, **options)
    latent = options.pop("latent", None)
    return CopiesBatch(_label(name), _bound(name, options), num_envs, options, latent)


def make_env(name: EnvName, /, **options: Any) -> ParallelEnv:
    """Make the PettingZoo parallel env that `make_batch` would make a batch of."""
    return _bound(name, options)() if _is_factory(name) else _game(name, options).parallel_env(**options)


def import_named(name: str) -> Any:
    """What "module:attribute" names. This runs the module, so take the name from the user, never from a file."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ImportError(f"cannot import {name!r} ({error}); write it as module:name, without .py") from error


def _is_factory(name: Any) -> bool:
    return callable(name) or (isinstance(name, str) and ":" in name)


def _label(name: Any) -> str:
    if isinstance(name, str):
        return name
    function = getattr(name, "func", name)
    return f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"


def _bound(name: Any, options: dict[str, Any]) -> Callable[[], ParallelEnv]:
    factory = import_named(name) if isinstance(name, str) else name
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        raise ValueError(f"{_label(name)} cannot be called with the options {options}: {error}") from None
    return functools.partial(factory, **options)


def _game(name: Any, options: dict[str, Any]) -> ModuleType:
    """The module of one of our envs. A map in the name moves into `options`."""
    if isinstance(name, str) and name.startswith("smac/"):
        if "map_name" in options:
            raise ValueError(f"{name} already names a map; leave the option map_name out")
        name, options["map_name"] = name.split("/", 1)
    if not isinstance(name, str) or name not in _GAMES:
        raise ValueError(f"unknown env {name!r}; choose from: {', '.join(_GAMES)}, smac/MAP, module:factory")
    return _GAMES[name]
