"""Where a batch keeps its arrays and runs its kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs.checks import check_choice


class Device:
    """The CPU, which is also the protocol of a GPU."""

    name = "cpu"
    xp: Any = np
    """Makes its arrays. NumPy's other functions work on them as they are"""

    def put(self, array: Any) -> NDArray:
        """`array`, on this device. Only kernels and `get` may read one that holds records."""
        return np.asarray(array)

    def get(self, array: Any) -> Any:
        """`array`, in the host's memory. Anything that is not on this device is returned as it is."""
        return array

    def run(self, kernel: Callable[..., None], count: int, *arguments: Any) -> None:
        """Call a kernel whose outer loop is over `each(count)`."""
        kernel(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return device_named, (self.name,)


CPU = Device()


def device_named(name: str) -> Device:
    """The device called "cpu" or "cuda"."""
    check_choice("device", name, ("cpu", "cuda"))
    return CPU if name == "cpu" else _gpu()


@cache
def _gpu() -> Device:
    try:
        from stun_envs.cuda import Gpu
    except ImportError as error:
        raise ImportError(
            f"device=\"cuda\" lacks a library ({error}); run: pip install 'stun-teaming[cuda]'"
        ) from error
    return Gpu()
