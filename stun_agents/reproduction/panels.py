"""The grid that the figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stun_agents.evaluation.figures import tidy
from stun_agents.evaluation.statistics import Estimate


def grid(titles: Sequence[str], columns: int = 3, height: float = 2.7, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A panel for each title."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure((1.4 + 3 * columns + (columns == 1), 0.4 + height * rows), layout="constrained")
    panels = [tidy(axes) for axes in figure.subplots(rows, columns, squeeze=False, **shared).flat]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, fontsize=10)
    return figure, panels


def draw_runs(axes: Axes, x: Sequence[float], runs: Any, label: str, colour: str) -> None:
    """The mean of `runs` [runs, len(x)] as a line, and their range as a band."""
    values = np.asarray(runs)
    axes.plot(x, values.mean(0), label=label, color=colour)
    axes.fill_between(x, values.min(0), values.max(0), color=colour, alpha=0.2, linewidth=0)


def with_interval(estimate: Estimate | Sequence[float], digits: int = 2) -> str:
    """A figure and its interval, as text."""
    return "{} ({}, {})".format(*(f"{each:z.{digits}f}" for each in estimate))
