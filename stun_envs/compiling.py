"""The numba settings that every kernel shares."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
from numba.core import event

type Index = Any
"""An integer in compiled code. numba gives it one machine type, where mypy would see int, intp and uintp."""

type Record = Any
"""One element of a structured array, whose fields numba offers as attributes."""

# Kernels allocate nothing, so they need no reference counting, which would cost more than the rules do.
_SETTINGS = {"error_model": "numpy", "_nrt": False}


class _Notice(event.Listener):
    """Explains the wait when the first kernel is not found on disk."""

    def __init__(self) -> None:
        self.kernels: set[Any] = set()
        self._given = False

    def on_start(self, started: event.Event) -> None:
        if not self._given and started.data["dispatcher"] in self.kernels:
            self._given = True
            logging.getLogger("stun_envs").warning(
                "stun: compiling the simulator, which takes some seconds. The result is kept for later runs, "
                "if the package's folder, your home or NUMBA_CACHE_DIR is writable."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)

each = range
"""A kernel's outer loop. A GPU spreads it over its threads, so no turn may depend on another."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first use."""
    _NOTICE.kernels.add(compiled := cached(partial(numba.njit, function, **_SETTINGS)))
    return cast(F, compiled)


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
