"""These tests use a real GPU if there is one. With NUMBA_ENABLE_CUDASIM=1 they use numba's simulator of one."""

import sys
import types
from functools import partial

import numpy as np
from numba import config, cuda

_MAKERS = ("arange", "array", "asarray", "ascontiguousarray", "empty", "full", "ones", "zeros")


def _plain(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_plain, value))
    if type(value) is np.ndarray and value.ndim:
        raise TypeError("an array of the host was mixed with one of the GPU")
    return value.view(np.ndarray) if isinstance(value, GpuArray) else value


def _marked(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_marked, value))
    return value.view(GpuArray) if isinstance(value, np.ndarray) else value


def _made(maker, *given, **options):
    return _marked(maker(*given, **options))


class GpuArray(np.ndarray):
    """Stands in for CuPy's array, which needs a real GPU. Like it, this refuses to mix with NumPy's."""

    __cuda_array_interface__ = None

    def get(self):
        return np.array(self)

    def nonzero(self):
        return _marked(_plain(self).nonzero())

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _marked(getattr(ufunc, method)(*_plain(inputs), **{name: _plain(v) for name, v in options.items()}))

    def __array_function__(self, function, _, inputs, options):
        return _marked(function(*_plain(inputs), **options))

    def __setitem__(self, index, value):
        _plain(self)[index] = _plain(value)


if config.ENABLE_CUDASIM:
    from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray

    cupy = sys.modules["cupy"] = types.ModuleType("cupy")
    vars(cupy).update({name: getattr(np, name) for name in ("amax", "einsum", "exp", "float32", "tanh")})
    vars(cupy).update({name: partial(_made, getattr(np, name)) for name in _MAKERS})
    cupy.ndarray = GpuArray
    cuda.as_cuda_array = lambda array, sync: FakeCUDAArray(_plain(array))
    # A GPU can assign a whole record; its simulator cannot.
    FakeCUDAArray.__setitem__ = lambda self, index, value: self._ary.__setitem__(index, getattr(value, "_ary", value))
