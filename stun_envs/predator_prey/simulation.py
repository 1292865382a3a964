"""The rules of predator-prey, as numba functions that step one env and allocate nothing.

`positions` is float32 [E, n_prey + n_predators, 2], prey first. The loops avoid branches that
depend on the data: with so few animals, one mispredicted branch costs more than a distance.
"""

import math
from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from stun_envs.compiling import each, inlined, kernel
from stun_envs.predator_prey.config import COMPONENTS, PredatorPreyConfig

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)], float32)
"""The direction of each action: stay, left, right, down, up."""

NEIGHBOURS = 3
"""How many prey, and how many predators, an observation lists."""

_FIELD, _PREY_SPEED, _PREDATOR_SPEED, _VIEW, _RESOURCE, _PREDATION, _MOVE_COST, _FLAT, _KINDS = range(9)
_COLUMNS = 9
_ZERO, _ONE, _TWO, _TINY = np.array([0, 1, 2, 1e-20], float32)

# A neighbour's key holds its squared distance above its index, so min and max alone sort neighbours.
_INDEX_BITS = 11
_INDEX_MASK = 2**_INDEX_BITS - 1
_NOBODY = 2**62


def pack_rules(config: PredatorPreyConfig) -> NDArray:
    """The options as one array, which numba takes far faster than a named tuple.

    It ends with the column of each of `COMPONENTS` in the output, or -1.
    """
    lengths = (config.field_size, config.prey_speed, config.predator_speed)
    radii = (config.view_radius, config.resource_radius, config.predation_radius)
    columns = [config.components.index(name) if name in config.components else -1 for name in COMPONENTS]
    switches = (config.penalty == "flat", config.shows_kinds)
    return np.array([*lengths, *radii, config.move_cost, *switches, *columns], float32)


@inlined
def _key(squared_distance: float32, index: int) -> Any:
    # The bits of a float that is not negative sort as the float does.
    return (np.int64(float32(squared_distance).view(np.int32)) << _INDEX_BITS) | index


@inlined
def _offset(positions: NDArray, env: int, source: int, target: int) -> tuple[float32, float32]:
    a, b = np.uintp(source), np.uintp(target)  # Unsigned indices skip the test for wrapping around.
    return positions[env, b, 0] - positions[env, a, 0], positions[env, b, 1] - positions[env, a, 1]


@inlined
def _move_prey(rules: NDArray, positions: NDArray, env: int, actions: NDArray) -> None:
    for prey in range(actions.shape[1]):
        for axis in range(2):
            moved = positions[env, prey, axis] + rules[_PREY_SPEED] * MOVES[actions[env, prey], axis]
            positions[env, prey, axis] = min(max(moved, _ZERO), rules[_FIELD])


@inlined
def _move_predators(rules: NDArray, positions: NDArray, env: int, chasers: NDArray) -> None:
    """In index order, each predator takes the nearest of the prey with the fewest chasers."""
    n_prey, speed = chasers.shape[1], rules[_PREDATOR_SPEED]
    for prey in range(n_prey):
        chasers[env, prey] = 0
    for predator in range(n_prey, positions.shape[1]):
        best = _NOBODY
        for prey in range(n_prey):
            dx, dy = _offset(positions, env, predator, prey)
            best = min(best, _key(dx * dx + dy * dy, prey) | (np.int64(chasers[env, prey]) << 48))
        target = best & _INDEX_MASK
        chasers[env, target] += 1
        # Predators have the prey's five actions: they close the larger gap, and never overshoot.
        dx, dy = _offset(positions, env, predator, target)
        axis = np.uintp(abs(dy) > abs(dx))
        here = positions[env, predator, axis]
        positions[env, predator, axis] = min(max(positions[env, target, axis], here - speed), here + speed)


@inlined
def _scan(
    rules: NDArray, positions: NDArray, env: int, prey: int, first: int, stop: int, radius: float32
) -> tuple[float32, float32, tuple[int, int, int]]:
    """Look at animals `first` to `stop`: their penalty, the even-numbered ones', and the nearest keys."""
    total = even = _ZERO
    nearest = second = third = _NOBODY
    slope = _ONE / radius
    for other in range(first, stop):
        if other == prey:
            continue
        dx, dy = _offset(positions, env, prey, other)
        squared = dx * dx + dy * dy
        distance = math.sqrt(squared)
        graded = _TWO * max(_ONE - distance * slope, _ZERO)
        penalty = float32(distance < radius) if rules[_FLAT] else graded
        total += penalty
        even += penalty * float32(~(other - first) & 1)
        key = _key(squared, other)
        nearest, key = min(nearest, key), max(nearest, key)
        second, key = min(second, key), max(second, key)
        third = min(third, key)
    return total, even, (nearest, second, third)


