"""The rules of transport, as numba functions that step one env and allocate nothing."""

import numpy as np
from numpy.typing import NDArray

from stun_envs.compiling import inlined, kernel

_AT_GOAL, _ON_THE_WAY = np.array([1, -0.1], np.float32)
_STAYS = -1


@inlined
def _step_env(
    roads: tuple[NDArray, NDArray, NDArray],
    goals: NDArray,
    scratch: tuple[NDArray, NDArray],
    nodes: NDArray,
    actions: NDArray,
    draws: NDArray,
    credits: NDArray,
) -> None:
    """Of n agents that try one link, each gets through with probability capacity / n."""
    (firsts, ends, capacities), (tried, crowds) = roads, scratch
    for agent in range(len(nodes)):
        tried[agent] = _STAYS
        for link in range(firsts[nodes[agent]], firsts[nodes[agent] + 1]):
            if ends[link] == actions[agent]:
                tried[agent] = link
                crowds[link] += 1
    for agent in range(len(nodes)):
        if tried[agent] != _STAYS and draws[agent] * crowds[tried[agent]] < capacities[tried[agent]]:
            nodes[agent] = actions[agent]
        credits[agent, 0] = (_AT_GOAL if nodes[agent] == goals[agent] else _ON_THE_WAY) / np.float32(len(nodes))
    for agent in range(len(nodes)):
        crowds[max(tried[agent], 0)] = 0


@kernel
def step_envs(
    roads: tuple[NDArray, NDArray, NDArray],
    goals: NDArray,
    scratch: tuple[NDArray, NDArray],
    nodes: NDArray,
    actions: NDArray,
    draws: NDArray,
    credits: NDArray,
) -> None:
    """Step every env. `scratch` has a place for each agent, and a zero for each link."""
    for env in range(len(nodes)):
        _step_env(roads, goals, scratch, nodes[env], actions[env], draws[env], credits[env])


@kernel
def allow(firsts: NDArray, ends: NDArray, nodes: NDArray, masks: NDArray) -> None:
    """In `masks` [B, V], which hold zeros, allow each of `nodes` [B] and the nodes one link from it."""
    for row in range(len(nodes)):
        masks[row, nodes[row]] = 1
        for link in range(firsts[nodes[row]], firsts[nodes[row] + 1]):
            masks[row, ends[link]] = 1
