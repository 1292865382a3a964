"""The rules of Rover-Tower, as numba functions that step one env and allocate nothing.

`rovers` is one env's ROVER [L]. Seats 0 to L - 1 are the rovers, and the next L the towers.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from stun_envs.compiling import inlined, kernel

PUSHES = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)], float32)
"""A rover's actions. A tower has as many messages."""

LANDMARKS, SILENCE = 6, -1
ARRIVED = float32(0.1725)
"""The squared distance within which the bonus is paid."""

ROVER = np.dtype(
    [
        *((name, float32) for name in ("x", "y", "vx", "vy", "goal_x", "goal_y")),
        ("tower", np.int32),
        ("heard", np.int32),
    ]
)

_KEPT, _THRUST, _TIME, _BONUS, _ZERO = np.array([0.75, 0.225, 0.1, 10, 0], float32)


@inlined
def _step_env(rovers: NDArray, actions: NDArray, credits: NDArray) -> None:
    count = len(rovers)
    for index in range(count):
        rover, push = rovers[index], PUSHES[actions[index]]
        rover.vx, rover.vy = _KEPT * rover.vx + _THRUST * push[0], _KEPT * rover.vy + _THRUST * push[1]
        rover.x, rover.y = rover.x + _TIME * rover.vx, rover.y + _TIME * rover.vy
        rover.heard = actions[count + rover.tower]
        squared = (rover.x - rover.goal_x) ** 2 + (rover.y - rover.goal_y) ** 2
        reward = (_BONUS if squared < ARRIVED else _ZERO) - squared
        credits[index, 0] = credits[count + rover.tower, 0] = reward / float32(2 * count)


@inlined
def _observe_env(rovers: NDArray, out: NDArray) -> None:
    count = len(rovers)
    for index in range(count):
        rover = rovers[index]
        own, towers, at = out[index], out[count + rover.tower], count + len(PUSHES)
        own[rover.tower] = towers[index] = 1
        if rover.heard != SILENCE:
            own[count + rover.heard] = 1
        own[at], own[at + 1], own[at + 2], own[at + 3] = rover.x, rover.y, rover.vx, rover.vy
        towers[count], towers[count + 1] = rover.x, rover.y
        towers[count + 2], towers[count + 3] = rover.goal_x, rover.goal_y


@kernel
def step_envs(rovers: NDArray, actions: NDArray, credits: NDArray) -> None:
    """Step every env. A seat's credit is its reward over the number of seats."""
    for env in range(len(rovers)):
        _step_env(rovers[env], actions[env], credits[env])


@kernel
def observe_envs(rovers: NDArray, observations: NDArray) -> None:
    """Fill `observations`, which hold zeros."""
    for env in range(len(rovers)):
        _observe_env(rovers[env], observations[env])