@inlined
def _list_neighbour(
    rules: NDArray, positions: NDArray, env: int, prey: int, key: int, first: int, out: NDArray, at: int
) -> int:
    """Write one neighbour into the observation `out` from `at` on; return the next free place."""
    closeness = x = y = kind = _ZERO
    if key != _NOBODY:
        other = key & _INDEX_MASK
        dx, dy = _offset(positions, env, prey, other)
        distance = math.sqrt(dx * dx + dy * dy)
        closeness = max(_ONE - distance / rules[_VIEW], _ZERO)
        scale = closeness / max(distance, _TINY)
        x, y = dx * scale + _ZERO, dy * scale + _ZERO  # Adding 0 hides the sign of what is out of view.
        kind = closeness * float32(1 - 2 * ((other - first) & 1))
    out[np.uintp(at)], out[np.uintp(at + 1)], out[np.uintp(at + 2)] = closeness, x, y
    if rules[_KINDS]:
        out[np.uintp(at + 3)] = kind + _ZERO
        return at + 4
    return at + 3


@inlined
def _sense(
    rules: NDArray, positions: NDArray, env: int, prey: int, n_prey: int, out: NDArray
) -> tuple[float32, float32, float32, float32]:
    """Write a prey's observation; return its crowding, that by adults, its danger, and that from wolves."""
    crowding, by_adults, herd = _scan(rules, positions, env, prey, 0, n_prey, rules[_RESOURCE])
    danger, by_wolves, pack = _scan(rules, positions, env, prey, n_prey, positions.shape[1], rules[_PREDATION])
    for axis in range(2):
        out[axis] = _TWO * positions[env, prey, axis] / rules[_FIELD] - _ONE
    at = 2
    for key in herd:
        at = _list_neighbour(rules, positions, env, prey, key, 0, out, at)
    for key in pack:
        at = _list_neighbour(rules, positions, env, prey, key, n_prey, out, at)
    if rules[_KINDS]:
        out[at] = 1 - 2 * (prey & 1)
    return crowding, by_adults, danger, by_wolves


@inlined
def _charge(column: float32, penalty: float32, causes: float32, components: NDArray, credits: NDArray) -> None:
    if column >= 0:
        components[np.uintp(column)] -= penalty
        credits[np.uintp(column)] = -penalty * causes


@inlined
def _step_env(
    rules: NDArray,
    positions: NDArray,
    chasers: NDArray,
    env: int,
    actions: NDArray,
    observations: NDArray,
    components: NDArray,
    credits: NDArray,
) -> None:
    _move_prey(rules, positions, env, actions)
    _move_predators(rules, positions, env, chasers)
    n_prey = actions.shape[1]
    share = _ONE / float32(n_prey)  # Components are means over the prey.
    team = components[env]
    for prey in range(n_prey):
        crowding, by_adults, danger, by_wolves = _sense(rules, positions, env, prey, n_prey, observations[env, prey])
        young, moved = float32(prey & 1), float32(actions[env, prey] != 0)
        own = credits[env, prey]
        # A prey causes as much crowding as it suffers, so its credit for crowding is double.
        _charge(rules[_COLUMNS], share * crowding, _TWO, team, own)
        _charge(rules[_COLUMNS + 1], share * danger, _ONE, team, own)
        _charge(rules[_COLUMNS + 2], share * moved * rules[_MOVE_COST], _ONE, team, own)
        # A preference counts half the animals, so it is doubled to weigh as much as the others.
        _charge(rules[_COLUMNS + 3], _TWO * share * by_adults * (_ONE - young), _TWO, team, own)
        _charge(rules[_COLUMNS + 4], _TWO * share * danger * young, _ONE, team, own)
        _charge(rules[_COLUMNS + 5], _TWO * share * by_wolves, _ONE, team, own)


@kernel
def step_envs(
    rules: NDArray,
    positions: NDArray,
    chasers: NDArray,
    actions: NDArray,
    observations: NDArray,
    components: NDArray,
    credits: NDArray,
) -> None:
    """Step every env. `components` must hold zeros."""
    for env in each(len(positions)):
        _step_env(rules, positions, chasers, env, actions, observations, components, credits)


@kernel
def observe_envs(rules: NDArray, positions: NDArray, observations: NDArray) -> None:
    """Write the observations of every env, without stepping."""
    n_prey = observations.shape[1]
    for env in each(len(positions)):
        for prey in range(n_prey):
            _sense(rules, positions, env, prey, n_prey, observations[env, prey])
