"""Figures 5 and 10: the shipped SMAC teammates' posterior of the aggressive weight, for each true weight."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents import partners
from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.comparison import PAIRS
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.tables import Table
from stun_agents.inference.belief import Belief
from stun_agents.reproduction.panels import grid
from stun_agents.reproduction.sweep import TESTING, Shown, Sweep
from stun_agents.task import Task
from stun_agents.training.surrogates import Surrogate

_BINS = 10
_COMPANIES = ("own policy", "strangers")
"""The paper tests on the teammate's own policy, which flatters; strangers are the fair test."""


def measure(maps: Sequence[str], sweep: Sweep) -> dict[str, Any]:
    """The mean posterior after 300 pairs."""
    trials = {f"{name}, {who}": partial(_read, name, who, sweep.size(16, 2)) for name in maps for who in _COMPANIES}
    return {"panels": sweep.measure("posterior", trials)}


def show(result: dict[str, Any]) -> Shown:
    """A row for each partner, in which a cross marks the truth."""
    figure, panels = grid(list(result["panels"]), 4, 2.5, sharex=True, sharey=True)
    figure.set_figwidth(11)
    for axes, found in zip(panels, result["panels"].values(), strict=True):
        image = axes.imshow(
            found["mass"], "Blues", vmin=0, vmax=0.5, origin="lower", extent=(0, 1, 0, 1), aspect="auto"
        )
        axes.plot(found["weights"], found["weights"], "x", color="C3", markersize=5)
        axes.grid(False)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    figure.supxlabel("aggressive weight, inferred", fontsize=10)
    figure.supylabel("aggressive weight, true", fontsize=10)
    figure.colorbar(image, ax=panels, label="posterior mass", extend="max", aspect=10 * len(panels) ** 0.5)
    rows = [[name, *(f"{found[key]:.2f}" for key in ("error", "coverage"))] for name, found in result["panels"].items()]
    return Shown(figure, [Table("The prior's error is 0.25", ["map, partners", "latent error", "coverage"], rows)])


def _read(name: str, who: str, games: int) -> dict[str, Any]:
    task, bundle = Task(f"smac/{name}", {}), Bundle.shipped(f"smac/{name}")
    company = partners.strangers(f"smac/{name}")
    if who == _COMPANIES[0]:
        weights = (np.arange(_BINS) + 0.5) / _BINS
        company = [Surrogate(bundle.policy, task.lens, None, 0).pursuing(np.array([1 - w, w])) for w in weights]
    arena = Arena(task, company, later_half(task.layout.agents), games)

    def read(belief: Belief) -> NDArray:
        bins = np.eye(_BINS)[(belief.candidates[:, 1] * _BINS).astype(int).clip(max=_BINS - 1)]
        return np.hstack([belief.mean, *belief.interval(0.9), belief.weights @ bins])

    mean, low, high, mass = np.split(arena.match(bundle, TESTING).after_pairs([PAIRS], read)[PAIRS], [2, 4, 6], 1)
    figures = {"error": arena.errors(mean).mean(), "coverage": arena.covered(low, high).mean()}
    return figures | {"weights": arena.latents[:, 1], "mass": arena.table(mass).mean(1)}
