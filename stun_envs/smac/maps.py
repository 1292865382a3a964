"""A map: who fights, and where. It comes from a name, a TOML file or a dict."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stun_envs.checks import check_choice, check_count, check_names, check_number, configure
from stun_envs.smac.tables import shipped
from stun_envs.smac.terrain import SIDE, rectangles, walkable_cells
from stun_envs.smac.units import Unit

MAX_UNITS = 200
"""The most units on one side."""

MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Map:
    """The origin is in the south-west, and north is +y."""

    allies: Mapping[str, int]
    """How many of each type. Seats are in alphabetical order of type"""
    enemies: Mapping[str, int]
    """In index order"""
    limit: int = 150
    terrain: Any = "lane"
    ally_spawn: tuple[float, float] = (9, 16)
    enemy_spawn: tuple[float, float] = (23, 16)
    attack_point: tuple[float, float] | None = None
    """Where the enemies attack-move; by default, the allies' spawn"""
    enemy_bits: tuple[str, ...] | None = None
    """The order of the enemies' type bits, where it is not alphabetical"""
    units: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """New types of unit, or changes to known ones"""

    def __post_init__(self) -> None:
        for side in ("allies", "enemies"):
            with _naming(side):
                self._check_side(getattr(self, side))
        if any(self.types[name].healing for name in self.allies) and len(self.roster) > 2 * self.n_enemies:
            raise ValueError("a healer's actions name allies by the enemies' indices; give it no fewer enemies")
        check_count("limit", self.limit, 1, 10**6)
        walkable = walkable_cells(rectangles(self.terrain))
        for name in ("ally_spawn", "enemy_spawn", *(() if self.attack_point is None else ("attack_point",))):
            point = getattr(self, name)
            if not isinstance(point, list | tuple | np.ndarray) or len(point) != 2:
                raise ValueError(f"{name} must be a point [x, y], not {point!r}")
            for axis, value in zip("xy", point, strict=True):
                check_number(f"{name}'s {axis}", value, 0, SIDE - 0.01)
            if not walkable[int(point[0]), int(point[1])]:
                raise ValueError(f"{name} {list(point)} is in a wall; move it onto walkable ground")
        if self.enemy_bits is not None and len(check_names("unit", self.enemy_bits, self.bits)) != len(self.bits):
            raise ValueError(f"enemy_bits must list each of: {', '.join(self.bits)}")

    @cached_property
    def types(self) -> dict[str, Unit]:
        """Every type of unit that this map may use."""
        if not isinstance(self.units, Mapping):
            raise ValueError(f"units must be a table of stats by the unit's name, not {self.units!r}")
        types = {}
        for name in {**shipped("units"), **self.units}:
            with _naming(f"unit {name!r}"):
                if not isinstance(changes := self.units.get(name, {}), Mapping):
                    raise ValueError(f"give a table of stats, not {changes!r}")
                types[name] = configure(Unit, {**shipped("units").get(name, {}), **changes}, "stat")
        return types

    @cached_property
    def roster(self) -> tuple[str, ...]:
        """The type of each unit, allies first."""
        groups = (*sorted(self.allies.items()), *self.enemies.items())
        return tuple(name for name, count in groups for _ in range(count))

    @property
    def n_allies(self) -> int:
        """The number of seats."""
        return sum(self.allies.values())

    @property
    def n_enemies(self) -> int:
        """The number of enemies."""
        return sum(self.enemies.values())

    @property
    def bits(self) -> tuple[str, ...]:
        """The type that each of the allies' type bits stands for. There are none unless a side is mixed."""
        mixed = len(self.allies) > 1 or len(self.enemies) > 1
        return tuple(sorted({*self.allies, *self.enemies})) if mixed else ()

    def _check_side(self, counts: Any) -> None:
        if not isinstance(counts, Mapping) or not counts:
            raise ValueError(f'give a count for each type of unit, such as {{"marine": 5}}, not {counts!r}')
        for name, count in counts.items():
            check_choice("unit", name, self.types)
            check_count(f"the count of {name}", count, 1, MAX_UNITS)
        check_count("their number", sum(counts.values()), 1, MAX_UNITS)
        if all(self.types[name].healing for name in counts):
            raise ValueError("a side of healers alone has already lost; add a unit with a weapon")


def load_map(source: Any) -> Map:
    """A known map by name, or a user's from a dict or from a file whose name ends in .toml."""
    if isinstance(source, Mapping):
        with _naming("the map"):
            return configure(Map, source, "key")
    if isinstance(source, PathLike) or (isinstance(source, str) and source.lower().endswith(".toml")):
        with _naming(str(source)):
            if Path(source).stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"a map's file may hold at most {MAX_FILE_BYTES:,} bytes")
            return configure(Map, tomllib.loads(Path(source).read_text("utf-8-sig")), "key")
    check_choice("map", source, shipped("maps"))
    return Map(**shipped("maps")[source])


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where}: {error}") from None
