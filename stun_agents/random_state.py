"""Running other people's code without disturbing the global random generators."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType

import numpy as np


@contextmanager
def private_random_state(seed: int | None = None) -> Iterator[None]:
    """SB3, and users' agents and envs, seed and draw from the global generators; put them back as they were.

    With a `seed`, the block starts from it.
    """
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")  # If it is not loaded, it has no state to keep.
    try:
        with nullcontext() if torch is None else torch.random.fork_rng(_gpus_in_use(torch)):
            if seed is not None:
                random.seed(seed)
                np.random.seed(seed)  # noqa: NPY002
                if torch is not None:
                    torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _gpus_in_use(torch: ModuleType) -> range:
    return range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
