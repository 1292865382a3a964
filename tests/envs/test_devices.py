"""What needs no GPU. `tests/cuda` has the rest."""

import os
import pickle
import subprocess
import sys

import pytest

from stun_envs import make_batch, make_env, smac_v0


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: smac_v0.batch_env(1, device="tpu"), "choose from: cpu, cuda"),
        (lambda: smac_v0.batch_env(1, device="cuda", backend="starcraft"), "device of the real game"),
        (lambda: make_env("smac", device="cuda"), "use batch_env"),
        (lambda: make_batch("smac", 1, device="cuda"), "a setting of train"),
        (lambda: make_batch("transport", 1, "cuda"), "transport runs only on the CPU"),
    ],
)
def test_a_device_is_refused_where_it_cannot_serve(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_copy_of_a_batch_shares_its_device():
    batch = make_batch("predator_prey", 1)
    assert pickle.loads(pickle.dumps(batch)).device is batch.device


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    command = [sys.executable, "-c", "import stun_envs; stun_envs.make_env('rover_tower').reset()"]
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "text": True}
    notices = [subprocess.run(command, check=True, **options).stderr.count("compiling") for _ in range(2)]
    assert notices == [1, 0]
