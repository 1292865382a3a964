"""pygame without its greeting, the canvas that every game draws on, and the window that shows it to a person."""

import contextlib
import io

import numpy as np
from numpy.typing import NDArray

with contextlib.redirect_stdout(io.StringIO()):  # The greeting would corrupt `--json` output.
    import pygame

__all__ = ["FOE", "INK", "PARTNER", "TEAMMATE", "Canvas", "Window", "pygame"]

Colour = tuple[int, int, int]
PARTNER, TEAMMATE, FOE, INK = (230, 159, 0), (0, 114, 178), (178, 24, 43), (60, 60, 60)
_PAPER, _FIELD = (255, 255, 255), (243, 245, 240)
_MARGIN, _LEGEND = 12, 32


class Canvas:
    """A square field of `pixels` that shows `size` field units, with north up, above a legend."""

    def __init__(self, pixels: int, size: float) -> None:
        self.surface = pygame.Surface((pixels + 2 * _MARGIN, pixels + 2 * _MARGIN + _LEGEND))
        self.field, self.scale = pygame.Rect(_MARGIN, _MARGIN, pixels, pixels), pixels / size
        self.surface.fill(_PAPER)
        self.surface.fill(_FIELD, self.field)

    def point(self, x: float, y: float) -> tuple[float, float]:
        """The pixel of a place on the field."""
        return self.field.left + x * self.scale, self.field.bottom - y * self.scale

    def marker(self, colour: Colour, point: tuple[float, float], size: float) -> None:
        """Partners are discs, teammates squares and foes triangles, so that colour is not needed."""
        x, y = point
        if colour == PARTNER:
            pygame.draw.aacircle(self.surface, colour, point, size)
        elif colour == TEAMMATE:
            pygame.draw.rect(self.surface, colour, (x - size, y - size, 2 * size, 2 * size), border_radius=2)
        else:
            corners = [(x, y - size), (x - size, y + 0.8 * size), (x + size, y + 0.8 * size)]
            pygame.draw.polygon(self.surface, colour, corners)

    def finish(self, foe: str) -> NDArray:
        """Add the legend, and return the picture as uint8 [height, width, 3]."""
        pygame.font.init()
        font, y = pygame.font.Font(None, 22), self.field.bottom + _MARGIN + _LEGEND // 2 - 2
        for column, (label, colour) in enumerate((("partner", PARTNER), ("teammate", TEAMMATE), (foe, FOE))):
            x = _MARGIN + 24 + column * self.field.width // 3
            self.marker(colour, (x, y), 7)
            text = font.render(label, True, INK)
            self.surface.blit(text, text.get_rect(midleft=(x + 13, y)))
        return pygame.surfarray.array3d(self.surface).swapaxes(0, 1).astype(np.uint8, order="C")


class Window:
    """Shows frames at a steady rate, until it is closed by the program or by the person."""

    def __init__(self, title: str, fps: int) -> None:
        pygame.display.init()
        pygame.display.set_caption(title)
        self._fps = fps
        self._clock = pygame.time.Clock()

    def show(self, frame: NDArray) -> None:
        """Show a uint8 [height, width, 3] frame."""
        if not self.is_open:
            return
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._fps)
        if pygame.event.get(pygame.QUIT):
            self.close()

    @property
    def is_open(self) -> bool:
        """False once either has closed it."""
        return pygame.display.get_init()

    def close(self) -> None:
        """Close the window."""
        pygame.display.quit()
