"""A picture of one predator-prey field."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stun_envs.drawing import pygame
from stun_envs.predator_prey.config import PredatorPreyConfig

PARTNER, TEAMMATE, PREDATOR = (230, 159, 0), (0, 114, 178), (178, 24, 43)
_PAPER, _FIELD, _DANGER, _INK = (255, 255, 255), (243, 245, 240), (245, 222, 220), (60, 60, 60)
_SIDE, _MARGIN, _LEGEND, _MARKER = 360, 12, 32, 9


def draw_field(config: PredatorPreyConfig, positions: NDArray, is_teammate: Sequence[bool]) -> NDArray:
    """Draw partners as discs, teammates as squares and predators as triangles; uint8 [height, width, 3]."""
    surface = pygame.Surface((_SIDE + 2 * _MARGIN, _SIDE + 2 * _MARGIN + _LEGEND))
    surface.fill(_PAPER)
    field = pygame.Rect(_MARGIN, _MARGIN, _SIDE, _SIDE)
    surface.fill(_FIELD, field)
    scale = _SIDE / config.field_size
    points = [(field.left + x * scale, field.bottom - y * scale) for x, y in positions.tolist()]
    prey, predators = points[: config.n_prey], points[config.n_prey :]

    surface.set_clip(field)
    for point in predators:
        pygame.draw.circle(surface, _DANGER, point, min(config.predation_radius * scale, 2 * _SIDE))
    surface.set_clip(None)
    pygame.draw.rect(surface, _INK, field, width=1)

    colours = [TEAMMATE if ours else PARTNER for ours in is_teammate]
    for group, group_colours in ((prey, colours), (predators, [PREDATOR] * len(predators))):
        for index, (point, colour) in enumerate(zip(group, group_colours, strict=True)):
            small = config.shows_kinds and index % 2
            _draw_marker(surface, colour, point, _MARKER * (0.65 if small else 1))
    _draw_legend(surface, field.bottom + _MARGIN + _LEGEND // 2 - 2)
    return pygame.surfarray.array3d(surface).swapaxes(0, 1).astype(np.uint8, order="C")


def _draw_marker(
    surface: pygame.Surface, colour: tuple[int, int, int], point: tuple[float, float], size: float
) -> None:
    x, y = point
    if colour == PARTNER:
        pygame.draw.aacircle(surface, colour, point, size)
    elif colour == TEAMMATE:
        pygame.draw.rect(surface, colour, (x - size, y - size, 2 * size, 2 * size), border_radius=2)
    else:
        corners = [(x, y - size), (x - size, y + 0.8 * size), (x + size, y + 0.8 * size)]
        pygame.draw.polygon(surface, colour, corners)


def _draw_legend(surface: pygame.Surface, y: int) -> None:
    pygame.font.init()
    font = pygame.font.Font(None, 22)
    entries = (("partner", PARTNER), ("teammate", TEAMMATE), ("predator", PREDATOR))
    for column, (label, colour) in enumerate(entries):
        x = _MARGIN + 24 + column * _SIDE // 3
        _draw_marker(surface, colour, (x, y), 7)
        text = font.render(label, True, _INK)
        surface.blit(text, text.get_rect(midleft=(x + 13, y)))
