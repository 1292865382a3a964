"""The simulator runs kernels as plain Python, so this checks that CUDA's compiler takes them. It needs no GPU."""

from types import SimpleNamespace

import numba
import pytest
from numba import config, cuda

from stun_agents.task import Task
from stun_envs.cuda import for_gpu
from stun_envs.devices import Device

pytestmark = pytest.mark.skipif(config.ENABLE_CUDASIM, reason="the simulator has no compiler")


def test_every_kernel_compiles_for_a_gpu(monkeypatch):
    calls = {}

    def run(self, kernel, count, *arguments):
        calls[kernel] = tuple(map(numba.typeof, arguments))
        kernel(*arguments)

    monkeypatch.setattr(Device, "run", run)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    for game in ("predator_prey", "smac/3m"):
        assert Task(game, {}).scales.reward > 0
    assert len(calls) == 11
    for kernel, signature in calls.items():
        code, _ = cuda.compile_ptx(for_gpu(kernel).py_func, signature, cc=(9, 0))
        assert "%tid.x" in code
