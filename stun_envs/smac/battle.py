"""The rules of combat, as numba functions that step one env and allocate nothing.

A step is four ticks. Timers are continuous and carry over, so rates of fire do not depend on the tick.
`units` is one env's UNIT [units], and `stats` is STATS [units].
"""

import math

import numpy as np
from numpy import float32, uintp
from numpy.typing import NDArray

from stun_envs.compiling import Index, Record, each, inlined, kernel, outlined
from stun_envs.smac.records import (
    FIRST_MOVE,
    FIRST_TARGET,
    LOOPS_PER_SECOND,
    LOOPS_PER_STEP,
    MAX_ENERGY,
    MOVES,
    NO_OP,
    NOBODY,
    STOP,
)
from stun_envs.smac.terrain import OPEN, SIDE, WALL
from stun_envs.smac.units import HIT_GAP, RANGE_SLACK

_TICKS = 4
_TICK, _STEP = np.array([LOOPS_PER_STEP / _TICKS, LOOPS_PER_STEP], float32)
_ZERO, _HALF, _ONE, _TINY, _FAR = np.array([0, 0.5, 1, 1e-6, 1e9], float32)

# The game's own constants. Times are in loops, and rates are per step.
_SHIELD_DELAY, _CALL_EVERY, _HIT_GAP = np.array([10, 2, HIT_GAP], float32) * LOOPS_PER_SECOND
_SHIELD_RATE, _ENERGY_RATE, _HEALING_COST, _ENERGY_TO_BEGIN = np.array([1, 0.28125, 0.33, 5], float32)
_SCAN, _HEALER_SCAN, _CALL_RADIUS, _LEASH = np.array([5, 6, 4, 21], float32)
_MOVE_AMOUNT, _SLACK, _LEAST_DAMAGE, _MAX_ENERGY = np.array([2, RANGE_SLACK, 0.5, MAX_ENERGY], float32)
_SHORTEST_DELAY, _DELAY_SPAN = np.array([-1, 3], float32)

# Ours: a blocked unit turns further each tick, and turns back once it is free.
_SWERVES = 3
_TURNS = np.array([(math.cos(0.7 * k), math.sin(0.7 * k)) for k in range(-_SWERVES, _SWERVES + 1)], float32)
_NO_KEY = np.int64(2**62)
_OVERSHOOT = float32(0.02)  # Into range, so that rounding cannot leave a unit just outside.


