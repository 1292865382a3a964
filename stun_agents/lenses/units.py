"""The lens for SMAC's observations: the few units that matter, in order of why they do.

SMAC lists units by index, so a network must learn one lesson again for every index, on inputs that grow
with the armies. Here "the weakest in range" is always the same input and the same choice, on any map.
The picture is also turned and flipped so that the threat lies east, and "away" is always the same move.
A bundle's weights depend on this exact form: change it only with a new format version.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy import float32, uintp
from numpy.typing import NDArray

from stun_agents.lenses.plain import Lens, Viewer
from stun_envs.batch import UnitRows
from stun_envs.checks import check_count
from stun_envs.compiling import Index, each, inlined, kernel
from stun_envs.devices import CPU, Device
from stun_envs.smac.features import SIGHT, TARGETING
from stun_envs.smac.maps import MAX_UNITS
from stun_envs.smac.records import FIRST_MOVE, FIRST_TARGET, MOVES, NO_OP, STOP

# Targets: the two nearest; of those in range, the two weakest and the one nearest to the middle of the
# allies; then the weakest of each type. A healer's weakest are its patients.
_NEAREST, _WEAKEST, _BY_TYPE = 0, 2, 5
_FRIENDS, _SLOT, _CROWD, _MEMORY = 3, 6, 9, 16
_FRAME = len(MOVES) + 4
_OWN = _FRAME + 4

_ZERO, _HALF, _ONE, _FAR = np.array([0, 0.5, 1, 1e9], float32)
_IN_RANGE = float32(TARGETING / SIGHT + 1e-6)
_NOBODY = np.int64(2**62)
_NONE = (_NOBODY, _NOBODY, _NOBODY)

Three = tuple[Index, Index, Index]

Side = tuple[Index, Index, Index, Index]
"""Where a side's rows begin in an observation, their number, their width, and their type bits."""


@dataclass(frozen=True)
class UnitLens(Lens):
    """Features are the unit, its targets, its nearest friends, both crowds in sum, and a short memory."""

    unit_rows: UnitRows
    least_spread: ClassVar[float] = 0.2

    def __post_init__(self) -> None:
        rows = self.unit_rows
        for count in rows[:5]:
            check_count("each count of an observation's rows", count, 0, MAX_UNITS)
        for bit in rows.healers:
            check_count("a healer's type", bit, 0, rows.type_bits - 1)
        fits = (rows.size, FIRST_TARGET + rows.n_enemies) == (self.observation_size, self.action_count)
        if not fits or rows.n_allies < 1 or (rows.healers and rows.n_allies > rows.n_enemies):
            raise ValueError(
                f"{rows} does not describe {self.observation_size} numbers and {self.action_count} actions"
            )

    @property
    def size(self) -> int:
        return self.pair_shape[0] + _MEMORY

    @property
    def choices(self) -> int:
        return FIRST_TARGET + _BY_TYPE + self.unit_rows.type_bits

    @property
    def pair_shape(self) -> tuple[int, int]:
        # One more kind of action: a target that none of the choices names.
        return _OWN + _SLOT * (self.choices - FIRST_TARGET + _FRIENDS) + 2 * _CROWD + 2, self.choices + 1

    def viewer(self, seats: Sequence[int], device: Device = CPU) -> Viewer:
        return _UnitViewer(self, device)

    def pairs(self, observations: NDArray, actions: NDArray, seats: NDArray) -> tuple[NDArray, NDArray]:
        viewer = _UnitViewer(self, CPU)
        features, _ = viewer.look(observations, None)
        named = np.pad(viewer.actions == actions[:, None], [(0, 0), (0, 1)], constant_values=True)
        return features[:, :-_MEMORY], named.argmax(1)


