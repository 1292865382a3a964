"""How an episode starts: from the map's formations, or from a scene."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stun_envs.checks import check_choice, check_count, check_number
from stun_envs.compiling import each, kernel
from stun_envs.smac.maps import Map
from stun_envs.smac.records import FIRST_TARGET, JITTER, MAX_ENERGY, NOBODY, START_ENERGY, UNIT
from stun_envs.smac.terrain import SIDE, WALL

_SHIFT = 0.5
"""How far a whole side spawns from its point, along each axis."""

_UNIT_KEYS = ("type", "x", "y", "health", "health_max", "shield", "shield_max", "weapon_cooldown", "energy")


class Scene(NamedTuple):
    """The units to start from, and the steps that are already taken."""

    units: NDArray
    step: int


def fresh_units(stats: NDArray) -> NDArray:
    """UNIT [units]: unhurt, with no orders, and at their places in the formations."""
    units = np.zeros(len(stats), UNIT)
    units["x"], units["y"] = stats["spawn_x"], stats["spawn_y"]
    units["health"], units["shield"] = stats["health"], stats["shield"]
    units["before"] = units["lowest"] = stats["health"] + stats["shield"]
    units["energy"] = START_ENERGY * (stats["healing"] > 0)
    units["target"] = units["action"] = NOBODY
    return units


def draws_needed(stats: NDArray) -> int:
    """The uniform draws that `spawn_envs` takes for one env."""
    return 4 + 2 * len(stats)


@kernel
def spawn_envs(
    units: NDArray, envs: NDArray, fresh: NDArray, stats: NDArray, cells: NDArray, n_allies: int, draws: NDArray
) -> None:
    """Place the units of `envs`, and sort the allies of each type by x and then y, as SMAC does."""
    for row in each(len(envs)):
        placed, drawn = units[envs[row]], draws[row]
        for index in range(len(fresh)):
            side = 2 * (index >= n_allies)
            x = fresh[index].x + _SHIFT * (2 * drawn[side] - 1) + JITTER * (2 * drawn[4 + 2 * index] - 1)
            y = fresh[index].y + _SHIFT * (2 * drawn[side + 1] - 1) + JITTER * (2 * drawn[5 + 2 * index] - 1)
            x, y = np.float32(x), np.float32(y)
            if min(x, y) < 0 or cells[int(x) + 1, int(y) + 1] == WALL:
                x, y = fresh[index].x, fresh[index].y
            placed[index], at = fresh[index], index
            while at > stats[index].first_of_type and (placed[at - 1].x, placed[at - 1].y) > (x, y):
                placed[at].x, placed[at].y = placed[at - 1].x, placed[at - 1].y
                at -= 1
            placed[at].x, placed[at].y = x, y


def read_scene(scene: Any, battlefield: Map, stats: NDArray, cells: NDArray) -> Scene:
    """Check a scene. Its units are taken as given: they are not sorted, or moved apart."""
    if not isinstance(scene, Mapping):
        raise ValueError('a scene is {"allies": [{"x": ..., "y": ...}, ...], "enemies": [...]}')
    for key in scene:
        check_choice("key of a scene", key, ("allies", "enemies", "step", "last_actions", "previous"))
    check_count("the scene's step", step := scene.get("step", 0), 0, 10**9)
    units, n_allies = fresh_units(stats), battlefield.n_allies
    sides = {"allies": range(n_allies), "enemies": range(n_allies, len(units))}
    for side, indices in sides.items():
        for place, given in enumerate(_listed(side, scene.get(side), len(indices))):
            index = indices[place]
            _read_unit(f"the scene's {side}[{place}]", given, battlefield.roster[index], stats[index], units[index])
            walks = units[index]["health"] > 0 and not stats[index]["air"]
            if walks and cells[int(units[index]["x"]) + 1, int(units[index]["y"]) + 1] == WALL:
                raise ValueError(f'the scene\'s {side}[{place}] is in a wall; move it, or use terrain="flat"')
    units["before"] = units["lowest"] = (units["health"] + units["shield"]) * (units["health"] > 0)
    if scene.get("last_actions") is not None:
        for seat, action in enumerate(_listed("last_actions", scene["last_actions"], n_allies)):
            check_count(f"the scene's last_actions[{seat}]", action, 0, FIRST_TARGET + battlefield.n_enemies - 1)
            units["action"][seat] = action
    if (previous := scene.get("previous")) is not None:
        for side, indices in sides.items():
            try:
                health, shield = np.array([previous[side]["health"], previous[side]["shield"]], np.float32)
                units["before"][indices] = np.asarray_chkfinite((health + shield) * (health > 0)).reshape(len(indices))
            except KeyError, TypeError, ValueError:
                wanted = f'"health" and "shield", each with {len(indices)} numbers'
                raise ValueError(f"the scene's previous {side} must hold {wanted}") from None
    return Scene(units, step)


def _listed(key: str, values: Any, count: int) -> Any:
    if not isinstance(values, Sequence | np.ndarray) or len(values) != count:
        raise ValueError(f"the scene's {key} must be a list of {count}, in index order")
    return values


def _read_unit(where: str, given: Any, type_name: str, stats: Any, unit: Any) -> None:
    if not isinstance(given, Mapping) or not {"x", "y"} <= set(given):
        raise ValueError(f'{where} must be a dict with "x" and "y", not {given!r}')
    for key in given:
        check_choice(f"key of {where}", key, _UNIT_KEYS)
    for key, value in (("type", type_name), ("health_max", stats["health"]), ("shield_max", stats["shield"])):
        if given.get(key, value) != value:
            raise ValueError(f"{where} has the {key} {given[key]!r}, but on this map it is {value}")
    edge = float(np.nextafter(np.float32(SIDE), np.float32(0)))
    for key, name, most in (
        *((axis, axis, edge) for axis in "xy"),
        *((name, name, stats[name]) for name in ("health", "shield")),
        ("weapon_cooldown", "cooldown", 1e4),
        ("energy", "energy", MAX_ENERGY),
    ):
        if key in given:
            check_number(f"the {key} of {where}", given[key], 0, most)
            unit[name] = given[key]