@inlined
def _uniform(seed: NDArray) -> float32:
    """The next draw in [0, 1) of Knuth's 64-bit congruential generator, whose state is `seed[0]`."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float32(np.int32(seed[0] >> np.uint64(40))) * float32(2.0**-24)


@inlined
def _squared(a: Record, b: Record) -> float32:
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)


@inlined
def _can_hit(mine: Record, theirs: Record) -> bool:
    return (mine.damage > 0) & (mine.hits_air | ~theirs.air)


@inlined
def _side(index: int, n_allies: int, count: int, friends: bool) -> tuple[Index, Index]:
    return (uintp(0), uintp(n_allies)) if (index < n_allies) == friends else (uintp(n_allies), uintp(count))


@inlined
def _aim(unit: Record, target: int) -> None:
    """A new target loses the begun attack, and gives its cooldown back."""
    if unit.winding and target != unit.target:
        unit.winding, unit.cooldown = False, _ZERO
    unit.target = target


@inlined
def _nearest_foe(units: NDArray, stats: NDArray, n_allies: int, index: int, reach: float32) -> Index:
    """The nearest foe that it can hit, if its edge is within `reach`."""
    unit, mine = units[uintp(index)], stats[uintp(index)]
    # A key is the bits of the distance above the index. Its minimum needs no branch; that of floats would.
    best = _NO_KEY
    for other in range(*_side(index, n_allies, len(units), False)):
        squared, limit = _squared(unit, units[other]), reach + mine.radius + stats[other].radius
        fits = (squared <= limit * limit) & (units[other].health > 0) & _can_hit(mine, stats[other])
        key = (np.int64(float32(squared).view(np.int32)) << 16) | np.int64(other)
        best = min(best, key | (_NO_KEY * np.int64(~fits)))
    return NOBODY if best == _NO_KEY else best & (2**16 - 1)


@outlined
def _patient(units: NDArray, stats: NDArray, n_allies: int, index: int, by_health: bool) -> int:
    """The hurt friend of lowest health within the scan, and then the nearest; or the nearest anywhere."""
    best = _FAR
    found: Index = NOBODY
    for other in range(*_side(index, n_allies, len(units), True)):
        friend, theirs = units[other], stats[other]
        if other != index and theirs.biological and 0 < friend.health < theirs.health:
            rank = gap = math.sqrt(_squared(units[index], friend)) - stats[index].radius - theirs.radius
            if by_health:
                rank = friend.health / theirs.health + gap * float32(1e-4) if gap <= _HEALER_SCAN else _FAR
            if rank < best:
                best, found = rank, np.intp(other)
    return found


@inlined
def _obey(units: NDArray, stats: NDArray, n_allies: int, index: int, action: int, locks_on: bool) -> None:
    """Turn a seat's action into an order. With `locks_on`, SMAC's heuristic gives the order."""
    unit, heals = units[index], stats[index].healing > 0
    target: Index = NOBODY
    unit.action, unit.walking = action, False
    if locks_on:
        target = np.intp(unit.target)
        if target < 0 or units[target].health <= 0 or (heals and units[target].health >= stats[target].health):
            if heals:
                target = _patient(units, stats, n_allies, index, False)
            else:
                target = _nearest_foe(units, stats, n_allies, index, float32(2 * SIDE))
    elif action >= FIRST_TARGET:
        target = action - FIRST_TARGET + (0 if heals else n_allies)
    elif action >= FIRST_MOVE:
        unit.goal_x = unit.x + _MOVE_AMOUNT * MOVES[action - FIRST_MOVE, 0]
        unit.goal_y = unit.y + _MOVE_AMOUNT * MOVES[action - FIRST_MOVE, 1]
        unit.walking = True
    _aim(unit, target)


@inlined
def _think(units: NDArray, stats: NDArray, n_allies: int, index: int) -> None:
    """Attack-move: keep a target that is in range, else take the nearest, else chase, else march."""
    unit, mine = units[uintp(index)], stats[uintp(index)]
    target: Index = np.intp(unit.target)
    if mine.healing > 0:
        if target < 0 or units[target].health >= stats[target].health or unit.energy < _HEALING_COST:
            target = _patient(units, stats, n_allies, index, True) if unit.energy >= _ENERGY_TO_BEGIN else NOBODY
    elif not unit.winding:
        reach = mine.range + mine.radius + stats[uintp(max(target, 0))].radius
        if target < 0 or _squared(unit, units[uintp(target)]) > reach * reach:
            found = _nearest_foe(units, stats, n_allies, index, max(_SCAN, mine.range))
            unit.chased = _ZERO if found >= 0 else unit.chased + mine.speed * _TICK
            target = found if found >= 0 or unit.chased > _LEASH else target
    unit.target, unit.goal_x, unit.goal_y = target, mine.march_x, mine.march_y
    dx, dy = unit.goal_x - unit.x, unit.goal_y - unit.y
    unit.walking = dx * dx + dy * dy > mine.arrival * mine.arrival


@outlined
def _land(units: NDArray, stats: NDArray, n_allies: int, index: int) -> None:
    """Land one hit. The shield takes it first, with no armour; the victim and its friends turn on the attacker."""
    unit, mine = units[uintp(index)], stats[uintp(index)]
    victim, theirs = units[uintp(unit.victim)], stats[uintp(unit.victim)]
    unit.hits_left, unit.flight = unit.hits_left - 1, unit.flight + _HIT_GAP
    if victim.health <= 0 or (unit.health <= 0 and mine.projectile_speed == 0):
        return
    damage = mine.damage + (mine.bonus if theirs.armoured else _ZERO)
    absorbed = min(damage, victim.shield)
    wound = min(max(damage - absorbed - theirs.armour, _ZERO if absorbed > 0 else _LEAST_DAMAGE), victim.health)
    victim.shield, victim.health, victim.calm = victim.shield - absorbed, victim.health - wound, _ZERO
    unit.dealt += absorbed + wound
    if theirs.automatic:
        calls = victim.hushed <= 0
        first, stop = uintp(unit.victim), uintp(unit.victim + 1)
        if calls:
            victim.hushed, (first, stop) = _CALL_EVERY, _side(index, n_allies, len(units), False)
        for other in range(first, stop):
            friend = units[other]
            if _squared(friend, victim) <= _CALL_RADIUS * _CALL_RADIUS and _can_hit(stats[other], mine):
                friend.target, friend.chased = index if friend.target < 0 else friend.target, _ZERO


@inlined
def _walk(unit: Record, mine: Record, routes: NDArray, x: float32, y: float32, length: float, pace: float32) -> float32:
    """Head for (x, y), around any wall, by at most `length`. Return the loops that it takes."""
    if len(routes) and not mine.air and 0 <= x < SIDE and 0 <= y < SIDE:
        bend = routes[int(unit.x) * SIDE + int(unit.y), int(x) * SIDE + int(y)]
        if bend >= 0:
            x, y = float32(bend // SIDE) + _HALF, float32(bend % SIDE) + _HALF
    dx, dy = x - unit.x, y - unit.y
    speed = min(mine.speed, pace + mine.acceleration * _TICK)
    length = min(length, speed * _TICK)
    scale = length / max(math.sqrt(dx * dx + dy * dy), _TINY)
    cos, sin = _TURNS[uintp(unit.swerve + _SWERVES), 0] * scale, _TURNS[uintp(unit.swerve + _SWERVES), 1] * scale
    unit.step_x, unit.step_y = cos * dx - sin * dy, sin * dx + cos * dy
    unit.x, unit.y = unit.x + unit.step_x, unit.y + unit.step_y
    return length / max(speed, _TINY)


@inlined
def _engage(
    units: NDArray, stats: NDArray, n_allies: int, index: int, routes: NDArray, seed: NDArray, pace: float32
) -> None:
    """Close in on the target, and then heal it or attack it."""
    unit, mine = units[uintp(index)], stats[uintp(index)]
    target, theirs = units[uintp(unit.target)], stats[uintp(unit.target)]
    gap = math.sqrt(_squared(unit, target)) - mine.radius - theirs.radius
    if not unit.winding:
        walked = _ZERO
        if gap > mine.range:
            walked = _walk(unit, mine, routes, target.x, target.y, gap - mine.range + _OVERSHOOT, pace)
            gap = math.sqrt(_squared(unit, target)) - mine.radius - theirs.radius
        if gap > mine.range:
            return
        if mine.healing > 0 and theirs.biological:
            healed = min(mine.healing * (_TICK - walked), theirs.health - target.health, unit.energy / _HEALING_COST)
            target.health, unit.energy = target.health + healed, max(unit.energy - healed * _HEALING_COST, _ZERO)
            unit.victim, unit.fired = unit.target, healed > 0
        begins = max(walked, unit.cooldown)
        if begins >= _TICK or not _can_hit(mine, theirs):
            return
        unit.cooldown = begins + mine.period + _SHORTEST_DELAY + _DELAY_SPAN * _uniform(seed)
        unit.winding, unit.wind_up = True, begins + mine.wind_up
    if unit.wind_up >= _TICK:
        unit.wind_up -= _TICK
    elif gap > mine.range + _SLACK:
        unit.winding, unit.cooldown = False, _ZERO
    else:
        unit.flight = unit.wind_up + (max(gap, _ZERO) / mine.projectile_speed if mine.projectile_speed > 0 else _ZERO)
        unit.winding, unit.fired, unit.victim, unit.hits_left = False, True, unit.target, mine.hits


@inlined
def _act(units: NDArray, stats: NDArray, n_allies: int, index: int, routes: NDArray, seed: NDArray) -> None:
    """One unit's tick. Its projectile flies on after its death."""
    unit, mine = units[uintp(index)], stats[uintp(index)]
    if unit.health > 0:
        pace = (math.sqrt(unit.step_x * unit.step_x + unit.step_y * unit.step_y) / _TICK) if mine.air else mine.speed
        unit.from_x, unit.from_y, unit.step_x, unit.step_y = unit.x, unit.y, _ZERO, _ZERO
        if unit.target >= 0 and units[uintp(unit.target)].health <= 0:
            _aim(unit, NOBODY)
        if mine.automatic:
            _think(units, stats, n_allies, index)
        if unit.target >= 0:
            _engage(units, stats, n_allies, index, routes, seed, pace)
        elif unit.walking:
            dx, dy = unit.goal_x - unit.x, unit.goal_y - unit.y
            _walk(unit, mine, routes, unit.goal_x, unit.goal_y, math.sqrt(dx * dx + dy * dy), pace)
        unit.cooldown = max(unit.cooldown - _TICK, _ZERO)
    if unit.hits_left:
        if unit.flight < _TICK:
            _land(units, stats, n_allies, index)
        unit.flight -= _TICK


