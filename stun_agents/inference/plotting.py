"""Figures of a belief. They need no display, and leave pyplot's state alone."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

if TYPE_CHECKING:
    from stun_agents.inference.belief import Belief

_CORNERS = np.array([(0, 0), (1, 0), (0.5, 0.75**0.5)])


def plot_belief(belief: Belief, truth: NDArray | None) -> Figure:
    """The posterior now, and beside it its history if it has one."""
    has_history = len(belief.history) > 1
    figure = Figure((10 if has_history else 4.2, max(3.8, 0.9 * len(belief.names))), layout="constrained")
    panels: Any = figure.subfigures(1, 2, width_ratios=(2, 3)) if has_history else [figure]
    axes = panels[0].subplots()
    on_simplex = len(belief.names) == 3 and np.allclose(belief.candidates.sum(1), 1, atol=1e-3)
    (_draw_simplex if on_simplex else _draw_marginals)(axes, belief, truth)
    axes.set_title(f"{belief.pairs} pairs, surprise {belief.surprise:.2f}")
    if has_history:
        draw_history(panels[1], belief.history, None if truth is None else np.tile(truth, (len(belief.history), 1)))
    return figure


def plot_agents(histories: Mapping[str, Sequence[tuple[int, Belief]]]) -> Figure:
    """The history of the belief about each agent, in a panel of its own."""
    columns = min(len(histories), max(2, round((len(histories) / 2) ** 0.5)))
    rows, size = -(-len(histories) // columns), len(next(iter(histories.values()))[0][1].names)
    figure = Figure((5.5 * columns, (0.9 + 0.7 * size) * rows), layout="constrained")
    panels: Any = figure.subfigures(rows, columns, squeeze=False)
    for panel, (name, history) in zip(panels.flat, histories.items(), strict=False):
        draw_history(panel, history, None)
        panel.axes[0].set_title(f"{name:.40}: mean and 90% interval", parse_math=False)
    return figure


def draw_history(figure: FigureBase, history: Sequence[tuple[int, Belief]], truths: NDArray | None) -> None:
    """A row for each coordinate: its mean and 90% interval over time, and the truths [len(history), size]."""
    steps, beliefs = zip(*history, strict=True)
    means = np.array([belief.mean for belief in beliefs])
    lows, highs = np.array([belief.interval(0.9) for belief in beliefs]).swapaxes(0, 1)
    rows = figure.subplots(means.shape[1], sharex=True, sharey=True, squeeze=False)[:, 0]
    for index, (axes, name) in enumerate(zip(rows, beliefs[0].names, strict=True)):
        axes.plot(steps, means[:, index], color=f"C{index}")
        axes.fill_between(steps, lows[:, index], highs[:, index], color=f"C{index}", alpha=0.2, linewidth=0)
        if truths is not None:
            axes.step(steps, truths[:, index], "--", color="0.15", linewidth=1.1, where="pre")
        axes.set_ylabel(name, rotation=0, ha="right", va="center", parse_math=False)
        axes.margins(x=0)
        axes.spines[["top", "right"]].set_visible(False)
    rows[0].set_title("Belief: mean and 90% interval" + ("" if truths is None else " (dashed: the truth)"))
    rows[-1].set_xlabel("env step")


def _draw_simplex(axes: Axes, belief: Belief, truth: NDArray | None) -> None:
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


def _draw_marginals(axes: Axes, belief: Belief, truth: NDArray | None) -> None:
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
