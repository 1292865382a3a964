import os
import pickle
import random

# Before NumPy loads: the tests run in two processes, whose threads would fight for the cores.
os.environ["OMP_NUM_THREADS"] = "1"

import hypothesis
import numpy as np
import pytest

os.environ["SDL_VIDEODRIVER"] = "dummy"
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def global_random_state():
    """A function that returns the state of Python's, NumPy's and torch's global generators."""
    import torch

    def state():
        return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002

    return state