@inlined
def _list_neighbours(units: NDArray, stats: NDArray, pairs: NDArray) -> Index:
    """List the pairs that could touch within this step, and return how many they are."""
    count = uintp(0)
    for a in range(uintp(len(units))):
        if units[a].health > 0:
            own = stats[a].radius + stats[a].speed * _STEP
            for b in range(a):
                reach = own + stats[b].radius + stats[b].speed * _STEP
                pairs[count, 0], pairs[count, 1] = a, b
                near = _squared(units[a], units[b]) < reach * reach
                count += uintp(near & (units[b].health > 0) & (stats[a].air == stats[b].air))
    return count


@inlined
def _standing(unit: Record, beside_friend: bool) -> float32:
    """Of two units, the one that has stood longer holds its ground. An idle one makes way for a friend."""
    moves = (unit.step_x != 0) | (unit.step_y != 0)
    return (_ONE + unit.still) * float32(~(moves | (beside_friend & (unit.target < 0))))


@inlined
def _separate(units: NDArray, stats: NDArray, n_allies: int, pairs: NDArray, count: int) -> None:
    """Add up the pushes that would part overlapping units. None is applied yet, so their order does not matter."""
    overlaps = uintp(0)
    for pair in range(count):  # A list first: a branch here would be mispredicted half the time.
        i, j = uintp(pairs[pair, 0]), uintp(pairs[pair, 1])
        a, b, touching = units[i], units[j], stats[i].radius + stats[j].radius
        pairs[overlaps, 2], pairs[overlaps, 3] = i, j
        overlaps += uintp((_squared(a, b) < touching * touching) & (a.health > 0) & (b.health > 0))
    for pair in range(overlaps):
        i, j = uintp(pairs[pair, 2]), uintp(pairs[pair, 3])
        a, b, squared = units[i], units[j], _squared(units[i], units[j])
        dx, dy = (a.x - b.x, a.y - b.y) if squared > _TINY else (float32(1e-3), _ZERO)
        friends = (pairs[pair, 2] < n_allies) == (pairs[pair, 3] < n_allies)
        ours, theirs = _standing(a, friends), _standing(b, friends)
        share = _HALF * float32(np.int32(1 + (theirs > ours) - (theirs < ours)))
        a.blocks += (theirs > ours) & (a.step_x * dx + a.step_y * dy < 0)
        b.blocks += (theirs < ours) & (b.step_x * dx + b.step_y * dy > 0)
        push = (stats[i].radius + stats[j].radius) / math.sqrt(max(squared, _TINY)) - _ONE
        a.push_x, a.push_y = a.push_x + dx * push * share, a.push_y + dy * push * share
        b.push_x, b.push_y = b.push_x - dx * push * (_ONE - share), b.push_y - dy * push * (_ONE - share)


