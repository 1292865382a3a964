"""Counter-based random numbers: a draw depends on the seed, the env, the episode and nothing else."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from stun_envs.checks import check_seed
from stun_envs.compiling import each, inlined, kernel
from stun_envs.devices import CPU, Device


class Purpose(IntEnum):
    """What a stream is for. Each has its own, so that fixing the latent does not move the start."""

    START = 0
    LATENT = 1
    STEP = 2


class Streams:
    """One stream for every purpose, env and episode."""

    def __init__(self, seed: int | None, device: Device = CPU) -> None:
        check_seed(seed)
        self._device = device
        self._roots = device.put(np.random.SeedSequence(seed).generate_state(len(Purpose), np.uint64))

    def uniforms(self, purpose: Purpose, envs: NDArray, episodes: NDArray, size: int) -> NDArray:
        """The first `size` draws in (0, 1) of each env's episode, as float64 [len(envs), size]."""
        draws = self._device.xp.empty((len(envs), size))
        self._device.run(_fill, len(envs), self._roots, int(purpose), envs, episodes, draws)
        return draws


@inlined
def _split(key: np.uint64, counter: int) -> np.uint64:
    """Output number `counter` of SplitMix64 started at `key` (Steele, Lea and Flood, 2014)."""
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def _fill(roots: NDArray, purpose: int, envs: NDArray, episodes: NDArray, draws: NDArray) -> None:
    for row in each(len(envs)):
        key = _split(_split(roots[purpose], envs[row]), episodes[row])
        for column in range(draws.shape[1]):
            draws[row, column] = ((_split(key, column) >> np.uint64(12)) + 0.5) / 2.0**52
