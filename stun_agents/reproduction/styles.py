"""Figures 3a, 6 and 7: how the shipped predator-prey teammate plays as the latent goes from safe to greedy."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.tables import Table
from stun_agents.partners.crowd import Crowd
from stun_agents.reproduction.panels import grid
from stun_agents.reproduction.sweep import TESTING, Shown, Sweep, size_name
from stun_agents.task import Task
from stun_agents.training.surrogates import Surrogate

_GOALS = {"greedy": (0.9, 0.05, 0.05), "balanced": (0.45, 0.5, 0.05), "safe": (0.05, 0.9, 0.05)}
_EPISODES, _SETTLED, _TRAIL, _GAMES = 4, 40, 25, 256
_GROUPS = 5


def trade_offs(sizes: Sequence[tuple[int, int]], sweep: Sweep) -> dict[str, Any]:
    """Figures 3a and 7: the components that the teammate's own seats cause, beside each stranger."""
    tasks, strangers = {size_name(size): sweep.prey(size) for size in sizes}, sweep.strangers()
    arenas = {name: Arena(task, strangers, later_half(task.layout.agents), 4) for name, task in tasks.items()}
    return {"panels": sweep.measure("trade-off", {name: partial(_credits, each) for name, each in arenas.items()})}


def show_trade_offs(result: dict[str, Any]) -> Shown:
    """A dot for each stranger, and a line through the means of five equal groups."""
    figure, panels = grid(list(result["panels"]), height=3)
    rows = []
    for axes, (name, found) in zip(panels, result["panels"].items(), strict=True):
        shares, credits = np.array(found["greedy shares"]), np.array(found["credits"])
        dots = axes.scatter(credits[:, 0], credits[:, 1], c=shares, cmap="viridis", vmin=0, vmax=1, s=16)
        means = np.array([credits[group].mean(0) for group in np.array_split(shares.argsort(), _GROUPS)])
        axes.plot(*means.T, "o-", color="0.15", markersize=4)
        axes.set(xlabel="greedy, per episode", ylabel="safety, per episode")
        ranks = (f"{stats.spearmanr(shares, each).statistic:.2f}" for each in credits.T)
        rows.append([name, *(f"{first:.1f} to {last:.1f}" for first, last in means[[0, -1]].T), *ranks])
    figure.colorbar(
        dots, ax=panels, label="partner's greedy / (greedy + safety)", shrink=0.9 if len(panels) < 4 else 0.6
    )
    header = ["team", "greedy", "safety", "rank correlation, greedy", "rank correlation, safety"]
    return Shown(figure, [Table("From the safest fifth of partners to the greediest", header, rows)])


def pictures(sweep: Sweep) -> dict[str, Any]:
    """Figure 6: the teammate in every seat, told each goal."""
    task = sweep.prey((5, 2))
    return {"goals": sweep.measure("style", {name: partial(_roam, task, goal) for name, goal in _GOALS.items()})}


def show_pictures(result: dict[str, Any]) -> Shown:
    """The last steps of the first game."""
    figure, panels = grid(list(result["goals"]), height=3.2)
    for axes, found in zip(panels, result["goals"].values(), strict=True):
        for kind, colour, marker in (("prey", "C0", "o"), ("predators", "C3", "X")):
            trails = np.array(found[kind])
            axes.plot(trails[..., 0], trails[..., 1], color=colour, alpha=0.45)
            axes.plot(*trails[-1].T, marker, color=colour, markersize=9, label=kind, clip_on=False)
        axes.set(xlim=(0, found["field"]), ylim=(0, found["field"]), aspect="equal", xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="0.7")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    rows = [[name, f"{found['spacing']:.0f}", f"{found['in danger']:.0%}"] for name, found in result["goals"].items()]
    header = ["goal", "distance to the nearest prey", "time within a predator's radius"]
    return Shown(figure, [Table(f"Means of {_GAMES} games, from step {_SETTLED} on", header, rows)])


def _credits(arena: Arena) -> dict[str, Any]:
    match = arena.match(Bundle.shipped("predator_prey"), TESTING)
    steps = match.play(_EPISODES * match.batch.max_cycles)
    sums = np.sum([step.credits[:, match.seats, :2].sum(1) for step in steps], 0) / _EPISODES
    return {"greedy shares": arena.latents[:, 0] / arena.latents[:, :2].sum(1), "credits": arena.table(sums).mean(1)}


def _roam(task: Task, goal: tuple[float, ...]) -> dict[str, Any]:
    batch, field = task.batch(_GAMES), task.layout.options["field_size"]
    told = Surrogate(Bundle.shipped("predator_prey").policy, task.lens, None, 0).pursuing(np.array(goal))
    team, step, states = Crowd(batch, [told], batch.agents, TESTING), batch.reset(TESTING), []
    for _ in range(batch.max_cycles - 1):
        step = batch.step(team.act(step))
        states.append(batch.states())
    places = field * (1 + np.reshape(states[_SETTLED - 1 :], (-1, _GAMES, states[0].shape[1] // 2, 2))) / 2
    prey, predators = np.split(places, [len(batch.agents)], 2)
    apart = [np.sort(np.linalg.norm(prey[:, :, :, None] - each[:, :, None], axis=-1)) for each in (prey, predators)]
    trails = {"prey": prey[-_TRAIL:, 0], "predators": predators[-_TRAIL:, 0]}
    danger = (apart[1][..., 0] < task.layout.options["predation_radius"]).mean()
    return trails | {"field": field, "spacing": apart[0][..., 1].mean(), "in danger": danger}