@inlined
def _keep_off_walls(unit: Record, mine: Record, cells: NDArray) -> None:
    low, high = mine.radius, float32(SIDE) - mine.radius
    unit.x, unit.y = min(max(unit.x, low), high), min(max(unit.y, low), high)
    here = cells[uintp(int(unit.x) + 1), uintp(int(unit.y) + 1)]
    if here == OPEN or mine.air:
        return
    if here == WALL:
        unit.x, unit.y = unit.from_x, unit.from_y
    west, south = int(max(unit.x - low, _ZERO)), int(max(unit.y - low, _ZERO))
    for i in range(west, min(int(unit.x + low), SIDE - 1) + 1):
        for j in range(south, min(int(unit.y + low), SIDE - 1) + 1):
            if cells[uintp(i + 1), uintp(j + 1)] == WALL:
                dx = unit.x - min(max(unit.x, float32(i)), float32(i + 1))
                dy = unit.y - min(max(unit.y, float32(j)), float32(j + 1))
                push = max(low / max(math.sqrt(dx * dx + dy * dy), _TINY) - _ONE, _ZERO)
                unit.x, unit.y = unit.x + dx * push, unit.y + dy * push
    # A gap narrower than the unit can push it from one wall into another.
    inside = 0 <= unit.x < SIDE and 0 <= unit.y < SIDE
    if not inside or cells[int(unit.x) + 1, int(unit.y) + 1] == WALL:
        unit.x, unit.y = unit.from_x, unit.from_y


