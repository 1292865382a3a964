"""A GPU: CuPy holds the arrays, and numba compiles the CPU's kernels a second time."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import cupy
import numpy as np
from numba import cuda
from numba.extending import is_jitted
from numpy.typing import NDArray

from stun_envs.compiling import cached
from stun_envs.devices import Device

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 reads this old name, which NumPy 2.5 dropped.

# Envs in one warp wait for each other's branches, so they share one only once there are more than a GPU runs at once.
_BLOCKS_AT_ONCE, _WIDEST_BLOCK = 2048, 64


class Gpu(Device):
    """All work is queued on CUDA's default stream, which is torch's too."""

    name, xp = "cuda", cupy

    def __init__(self) -> None:
        if not cuda.is_available():
            raise ValueError('device="cuda" needs an NVIDIA GPU and its driver, and found none; use device="cpu"')

    def put(self, array: Any) -> NDArray:
        holds_records = isinstance(array, np.ndarray) and array.dtype.names
        return cuda.to_device(array) if holds_records else cupy.asarray(array)

    def get(self, array: Any) -> Any:
        if hasattr(array, "copy_to_host"):
            return array.copy_to_host()
        return cupy.asarray(array).get() if hasattr(array, "__cuda_array_interface__") else array

    def run(self, kernel: Callable[..., None], count: int, *arguments: Any) -> None:
        threads = min(count // _BLOCKS_AT_ONCE + 1, _WIDEST_BLOCK)
        # Left to itself, numba would wait for the GPU at every array.
        given = [cuda.as_cuda_array(each, sync=False) if isinstance(each, cupy.ndarray) else each for each in arguments]
        with warnings.catch_warnings(action="ignore"):  # That a small batch leaves the GPU idle.
            for_gpu(kernel)[count // threads + 1, threads](*given)


@cuda.jit(device=True)
def _own_share(count: int) -> range:
    """`each` on a GPU: what falls to this thread."""
    return range(cuda.grid(1), count, cuda.gridsize(1))


@cache
def for_gpu(compiled: Any, helper: bool = False) -> Any:
    """The same code, in which `each` and every helper stand for their forms on a GPU."""
    source = compiled.py_func
    names = {name: source.__globals__[name] for name in source.__code__.co_names if name in source.__globals__}
    swapped = {name: for_gpu(value, True) for name, value in names.items() if is_jitted(value)} | {"each": _own_share}
    function = FunctionType(source.__code__, source.__globals__ | swapped)
    function.__qualname__ += "_on_gpu"  # Its own file in numba's cache.
    return cuda.jit(function, device=True) if helper else cached(partial(cuda.jit, function))