class _UnitViewer(Viewer):
    def __init__(self, lens: UnitLens, device: Device) -> None:
        self._lens, self._device, rows = lens, device, lens.unit_rows
        healers = sum(1 << bit for bit in rows.healers)
        self._shape = device.xp.array(
            [rows.n_allies, rows.n_enemies, rows.ally_width, rows.enemy_width, rows.type_bits, healers]
        )
        self._past, self._last = np.zeros((0, lens.size), float32), np.zeros(0, np.int64)

    def look(self, observations: NDArray, masks: NDArray | None) -> tuple[NDArray, NDArray]:
        lens, count, xp = self._lens, len(observations), self._device.xp
        if masks is None:
            masks = xp.ones((count, lens.action_count), np.int8)
        if observations.shape[1:] != (lens.observation_size,) or masks.shape != (count, lens.action_count):
            wanted = f"[B, {lens.observation_size}] and [B, {lens.action_count}]"
            raise ValueError(f"observations and masks must be {wanted}, not {observations.shape} and {masks.shape}")
        if len(self._past) != count:
            self._past, self._last = xp.zeros((count, lens.size), float32), xp.zeros(count, np.int64)
        self._features, turned = xp.zeros((2, count, lens.size), float32)
        self.actions = xp.full((count, lens.choices), -1, np.int16)
        seen = (xp.ascontiguousarray(observations, float32), xp.ascontiguousarray(masks, np.int8))
        self._device.run(_look, count, self._shape, *seen, self._past, self._last, self._features, turned, self.actions)
        return turned, self.actions >= 0

    def choose(self, choices: NDArray) -> NDArray:
        actions = self.actions[self._device.xp.arange(len(choices)), choices]
        # A learner that knows no masks may choose what is not allowed, and then stands still.
        actions = np.where(actions >= 0, actions, np.where(self.actions[:, STOP] >= 0, STOP, NO_OP)).astype(np.int64)
        self._past, self._last = self._features, actions
        return actions

    def forget(self, rows: NDArray) -> None:
        if len(self._past):
            self._past[rows], self._last[rows] = 0, NO_OP


@inlined
def _body(seen: NDArray, at: int, width: int, bits: int) -> tuple[float32, int]:
    """Of the row at `at`: the mean of health and any shield, and the type bit or -1."""
    health, bit = seen[uintp(at + 4)], -1
    if width - bits > 5:
        health = _HALF * (health + seen[uintp(at + 5)])
    for place in range(bits):
        bit = place if seen[uintp(at + width - bits + place)] > 0 else bit
    return health, bit


@inlined
def _kind(bit: int, bits: int) -> float32:
    return float32(2 * bit - bits + 1) / float32(max(bits - 1, 1)) if bits else _ZERO


@inlined
def _rank(best: Three, value: float32, row: int) -> Three:
    """Keep the three lowest keys. A key is the bits of a value of at least 0, above its row, which breaks ties."""
    key = (np.int64(float32(abs(value)).view(np.int32)) << 16) | row
    second = max(best[0], key)
    return min(best[0], key), min(best[1], second), min(best[2], max(best[1], second))


@inlined
def _row(key: Index) -> int:
    return -1 if key == _NOBODY else key & (2**16 - 1)


@inlined
def _survey(seen: NDArray, side: Side, out: NDArray) -> Three:
    """Sum up one side: number, middle, health, number in range, pressure from each way. Return its nearest rows."""
    first, count, width, bits = side
    nearest = _NONE
    number = x = y = health = close = north = south = east = west = _ZERO
    for row in range(count):
        at = first + row * width
        if seen[uintp(at + 4)] > 0:
            distance, dx, dy = seen[uintp(at + 1)], seen[uintp(at + 2)], seen[uintp(at + 3)]
            nearest = _rank(nearest, distance, row)
            number, x, y, close = number + _ONE, x + dx, y + dy, close + float32(distance <= _IN_RANGE)
            health += _body(seen, at, width, bits)[0]
            distance = abs(distance)  # A damaged observation must not lead to the root of a negative sum.
            weight = (_ONE - distance) * (_ONE - distance) / (distance + float32(0.05))
            north, south = north + weight * max(dy, _ZERO), south + weight * max(-dy, _ZERO)
            east, west = east + weight * max(dx, _ZERO), west + weight * max(-dx, _ZERO)
    mean, share = _ONE / max(number, _ONE), _ONE / float32(max(count, 1))
    out[0], out[1], out[2], out[3], out[4] = (
        math.sqrt(number * share),
        x * mean,
        y * mean,
        health * share,
        close * share,
    )
    out[5], out[6], out[7], out[8] = math.sqrt(north), math.sqrt(south), math.sqrt(east), math.sqrt(west)
    return _row(nearest[0]), _row(nearest[1]), _row(nearest[2])


@inlined
def _describe(seen: NDArray, side: Side, row: int, slot: int, features: NDArray) -> int:
    """Fill a slot with closeness, dx, dy, health, type, and a 1 that says there is a unit. Return the type bit."""
    first, _, width, bits = side
    at, out = first + row * width, features[_OWN + _SLOT * slot :]
    health, bit = _body(seen, at, width, bits)
    out[0], out[1], out[2] = _ONE - seen[uintp(at + 1)], seen[uintp(at + 2)], seen[uintp(at + 3)]
    out[3], out[4], out[5] = health, _kind(bit, bits), _ONE
    return bit


