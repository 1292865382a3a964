"""Pictures of the field with the belief beside it, and their animation."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from stun_agents import storage
from stun_agents.inference.belief import Belief

_PANEL, _BAR, _LEFT = 300, 260, 16
_COLOURS = ((31, 119, 180), (255, 127, 14), (44, 160, 44), (214, 39, 40), (148, 103, 189), (140, 86, 75))
_INK, _FAINT = (40, 40, 40), (236, 236, 236)


def compose_frame(field: NDArray, title: str, status: str, belief: Belief, latent: NDArray | None) -> Image.Image:
    """A bar for each coordinate of the belief's mean, with its interval and any known truth."""
    height, width = max(field.shape[0], 170 + 56 * len(belief.names)), field.shape[1]
    frame = Image.new("RGB", (width + _PANEL, height), "white")
    frame.paste(Image.fromarray(field))
    pen, left = ImageDraw.Draw(frame), width + _LEFT
    pen.text((left, 12), title, _INK, _font(18))
    pen.text((left, 40), status, _INK, _font(15))
    shown = np.array([belief.mean, *belief.interval(0.9), belief.mean if latent is None else latent])
    least, most = min(belief.candidates.min(), 0), max(belief.candidates.max(), 1)
    places = left + _BAR * (shown - least) / (most - least)
    pitch = min(78, (height - 170) // len(belief.names))
    for index, name in enumerate(belief.names):
        top = 108 + index * pitch
        mean, low, high, truth = places[:, index].tolist()
        pen.text((left, top - 24), name, _INK, _font(16))
        pen.rectangle((left, top, left + _BAR, top + 22), _FAINT)
        pen.rectangle((left, top, mean, top + 22), _COLOURS[index % len(_COLOURS)])
        pen.line((low, top + 11, high, top + 11), _INK, 2)
        if latent is not None:
            pen.polygon(((truth, top + 23), (truth - 7, top + 35), (truth + 7, top + 35)), _INK)
    legend = "Bar: what the teammate believes\nLine: its 90% interval\n"
    legend += "Esc ends the game" if latent is None else "Arrow: the truth, hidden from it"
    pen.multiline_text((left, height - 78), legend, _INK, _font(15), spacing=6)
    return frame


def save_gif(path: Path, frames: Sequence[Image.Image], milliseconds: int = 70) -> None:
    """Save a looping GIF. One palette for all frames lets each store only what changed."""
    palette = frames[-1].quantize(96, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with storage.replacing(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
