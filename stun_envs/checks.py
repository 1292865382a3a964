"""Checks of the options that users pass, with errors that say what would work."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast


def configure[C](config: type[C], options: Mapping[str, Any], kind: str = "option") -> C:
    """Build the dataclass `config` from keyword options."""
    fields = dataclasses.fields(config)  # type: ignore[arg-type]
    for name in options:
        check_choice(kind, name, [field.name for field in fields])
    for field in fields:
        if field.default is field.default_factory is dataclasses.MISSING and field.name not in options:
            raise ValueError(f"the {kind} {field.name!r} is missing")
    return config(**options)


def check_choice(kind: str, value: object, known: Collection[Any]) -> None:
    """Require `value` to be one of `known`."""
    if value not in list(known):
        raise ValueError(f"unknown {kind} {value!r}; choose from: {', '.join(map(str, known))}")


def check_names(kind: str, names: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """Require a list of distinct names out of `known`."""
    if isinstance(names, str) or not isinstance(names, Collection):
        raise ValueError(f"give a list of {kind}s, not {names!r}; choose from: {', '.join(map(str, known))}")
    listed = tuple(names)
    for name in listed:
        check_choice(kind, name, known)
        if listed.count(name) > 1:
            raise ValueError(f"the {kind} {name!r} is listed twice; list each once")
    return listed


def check_count(name: str, value: Any, low: int, high: int) -> None:
    """Require an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low:,} to {high:,}, not {value!r}")


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Require a real number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= cast(float, value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_seed(seed: Any) -> None:
    """Require None or a seed that NumPy accepts."""
    if seed is not None and (not isinstance(seed, Integral) or int(seed) < 0):
        raise ValueError(f"seed must be None or an integer of at least 0, not {seed!r}")
