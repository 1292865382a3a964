"""A picture of one predator-prey field."""

from collections.abc import Sequence

from numpy.typing import NDArray

from stun_envs.drawing import FOE, INK, PARTNER, TEAMMATE, Canvas, pygame
from stun_envs.predator_prey.config import PredatorPreyConfig

_DANGER = (245, 222, 220)
_SIDE, _MARKER = 360, 9


def draw_field(config: PredatorPreyConfig, positions: NDArray, is_teammate: Sequence[bool]) -> NDArray:
    """Draw the animals, and the predation radius around each predator."""
    canvas = Canvas(_SIDE, config.field_size)
    points = [canvas.point(x, y) for x, y in positions.tolist()]
    prey, predators = points[: config.n_prey], points[config.n_prey :]

    canvas.surface.set_clip(canvas.field)
    for point in predators:
        pygame.draw.circle(canvas.surface, _DANGER, point, min(config.predation_radius * canvas.scale, 2 * _SIDE))
    canvas.surface.set_clip(None)
    pygame.draw.rect(canvas.surface, INK, canvas.field, width=1)

    colours = [TEAMMATE if ours else PARTNER for ours in is_teammate]
    for group, group_colours in ((prey, colours), (predators, [FOE] * len(predators))):
        for index, (point, colour) in enumerate(zip(group, group_colours, strict=True)):
            small = config.shows_kinds and index % 2
            canvas.marker(colour, point, _MARKER * (0.65 if small else 1))
    return canvas.finish("predator")
