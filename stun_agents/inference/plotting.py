"""Figures of a belief. They need no display, and leave pyplot's state alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

if TYPE_CHECKING:
    from stun_agents.inference.belief import Belief

_CORNERS = np.array([(0, 0), (1, 0), (0.5, 0.75**0.5)])


def plot_belief(belief: "Belief", truth: NDArray | None) -> Figure:
    """The posterior now, and beside it its history if it has one."""
    figure = Figure((10 if belief.history else 4.2, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, width_ratios=(2, 3)) if belief.history else [figure.subplots()]
    on_simplex = len(belief.names) == 3 and np.allclose(belief.candidates.sum(1), 1, atol=1e-3)
    (_draw_simplex if on_simplex else _draw_marginals)(panels[0], belief, truth)
    panels[0].set_title(f"{belief.pairs} pairs, surprise {belief.surprise:.2f}")
    if belief.history:
        truths = None if truth is None else np.tile(truth, (len(belief.history), 1))
        draw_history(panels[1], belief.history, truths)
    return figure


def draw_history(axes: Axes, history: Sequence[tuple[int, "Belief"]], truths: NDArray | None) -> None:
    """Each coordinate's mean and 90% interval over time, and dashed, the truths [len(history), size]."""
    steps, beliefs = zip(*history, strict=True)
    means = np.array([belief.mean for belief in beliefs])
    lows, highs = np.array([belief.interval(0.9) for belief in beliefs]).swapaxes(0, 1)
    for index, name in enumerate(beliefs[0].names):
        colour = f"C{index}"
        axes.plot(steps, means[:, index], color=colour, label=name)
        axes.fill_between(steps, lows[:, index], highs[:, index], color=colour, alpha=0.15, linewidth=0)
        if truths is not None:
            axes.step(steps, truths[:, index], "--", color=colour, linewidth=1.2, where="pre")
    note = "mean and 90% interval" + ("" if truths is None else "; dashed: the truth")
    axes.set(xlabel="env step", ylabel="latent", title=f"Belief ({note})")
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _draw_simplex(axes: Axes, belief: "Belief", truth: NDArray | None) -> None:
    weights = belief.weights
    levels = np.linspace(0, 1.001 * weights.max(), 13).tolist()
    x, y = (belief.candidates @ _CORNERS).T
    axes.tricontourf(x, y, weights, levels=levels, cmap="Blues")
    axes.fill(*_CORNERS.T, fill=False, edgecolor="0.3")
    for name, corner, offset in zip(belief.names, _CORNERS, (-12, -12, 4), strict=True):
        axes.annotate(name, tuple(corner), (0, offset), textcoords="offset points", ha="center")
    axes.plot(*belief.mean @ _CORNERS, "o", color="white", markeredgecolor="black", label="mean")
    if truth is not None:
        axes.plot(*truth @ _CORNERS, "*", color="C3", markersize=12, label="truth")
    axes.legend(loc="upper right", frameon=False)
    axes.set(aspect="equal", ylim=(-0.08, 0.98))
    axes.set_axis_off()


def _draw_marginals(axes: Axes, belief: "Belief", truth: NDArray | None) -> None:
    edges = np.linspace(belief.candidates.min(), belief.candidates.max(), 21)
    for index in range(len(belief.names)):
        mass = np.histogram(belief.candidates[:, index], edges, weights=belief.weights)[0]
        base = -index
        axes.stairs(base + 0.85 * mass / mass.max(), edges, baseline=base, fill=True, color=f"C{index}", alpha=0.6)
        if truth is not None:
            axes.vlines(truth[index], base, base + 0.85, "black", "dashed")
    axes.set_yticks(0.4 - np.arange(len(belief.names)), belief.names)
    axes.set_xlabel("latent" + ("" if truth is None else " (dashed: the truth)"))
    axes.spines[["top", "right"]].set_visible(False)
