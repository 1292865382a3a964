"""SMAC's observations, masks and state, from the units of the simulator."""

import math

import numpy as np
from numpy import float32, uintp
from numpy.typing import NDArray

from stun_envs.batch import UnitRows, View
from stun_envs.compiling import Record, each, inlined, kernel
from stun_envs.devices import Device
from stun_envs.smac.records import FIRST_MOVE, FIRST_TARGET, MAX_ENERGY, MOVES, NO_OP, STOP
from stun_envs.smac.terrain import SIDE, WALL

SIGHT, TARGETING = np.array([9, 6], float32)
"""From centre to centre, for every type of unit."""

OVERVIEW_SIZE = 22

_ZERO, _ONE, _TINY = np.array([0, 1, 1e-6], float32)


def observe(device: Device, units: NDArray, envs: NDArray, stats: NDArray, cells: NDArray, rows: UnitRows) -> View:
    """What the seats of `envs` see."""
    seats, xp = (len(envs), rows.n_allies), device.xp
    view = View(
        xp.empty((*seats, rows.size), float32),
        xp.zeros((*seats, FIRST_TARGET + rows.n_enemies), np.int8),
        xp.empty(seats, bool),
    )
    widths = (rows.ally_shields, rows.enemy_shields, rows.type_bits)
    device.run(_observe_envs, len(envs), units, envs, stats, cells, *widths, *view)
    return view


def states(units: NDArray, stats: NDArray, rows: UnitRows, position_scale: float) -> NDArray:
    """float32 [E, S]: the allies, the enemies, and the last actions."""
    readiness = np.where(
        stats["healing"] > 0, units["energy"] / MAX_ENERGY, units["cooldown"] / stats["cooldown_scale"]
    )
    health, shield = units["health"] / stats["health"], units["shield"] / stats["shield"].clip(_TINY)
    x, y = ((units[axis] - SIDE / 2) / position_scale for axis in "xy")
    bits = [np.broadcast_to(stats["bit"] == bit, units.shape) for bit in range(rows.type_bits)]
    allies, enemies = (
        np.where(health[..., None] > 0, np.stack([*columns, *[shield] * shielded, *bits], 2), 0)
        for columns, shielded in (((health, readiness, x, y), rows.ally_shields), ((health, x, y), rows.enemy_shields))
    )
    last_actions = units["action"][:, : rows.n_allies, None] == np.arange(FIRST_TARGET + rows.n_enemies)
    blocks = (allies[:, : rows.n_allies], enemies[:, rows.n_allies :], last_actions)
    return np.hstack([block.reshape(len(units), -1) for block in blocks], dtype=float32)


@inlined
def _write_body(unit: Record, mine: Record, shielded: int, out: NDArray, at: int) -> None:
    """Health, shield and type bits."""
    out[uintp(at)] = unit.health / mine.health
    if shielded:
        out[uintp(at + 1)] = unit.shield / max(mine.shield, _TINY)
    if mine.bit >= 0:
        out[uintp(at + 1 + shielded + mine.bit)] = _ONE


@inlined
def _write_row(seer: Record, unit: Record, mine: Record, shielded: int, out: NDArray, at: int) -> float32:
    """Write all of a visible unit's row but its first number. Return its squared distance, or infinity if dead."""
    if unit.health <= 0:
        return float32(math.inf)
    dx, dy = unit.x - seer.x, unit.y - seer.y
    squared = dx * dx + dy * dy
    if squared < SIGHT * SIGHT:
        out[uintp(at + 1)], out[uintp(at + 2)], out[uintp(at + 3)] = math.sqrt(squared) / SIGHT, dx / SIGHT, dy / SIGHT
        _write_body(unit, mine, shielded, out, at + 4)
    return squared


