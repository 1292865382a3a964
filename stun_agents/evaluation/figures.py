"""The figures of an evaluation. They need no display, and leave pyplot's state alone."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stun_agents.evaluation import statistics
from stun_agents.evaluation.measures import BEST_FIXED, RANDOM, TOLD, Evaluation

_GREYS = {TOLD: "0.15", BEST_FIXED: "0.55", RANDOM: "0.8"}
_NAMED_PARTNERS, _NUMBERED_CELLS, _LONGEST = 100, 1500, 30


def tidy(axes: Axes) -> Axes:
    """Drop the frame, and add a faint grid."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return axes


def plot_intervals(evaluation: Evaluation) -> Figure:
    """Each teammate's figures over all splits. Random play, which would squeeze the others, is left out."""
    names = [name for name in evaluation.returns if name != RANDOM]
    measures = [each for each in ("return", "gap closed", "normalised score") if _defined(evaluation, names[0], each)]
    figure = Figure((9, 1.1 + 0.32 * len(names)), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures), sharey=True, squeeze=False)[0], measures, strict=True):
        for place, name in enumerate(names):
            row, colour = evaluation.get(name, measure), _colour(evaluation, name)
            axes.plot(np.array([row.low, row.high], float), [-place, -place], color=colour, linewidth=2.5)
            axes.plot(np.array(row.value, float), -place, "o", color=colour)
        tidy(axes).set(xlabel=measure, ylim=(0.4 - len(names), 0.6))
        axes.set_yticks(-np.arange(len(names)), _short(names), parse_math=False)
    return figure


def plot_splits(evaluation: Evaluation) -> Figure:
    """The return by how many seats the teammate holds."""
    figure, names = Figure((9, 3.4), layout="constrained"), [name for name in evaluation.returns if name != RANDOM]
    axes = tidy(figure.subplots())
    for name in names:
        returns = [evaluation.get(name, seats=seats).value for seats in evaluation.splits]
        axes.plot(
            evaluation.splits, np.array(returns), "o--" if name in _GREYS else "o-", color=_colour(evaluation, name)
        )
    axes.set(xlabel="seats that the teammate holds", ylabel="return")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(figure, axes, names)
    return figure


def plot_cross_play(evaluation: Evaluation) -> Figure:
    """Mean returns, coloured by how far each is from the worst in its row to the best."""
    kept = [index for index, name in enumerate(evaluation.returns) if name != RANDOM]
    matrix, names = evaluation.cross_play, list(evaluation.returns)
    low, span = matrix[:, kept].min(1, keepdims=True), np.ptp(matrix[:, kept], 1, keepdims=True)
    shades = np.divide(matrix - low, span, out=np.full_like(matrix, 0.5), where=span > 0).clip(0, 1)
    figure = Figure(
        (max(6, 2.5 + 0.7 * len(names)), 1.5 + 0.19 * min(len(matrix), _NAMED_PARTNERS)), layout="constrained"
    )
    axes = figure.subplots()
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1.8, aspect="auto", interpolation="nearest")
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(names)), _short(names), rotation=30, ha="left", parse_math=False)
    named = list(evaluation.partners) if len(matrix) <= _NAMED_PARTNERS else []
    axes.set_yticks(range(len(named)), _short(named), fontsize=8, parse_math=False)
    if named and matrix.size <= _NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(matrix):
            axes.text(column, row, f"{value:#.3g}", ha="center", va="center", fontsize=7.5, in_layout=False)
    return figure


def plot_recovery(evaluation: Evaluation) -> Figure | None:
    """The mean error after a swap of partners, if any teammate has a belief."""
    curves = {name: own.after_swaps for name, own in evaluation.readings.items() if own.after_swaps is not None}
    if not curves:
        return None
    figure = Figure((9, 3), layout="constrained")
    axes = tidy(figure.subplots())
    for name, errors in curves.items():
        axes.plot(1 + np.arange(errors.shape[-1]), errors.mean((0, 1, 2)), color=_colour(evaluation, name))
    axes.axhline(statistics.RECOVERED, color="0.4", linestyle=":")
    axes.set(xlabel="steps after a swap", ylabel="latent error", ylim=(0, None))
    _legend(figure, axes, [*curves, "recovered"])
    return figure


def _defined(evaluation: Evaluation, name: str, measure: str) -> bool:
    return evaluation.get(name, measure).value is not None


def _colour(evaluation: Evaluation, name: str) -> str:
    return _GREYS.get(name, f"C{list(evaluation.returns).index(name)}")


def _short(names: Sequence[str]) -> list[str]:
    plain = ["".join(letter if letter.isprintable() else " " for letter in name) for name in names]
    return [name if len(name) <= _LONGEST else "…" + name[1 - _LONGEST :] for name in plain]


def _legend(figure: Figure, axes: Axes, names: Sequence[str]) -> None:
    legend = figure.legend(
        axes.lines, _short(names), loc="outside right upper", frameon=False, ncols=-(-len(names) // 14)
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
