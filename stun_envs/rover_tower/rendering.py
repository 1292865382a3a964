"""A picture of one game of Rover-Tower. Towers have no place, so each is shown by its last message."""

from collections.abc import Sequence

from numpy.typing import NDArray

from stun_envs.drawing import FOE, INK, PARTNER, TEAMMATE, Canvas, pygame
from stun_envs.rover_tower.simulation import ARRIVED, PUSHES, SILENCE

_SIDE, _REACH = 360, 1.5
_BONUS_ZONE, _FAINT = (222, 235, 220), (190, 190, 190)


def draw_rovers(rovers: NDArray, landmarks: NDArray, is_teammate: Sequence[bool]) -> NDArray:
    """Draw the landmarks, the bonus zone around each goal, and each rover with the way to its goal."""
    canvas = Canvas(_SIDE, 2 * _REACH)

    def point(x: float, y: float) -> tuple[float, float]:
        return canvas.point(float(x) + _REACH, float(y) + _REACH)

    canvas.surface.set_clip(canvas.field)
    for rover in rovers:
        radius = float(ARRIVED) ** 0.5 * canvas.scale
        pygame.draw.aacircle(canvas.surface, _BONUS_ZONE, point(rover["goal_x"], rover["goal_y"]), radius)
    for x, y in landmarks:
        canvas.marker(FOE, point(x, y), 6)
    for rover, ours in zip(rovers, is_teammate, strict=False):
        here = point(rover["x"], rover["y"])
        pygame.draw.aaline(canvas.surface, _FAINT, here, point(rover["goal_x"], rover["goal_y"]))
        if rover["heard"] != SILENCE:
            dx, dy = 0.18 * PUSHES[rover["heard"]]
            pygame.draw.line(canvas.surface, INK, here, point(rover["x"] + dx, rover["y"] + dy), 3)
        canvas.marker(TEAMMATE if ours else PARTNER, here, 8)
    canvas.surface.set_clip(None)
    pygame.draw.rect(canvas.surface, INK, canvas.field, width=1)
    return canvas.finish("landmark")