@inlined
def _exposure(seen: NDArray, enemy: int, friends: Side) -> float32:
    """From -1 to 1: how much nearer the enemy at `enemy` is to this unit than to any other ally."""
    first, count, width, _ = friends
    least = _FAR
    for at in range(first, first + count * width, width):
        dx, dy = seen[uintp(at + 2)] - seen[uintp(enemy + 2)], seen[uintp(at + 3)] - seen[uintp(enemy + 3)]
        least = min(least, dx * dx + dy * dy if seen[uintp(at + 4)] > 0 else _FAR)
    return min(max(float32(6) * (math.sqrt(least) - seen[uintp(enemy + 1)]), -_ONE), _ONE)


@inlined
def _remember(past: NDArray, last: int, out: NDArray) -> None:
    """The last action; when it attacked; its drift; its wounds; the nearest enemy's approach and last place."""
    old, new, near = past[-_MEMORY:], out[-_MEMORY:], out[_OWN : _OWN + _SLOT]
    if last != NO_OP:
        new[min(last, FIRST_TARGET) - 1] = _ONE
    new[6], new[7], keep = old[5], old[6], float32(0.9)
    new[8], new[9] = (
        keep * old[8] + (_ONE - keep) * (new[3] - new[4]),
        keep * old[9] + (_ONE - keep) * (new[1] - new[2]),
    )
    new[10] = min(max(float32(4) * (past[4] + past[5] - out[4] - out[5]), _ZERO), _ONE)
    new[11] = _HALF * (old[11] + old[10])
    new[12] = float32(4) * (near[0] - past[_OWN]) * near[5] * past[_OWN + 5]
    fade = float32(0.97) * (_ONE - near[5])
    new[13], new[14], new[15] = near[1] + fade * old[13], near[2] + fade * old[14], near[5] + fade * old[15]


@inlined
def _weakest(seen: NDArray, side: Side, mask: NDArray, spared: int, skip_after: int, x: float32, y: float32) -> Three:
    """The rows in range that are weakest, next weakest, and nearest to (x, y), leaving out the types in `spared`."""
    first, count, width, bits = side
    weakest = focus = _NONE
    for row in range(count):
        at = first + row * width
        if seen[uintp(at)] > 0 and seen[uintp(at + 1)] <= _IN_RANGE:
            health, bit = _body(seen, at, width, bits)
            if not (spared >> max(bit, 0)) & 1 and mask[uintp(FIRST_TARGET + row + (bit > skip_after))]:
                dx, dy = seen[uintp(at + 2)] - x, seen[uintp(at + 3)] - y
                weakest, focus = _rank(weakest, health, row), _rank(focus, dx * dx + dy * dy, row)
    return _row(weakest[0]), _row(weakest[1]), _row(focus[0])


@inlined
def _offer(seen: NDArray, side: Side, row: int, skip_after: int, slot: int, out: NDArray, actions: NDArray) -> None:
    if row >= 0:
        actions[FIRST_TARGET + slot] = FIRST_TARGET + row + (_describe(seen, side, row, slot, out) > skip_after)


