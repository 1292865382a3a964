"""The records that the kernels read: the stats of each place in the roster, and the state of each unit.

Times are game loops, of which a step has 8 and a game second 16. Allies come first, then enemies.
"""

import numpy as np
from numpy.typing import NDArray

from stun_envs.smac.maps import Map
from stun_envs.smac.terrain import SIDE, rectangles, walkable_cells

LOOPS_PER_SECOND, LOOPS_PER_STEP = 16, 8
NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6
MOVES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)], np.float32)
"""North, south, east and west."""

START_ENERGY, MAX_ENERGY = 50, 200
NOBODY = -1

_AS_GIVEN = ("health", "shield", "armour", "radius", "range", "damage", "bonus", "cooldown_scale")
_PER_LOOP = ("speed", "regeneration", "healing", "projectile_speed")
_IN_LOOPS = ("period", "wind_up")

STATS = np.dtype(
    [
        *((name, np.float32) for name in (*_AS_GIVEN, *_PER_LOOP, *_IN_LOOPS, "acceleration")),
        *((name, np.float32) for name in ("spawn_x", "spawn_y", "march_x", "march_y", "arrival")),
        *((name, np.int16) for name in ("hits", "bit", "first_of_type")),
        *((name, np.bool_) for name in ("air", "armoured", "biological", "hits_air", "automatic")),
    ],
    align=True,
)
"""An automatic unit attack-moves until it is within `arrival` of its march point; the others obey seats."""

UNIT = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "health", "shield", "energy", "cooldown")),
        ("wind_up", np.float32),  # Until the begun attack is released.
        ("flight", np.float32),  # Until the next of `hits_left` lands on `victim`.
        ("calm", np.float32),  # Since it was last hurt.
        ("hushed", np.float32),  # Until it may call for help again.
        ("chased", np.float32),  # How far it has followed a target that it cannot scan.
        *((name, np.float32) for name in ("goal_x", "goal_y", "from_x", "from_y")),
        *((name, np.float32) for name in ("step_x", "step_y", "push_x", "push_y")),  # In this tick.
        ("still", np.float32),  # How long it has stood, before this tick.
        ("dealt", np.float32),  # Damage in this step.
        *((name, np.float32) for name in ("before", "lowest")),  # Health plus shield: a step ago, and at its least.
        *((name, np.int16) for name in ("target", "victim", "action", "hits_left", "swerve")),
        ("blocks", np.int16),  # Standing units that it walked into in this tick.
        *((name, np.bool_) for name in ("winding", "walking", "fired")),
    ],
    align=True,
)

JITTER = 0.05
"""How far a unit spawns from its place in the formation, along each axis."""


def pack_stats(battlefield: Map, automatic_allies: bool) -> NDArray:
    """STATS [units]."""
    roster, n_allies = battlefield.roster, battlefield.n_allies
    stats = np.zeros(len(roster), STATS)
    for index, (name, row) in enumerate(zip(roster, stats, strict=True)):
        unit, enemy = battlefield.types[name], index >= n_allies
        for names, scale in ((_AS_GIVEN, 1), (_PER_LOOP, 1 / LOOPS_PER_SECOND), (_IN_LOOPS, LOOPS_PER_SECOND)):
            for stat in names:
                row[stat] = getattr(unit, stat) * scale
        for attribute in ("air", "armoured", "biological"):
            row[attribute] = attribute in unit.attributes
        bits = (enemy and battlefield.enemy_bits) or battlefield.bits
        row["acceleration"] = unit.acceleration / LOOPS_PER_SECOND**2
        row["hits"], row["hits_air"] = unit.hits, unit.hits_air
        row["bit"] = bits.index(name) if bits else NOBODY
        row["first_of_type"] = index if enemy else roster.index(name)  # Only allies are sorted within a type.
        row["automatic"] = enemy or automatic_allies
    walkable = walkable_cells(rectangles(battlefield.terrain))
    ally_spawn, enemy_spawn = np.array([battlefield.ally_spawn, battlefield.enemy_spawn], float)
    attack_point = ally_spawn if battlefield.attack_point is None else battlefield.attack_point
    for indices, name, spawn, march, facing in (
        (slice(n_allies), "ally_spawn", ally_spawn, enemy_spawn, 1),
        (slice(n_allies, None), "enemy_spawn", enemy_spawn, attack_point, -1),
    ):
        side, by_type = stats[indices], np.argsort(roster[indices], stable=True)
        side["march_x"], side["march_y"] = march
        side["arrival"] = np.sqrt(len(side)) * side["radius"].max()
        for flying in (True, False):
            layer = by_type[side["air"][by_type] == flying]
            places = _formation(side["radius"][layer], spawn, facing, walkable)
            if len(places) < len(layer):
                raise ValueError(f"only {len(places)} of {len(layer)} units fit around {name}; use fewer units")
            side["spawn_x"][layer], side["spawn_y"][layer] = places.T
    return stats


def _formation(radii: NDArray, spawn: NDArray, facing: int, walkable: NDArray) -> NDArray:
    """The places of a square grid that are nearest to `spawn` and clear of walls. `facing` -1 mirrors it."""
    radius = radii.max(initial=0.25)
    steps = np.arange(-20, 21) + 0.5 * (np.ceil(np.sqrt(len(radii))) % 2 == 0)
    offsets = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    offsets = offsets[np.lexsort((np.hypot(*offsets.T), np.abs(offsets).max(1)))]
    places = spawn + facing * offsets * 2 * (radius + JITTER)
    corners = np.floor(places[:, None] + radius * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]))
    cells = corners.clip(-1, SIDE).astype(int) + 1
    return places[np.pad(walkable, 1)[cells[..., 0], cells[..., 1]].all(1)][: len(radii)]
