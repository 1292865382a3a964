"""Walkable ground, and the routes around its walls."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stun_envs.checks import check_choice, check_count
from stun_envs.compiling import kernel
from stun_envs.smac.tables import shipped

SIDE = 32
"""The cells along each edge of a map. Cell (i, j) covers i <= x < i + 1 and j <= y < j + 1."""

WALL, EDGE, OPEN = range(3)
"""An edge cell is walkable and touches a wall, at least by a corner."""

Rectangles = tuple[tuple[int, ...], ...]


class Ground(NamedTuple):
    """A terrain as the simulator reads it. Cell (i, j) has the number i * SIDE + j."""

    cells: NDArray
    """int8 [SIDE + 2, SIDE + 2]: WALL, EDGE or OPEN at [i + 1, j + 1], with a wall all around"""
    routes: NDArray
    """int16 [from, to]: the cell to head for first, or -1 to go straight. Empty if that always works"""


def rectangles(terrain: Any) -> Rectangles:
    """The walkable rectangles of a named terrain, or a user's own once they are checked."""
    if isinstance(terrain, str):
        check_choice("terrain", terrain, shipped("terrains"))
        terrain = shipped("terrains")[terrain]
    listed = isinstance(terrain, Sequence) and 0 < len(terrain) <= SIDE**2
    if not listed or any(not isinstance(each, Sequence) or len(each) != 4 for each in terrain):
        raise ValueError("a terrain is a name, or a list of walkable rectangles [west, south, east, north]")
    for each in terrain:
        for place, edge in enumerate(("west", "south", "east", "north")):
            check_count(f"the {edge} edge of {list(each)}", each[place], each[place - 2] if place > 1 else 0, SIDE - 1)
    return tuple(map(tuple, terrain))


def walkable_cells(terrain: Rectangles) -> NDArray:
    """bool [SIDE, SIDE], by x and then y."""
    walkable = np.zeros((SIDE, SIDE), bool)
    for west, south, east, north in terrain:
        walkable[west : east + 1, south : north + 1] = True
    return walkable


@lru_cache(8)
def survey(terrain: Rectangles) -> Ground:
    """Find the walls, and the shortest routes, which bend only beside a wall's corner."""
    walkable = walkable_cells(terrain)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(walkable, 1), (3, 3))
    cells = np.pad(walkable * np.where(around.all((2, 3)), OPEN, EDGE), 1).astype(np.int8)
    at_corner = [~around[..., i, j] & around[..., i, 1] & around[..., 1, j] & walkable for i in (0, 2) for j in (0, 2)]
    bends = np.any(at_corner, 0).ravel().nonzero()[0]
    if not len(bends):
        return Ground(cells, np.zeros((0, 0), np.int16))
    straight = np.empty((SIDE**2, SIDE**2), np.float32)
    _measure_sight_lines(walkable, straight)
    from_bends = straight[bends]
    for index, bend in enumerate(bends):  # Floyd and Warshall, with only bends as stops.
        from_bends = np.minimum(from_bends, from_bends[:, bend, None] + from_bends[index])
    routes = np.full(straight.shape, -1, np.int16)
    for cell in walkable.ravel().nonzero()[0]:
        lengths = np.where(bends == cell, np.inf, straight[cell, bends])[:, None] + from_bends
        hidden = np.isinf(straight[cell]) & np.isfinite(lengths.min(0))
        routes[cell, hidden] = bends[lengths[:, hidden].argmin(0)]
    return Ground(cells, routes)


@kernel
def _measure_sight_lines(walkable: NDArray, lengths: NDArray) -> None:
    """The distance between each two cells' centres, or infinity if the line touches a wall."""
    for a in range(SIDE**2):
        for b in range(a + 1):
            x, y, dx, dy = a // SIDE + 0.5, a % SIDE + 0.5, b // SIDE - a // SIDE, b % SIDE - a % SIDE
            length, samples = math.hypot(dx, dy), 4 * max(abs(dx), abs(dy), 1)
            for sample in range(samples + 1):
                px, py = x + dx * sample / samples, y + dy * sample / samples
                west, east, south, north = int(px - 0.2), int(px + 0.2), int(py - 0.2), int(py + 0.2)
                if not (walkable[west, south] & walkable[west, north] & walkable[east, south] & walkable[east, north]):
                    length = math.inf
                    break
            lengths[a, b] = lengths[b, a] = length