@inlined
def _give_way(unit: Record, mine: Record, cells: NDArray) -> None:
    """Take the pushes. If they undo most of this tick's step, turn further to the side where it already slides."""
    dx, dy = unit.push_x, unit.push_y
    unit.x, unit.y, unit.push_x, unit.push_y = unit.x + dx, unit.y + dy, _ZERO, _ZERO
    x, y = unit.x, unit.y
    _keep_off_walls(unit, mine, cells)
    # Pushes from the two sides of a gap cancel, so they alone would let it through a gap of any width.
    wedged, unit.blocks = unit.blocks + ((unit.x != x) | (unit.y != y)) > 1, 0
    if wedged:
        unit.x, unit.y = unit.from_x, unit.from_y
    meant = unit.step_x * unit.step_x + unit.step_y * unit.step_y
    side, unit.still = int(unit.swerve > 0) - int(unit.swerve < 0), (unit.still + _TICK) * float32(meant <= 0)
    if wedged | (dx * unit.step_x + dy * unit.step_y < -_HALF * meant):
        side = side if side else (1 if unit.step_x * dy > unit.step_y * dx else -1)
        unit.swerve = unit.swerve + side if abs(unit.swerve) < _SWERVES else -side
    else:
        unit.swerve -= side


@inlined
def _recover(unit: Record, mine: Record) -> None:
    unit.dealt, unit.fired, unit.hushed = _ZERO, False, max(unit.hushed - _STEP, _ZERO)
    if unit.health > 0:
        unit.health = min(unit.health + mine.regeneration * _STEP, mine.health)
        unit.shield = min(unit.shield + (_SHIELD_RATE if unit.calm >= _SHIELD_DELAY else _ZERO), mine.shield)
        unit.energy = min(unit.energy + (_ENERGY_RATE if mine.healing > 0 else _ZERO), _MAX_ENERGY)
        unit.calm += _STEP


@inlined
def _step_env(
    units: NDArray,
    stats: NDArray,
    cells: NDArray,
    routes: NDArray,
    seed: NDArray,
    pairs: NDArray,
    actions: NDArray,
    masks: NDArray,
    locks_on: bool,
) -> None:
    n_allies, count = len(actions), len(units)
    for index in range(uintp(count)):
        _recover(units[index], stats[index])
    for seat in range(n_allies):
        if units[seat].health <= 0:
            units[seat].action = NO_OP
        elif not stats[seat].automatic:
            _obey(units, stats, n_allies, seat, actions[seat] if masks[seat, actions[seat]] else STOP, locks_on)
    neighbours = _list_neighbours(units, stats, pairs)
    for _ in range(_TICKS):
        allies_first = _uniform(seed) < _HALF  # So that neither side always shoots first.
        for turn in range(count):
            _act(units, stats, n_allies, turn if allies_first else count - 1 - turn, routes, seed)
        _separate(units, stats, n_allies, pairs, neighbours)
        for index in range(uintp(count)):
            if units[index].health > 0:
                _give_way(units[index], stats[index], cells)


@kernel
def step_envs(
    units: NDArray,
    stats: NDArray,
    cells: NDArray,
    routes: NDArray,
    seeds: NDArray,
    pairs: NDArray,
    actions: NDArray,
    masks: NDArray,
    locks_on: bool,
) -> None:
    """Step every env. `pairs` is scratch space, shared or for each env: a row for each pair of units, and one more."""
    for env in each(len(units)):
        scratch = pairs[min(env, len(pairs) - 1)]
        _step_env(units[env], stats, cells, routes, seeds[env], scratch, actions[env], masks[env], locks_on)
