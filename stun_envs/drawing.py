"""pygame without its greeting, and the window that shows frames to a person."""

import contextlib
import io

from numpy.typing import NDArray

with contextlib.redirect_stdout(io.StringIO()):  # The greeting would corrupt `--json` output.
    import pygame

__all__ = ["Window", "pygame"]


class Window:
    """Shows frames at a steady rate, until it is closed by the program or by the person."""

    def __init__(self, title: str, fps: int) -> None:
        pygame.display.init()
        pygame.display.set_caption(title)
        self._fps = fps
        self._clock = pygame.time.Clock()

    def show(self, frame: NDArray) -> None:
        """Show a uint8 [height, width, 3] frame."""
        if not pygame.display.get_init():
            return
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._fps)
        if pygame.event.get(pygame.QUIT):
            self.close()

    def close(self) -> None:
        """Close the window."""
        pygame.display.quit()