@inlined
def _observe_seat(
    units: NDArray, stats: NDArray, cells: NDArray, shape: tuple[int, ...], seat: int, out: NDArray, mask: NDArray
) -> None:
    n_allies, ally_shields, enemy_shields, bits = shape
    seer, heals, n_enemies = units[seat], stats[seat].healing > 0, len(units) - n_allies
    mask[STOP] = 1
    for move in range(len(MOVES)):  # `int` rounds towards zero, as SMAC's probe does.
        probed = cells[int(seer.x + MOVES[move, 0]) + 1, int(seer.y + MOVES[move, 1]) + 1]
        out[move] = mask[FIRST_MOVE + move] = probed != WALL
    enemy_width, ally_width = 5 + enemy_shields + bits, 5 + ally_shields + bits
    at = len(MOVES) + n_enemies * enemy_width
    for ally in range(n_allies):
        if ally != seat:
            squared = _write_row(seer, units[uintp(ally)], stats[uintp(ally)], ally_shields, out, at)
            out[uintp(at)] = squared < SIGHT * SIGHT
            at += ally_width
            if heals:
                mask[FIRST_TARGET + ally] = squared <= TARGETING * TARGETING and stats[ally].healing == 0
    _write_body(seer, stats[seat], ally_shields, out, at)
    for enemy in range(n_enemies):
        index, at, action = uintp(n_allies + enemy), len(MOVES) + enemy * enemy_width, uintp(FIRST_TARGET + enemy)
        squared = _write_row(seer, units[index], stats[index], enemy_shields, out, at)
        if not heals:
            mask[action] = squared <= TARGETING * TARGETING
        # For a healer this says whether it can heal the ally of that index: SMAC's quirk.
        out[uintp(at)] = mask[action] & (squared < SIGHT * SIGHT)


@kernel
def _observe_envs(
    units: NDArray,
    envs: NDArray,
    stats: NDArray,
    cells: NDArray,
    ally_shields: int,
    enemy_shields: int,
    bits: int,
    observations: NDArray,
    masks: NDArray,
    active: NDArray,
) -> None:
    shape = (active.shape[1], ally_shields, enemy_shields, bits)
    for row in each(len(envs)):
        for seat in range(active.shape[1]):
            out = observations[row, seat]
            for at in range(uintp(len(out))):
                out[at] = _ZERO
            active[row, seat] = alive = units[envs[row], seat].health > 0
            masks[row, seat, NO_OP] = not alive
            if alive:
                _observe_seat(units[envs[row]], stats, cells, shape, seat, out, masks[row, seat])


@inlined
def _sum_up_side(units: NDArray, stats: NDArray, out: NDArray) -> None:
    """The shares that live, that have a target, and of the full health; the lowest; cooldown; the centre."""
    alive = aiming = left = lowest = cooldown = x = y = full = _ZERO
    for index in range(len(units)):
        unit, mine = units[index], stats[index]
        full += mine.health + mine.shield
        if unit.health > 0:
            alive, aiming, cooldown = alive + _ONE, aiming + float32(unit.target >= 0), cooldown + unit.cooldown
            left, lowest, x, y = left + unit.health + unit.shield, lowest + unit.lowest, x + unit.x, y + unit.y
    share = _ONE / max(alive, _ONE)
    out[0], out[1], out[2], out[3] = (
        3 * alive / len(units) - 2,
        aiming * share,
        3 * left / full - 2,
        3 * lowest / full - 2,
    )
    out[4], out[5], out[6] = cooldown * share / 8, x * share / 8 - 2, y * share / 8 - 2


@kernel
def overview_envs(units: NDArray, stats: NDArray, out: NDArray) -> None:
    """Fill zeros [E, N, OVERVIEW_SIZE] with both sides in sum, and with what a seat cannot see of itself."""
    n_allies = out.shape[1]
    for env in each(len(units)):
        shared = out[env, 0]
        _sum_up_side(units[env, :n_allies], stats[:n_allies], shared[:7])
        _sum_up_side(units[env, n_allies:], stats[n_allies:], shared[7:14])
        shared[14] = math.hypot(shared[5] - shared[12], shared[6] - shared[13])
        shared[15] = 2 * (shared[2] - shared[9])
        for seat in range(n_allies):
            own, unit = out[env, seat], units[env, seat]
            for column in range(16):
                own[column] = shared[column]
            if unit.health > 0:
                own[16], own[17], own[18] = 1, unit.x / 8 - 2, unit.y / 8 - 2
                own[19], own[20] = unit.cooldown / 8, unit.energy / 50
        for enemy in range(n_allies, units.shape[1]):
            if units[env, enemy].health > 0 and 0 <= units[env, enemy].target < n_allies:
                out[env, units[env, enemy].target, 21] += 0.3
