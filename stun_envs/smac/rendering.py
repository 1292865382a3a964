"""A picture of one battle."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stun_envs.drawing import FOE, INK, PARTNER, TEAMMATE, Canvas, pygame
from stun_envs.smac.maps import Map
from stun_envs.smac.terrain import SIDE, rectangles

_CELL = 15
_WALL, _WHITE = (150, 148, 142), (255, 255, 255)
_HEALTH, _SHIELD, _EMPTY = (0, 158, 115), (86, 180, 233), (205, 205, 205)


def draw_battle(battlefield: Map, stats: NDArray, units: NDArray, is_teammate: Sequence[bool]) -> NDArray:
    """Draw the terrain, the last step's shots and healing, and each living unit under its health bar."""
    canvas = Canvas(SIDE * _CELL, SIDE)
    surface, ground = canvas.surface, canvas.surface.get_at(canvas.field.center)
    surface.fill(_WALL, canvas.field)
    for west, south, east, north in rectangles(battlefield.terrain):
        size = (_CELL * (east - west + 1), _CELL * (north - south + 1))
        surface.fill(ground, (canvas.point(west, north + 1), size))
    points = [canvas.point(x, y) for x, y in zip(units["x"].tolist(), units["y"].tolist(), strict=True)]
    colours = [*(TEAMMATE if ours else PARTNER for ours in is_teammate), *[FOE] * battlefield.n_enemies]
    for index in units["fired"].nonzero()[0]:
        colour = _HEALTH if stats["healing"][index] else colours[index]
        pygame.draw.aaline(surface, colour, points[index], points[units["victim"][index]])
    living = sorted((units["health"] > 0).nonzero()[0], key=lambda index: stats["air"][index])
    for index in living:
        (x, y), radius = points[index], float(stats["radius"][index]) * _CELL
        canvas.marker(colours[index], (x, y), 0.95 * radius)
        if stats["healing"][index]:
            for width, length in ((radius, 2.0), (2.0, radius)):
                surface.fill(_WHITE, (x - width / 2, y - length / 2 + 1, width, length))
    for index in living:
        (x, y), radius = points[index], float(stats["radius"][index]) * _CELL
        for height, (name, colour) in enumerate((("health", _HEALTH), ("shield", _SHIELD))):
            if stats[name][index]:
                bar = pygame.Rect(x - radius, y - radius - 3 - 3 * height, 2 * radius, 2)
                surface.fill(_EMPTY, bar)
                bar.width = int(np.ceil(bar.width * units[name][index] / stats[name][index]))
                surface.fill(colour, bar)
    pygame.draw.rect(surface, INK, canvas.field, width=1)
    return canvas.finish("enemy")
