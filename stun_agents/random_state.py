"""Running other people's code without disturbing the global random generators."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType

import numpy as np


@contextmanager
def private_random_state() -> Iterator[None]:
    """SB3, and users' agents and envs, seed and draw from the global generators; put them back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")  # If it is not loaded, it has no state to keep.
    try:
        with nullcontext() if torch is None else torch.random.fork_rng(_gpus_in_use(torch)):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _gpus_in_use(torch: ModuleType) -> range:
    return range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