@inlined
def _look_once(shape: NDArray, seen: NDArray, mask: NDArray, out: NDArray, actions: NDArray) -> None:
    n_friends, n_enemies, ally_width, enemy_width, bits = shape[0] - 1, shape[1], shape[2], shape[3], shape[4]
    enemies = (np.int64(len(MOVES)), n_enemies, enemy_width, bits)
    friends = (len(MOVES) + n_enemies * enemy_width, n_friends, ally_width, bits)
    own = len(seen) - ally_width  # As if its row had the four numbers that come before health.
    own_bit, healers = _body(seen, own, ally_width, bits)[1], shape[5]
    heals = (healers >> max(own_bit, 0)) & 1
    actions[STOP] = STOP
    for move in range(len(MOVES)):
        out[move] = seen[move]
        actions[FIRST_MOVE + move] = FIRST_MOVE + move if seen[move] > 0 and mask[FIRST_MOVE + move] else -1
    out[4], out[5] = seen[own + 4], seen[own + 5] if ally_width - bits > 5 else _ZERO
    out[6], out[7] = _kind(own_bit, bits), _ONE

    targets = len(actions) - FIRST_TARGET
    crowds = out[_OWN + _SLOT * (targets + _FRIENDS) :]
    nearest, beside = _survey(seen, enemies, crowds), _survey(seen, friends, crowds[_CROWD:])
    for rank in range(_FRIENDS):
        if beside[rank] >= 0:
            _describe(seen, friends, beside[rank], targets + rank, out)
    for slot in range(_NEAREST, _WEAKEST):
        if nearest[slot] >= 0:
            at = len(MOVES) + nearest[slot] * enemy_width
            _describe(seen, enemies, nearest[slot], slot, out)
            crowds[2 * _CROWD + slot] = _exposure(seen, at, friends)
            if seen[at] > 0 and mask[FIRST_TARGET + nearest[slot]] and not heals:
                actions[FIRST_TARGET + slot] = FIRST_TARGET + nearest[slot]

    # A healer's actions count its own seat, which has no row: that shifts the allies of later types.
    side, spared, skip_after = (friends, healers, own_bit) if heals else (enemies, 0 * healers, bits)
    number = crowds[_CROWD] * crowds[_CROWD] * float32(n_friends)
    x, y = crowds[_CROWD + 1] * number / (number + _ONE), crowds[_CROWD + 2] * number / (number + _ONE)
    picks = _weakest(seen, side, mask, spared, skip_after, x, y)
    for pick in range(len(picks)):
        _offer(seen, side, picks[pick], skip_after, _WEAKEST + pick, out, actions)
    for bit in range(bits):
        row = _weakest(seen, side, mask, spared | ~(1 << bit), skip_after, x, y)[0]
        _offer(seen, side, row, skip_after, _BY_TYPE + bit, out, actions)


@inlined
def _turn_vector(turned: NDArray, at: int, swap: bool, flip_x: float32, flip_y: float32) -> None:
    x, y = flip_x * turned[uintp(at)], flip_y * turned[uintp(at + 1)]
    turned[uintp(at)], turned[uintp(at + 1)] = (y, x) if swap else (x, y)


@inlined
def _turn_ways(turned: NDArray, at: int, swap: bool, flip_x: float32, flip_y: float32) -> None:
    """Four numbers for north, south, east and west."""
    y, x = uintp(at + (flip_y < 0)), uintp(at + 2 + (flip_x < 0))
    y_back, x_back = uintp(at + (flip_y > 0)), uintp(at + 2 + (flip_x > 0))
    ways = (turned[y], turned[y_back], turned[x], turned[x_back])
    for way in range(len(MOVES)):
        turned[uintp(at + way)] = ways[(way + 2 * swap) % 4]


@inlined
def _face_threat(features: NDArray, turned: NDArray, actions: NDArray) -> None:
    """Copy `features`, so turned that the enemies press from between east and north-east. Say how it was turned."""
    slots = len(actions) - FIRST_TARGET + _FRIENDS
    crowds, memory = _OWN + _SLOT * slots, len(features) - _MEMORY
    x, y = features[crowds + 7] - features[crowds + 8], features[crowds + 5] - features[crowds + 6]
    turn = (abs(y) > abs(x), -_ONE if x < 0 else _ONE, -_ONE if y < 0 else _ONE)
    for at in range(uintp(len(features))):
        turned[at] = features[at]
    turned[_FRAME], turned[_FRAME + 3] = _ONE, _ONE
    for slot in range(slots):
        _turn_vector(turned, _OWN + _SLOT * slot + 1, *turn)
    for vector in (_FRAME, _FRAME + 2, crowds + 1, crowds + _CROWD + 1, memory + 8, memory + 13):
        _turn_vector(turned, vector, *turn)
    for ways in (0, crowds + 5, crowds + _CROWD + 5, memory + 1):
        _turn_ways(turned, ways, *turn)
    _turn_ways(actions, FIRST_MOVE, *turn)


@kernel
def _look(
    shape: NDArray,
    observations: NDArray,
    masks: NDArray,
    past: NDArray,
    last: NDArray,
    features: NDArray,
    turned: NDArray,
    actions: NDArray,
) -> None:
    """Fill `features` and `turned`, which hold zeros, and `actions`, which holds -1. The dead keep their zeros."""
    own_health = observations.shape[1] - shape[2] + 4
    for row in each(len(observations)):
        if observations[row, own_health] > 0:
            _look_once(shape, observations[row], masks[row], features[row], actions[row])
            _remember(past[row], last[row], features[row])
            _face_threat(features[row], turned[row], actions[row])
        else:
            actions[row, NO_OP] = NO_OP
