"""The numba settings that every kernel shares."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba

type Index = Any
"""An integer in compiled code. numba gives it one machine type, where mypy would see int, intp and uintp."""

type Record = Any
"""One element of a structured array, whose fields numba offers as attributes."""

# Kernels allocate nothing, so they need no reference counting, which would cost more than the rules do.
_SETTINGS = {"error_model": "numpy", "_nrt": False}


each = range
"""A kernel's outer loop. A GPU spreads it over its threads, so no turn may depend on another."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first use."""
    return cast(F, cached(partial(numba.njit, function, **_SETTINGS)))


def cached(jit: Callable[..., Any]) -> Any:
    """What `jit` returns, set to keep its machine code on disk if it can."""
    try:
        return jit(cache=True)
    except RuntimeError:  # Neither the package folder nor the home is writable.
        return jit()


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` into its callers. Keep it in their file: the cache notices edits only there."""
    return cast(F, numba.njit(forceinline=True, **_SETTINGS)(function))


def outlined[F: Callable[..., Any]](function: F) -> F:
    """As `inlined`, for a long helper with several callers, whose copies would slow the compiler."""
    return cast(F, numba.njit(**_SETTINGS)(function))
