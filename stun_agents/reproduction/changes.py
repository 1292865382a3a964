"""Figures 3b and 8: the shipped predator-prey teammate beside partners that are swapped every 20 episodes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.tables import Table
from stun_agents.reproduction.panels import grid
from stun_agents.reproduction.sweep import TESTING, Shown, Sweep

_STEPS, _STAY = 25, 20
"""The paper's length of an episode, and its episodes beside one partner."""

_SPANS = ((1, 1), (2, 2), (3, 5), (6, 10), (11, 20))


def measure(sizes: Sequence[tuple[int, int]], sweep: Sweep) -> dict[str, Any]:
    """The return is set against that of a teammate that is told of each swap, on the same start states."""
    trials = {}
    for prey, predators in sizes:
        task = sweep.prey((prey, predators), max_cycles=_STEPS)
        arena = Arena(task, sweep.strangers(every=4), later_half(task.layout.agents), sweep.size(16, 2))
        trials[f"{prey} prey/{predators}"] = partial(_follow, arena, sweep.size(4, 2))
    return {"lines": sweep.measure("changes", trials)}


def show(result: dict[str, Any]) -> Shown:
    """For each number of prey, the lost return above the latent error."""
    lines = {tuple(name.split("/")): line for name, line in result["lines"].items()}
    teams = list(dict.fromkeys(team for team, _ in lines))
    figure, panels = grid([*teams, *[""] * len(teams)], len(teams), 2.1, sharex=True, sharey="row")
    figure.set_figwidth(4.5 * len(teams) + 2 * (len(teams) == 1))
    rows = []
    for (team, predators), line in lines.items():
        upper, lower = panels[teams.index(team) :: len(teams)]
        episodes, lost = 1 + np.arange(len(line["errors"])), np.subtract(line["inferring"], line["told"])
        upper.plot(episodes, lost, label=f"{predators} predator{'s' * (predators != '1')}", linewidth=1.2)
        lower.plot(episodes, line["errors"], linewidth=1.2)
        upper.set(ylabel="return - told's")
        upper.legend(fontsize=8, frameon=False, loc="lower right")
        lower.set(xlabel="episode", ylabel="latent error", xticks=range(0, len(lost) + 1, _STAY))
        since = lost[_STAY:].reshape(-1, _STAY).mean(0)
        rows.append([f"{team}, {predators}", *(f"{since[first - 1 : last].mean():z.2f}" for first, last in _SPANS)])
    header = ["prey, predators", *(f"{first} to {last}" if last > first else f"{first}" for first, last in _SPANS)]
    return Shown(figure, [Table("The return less a told teammate's, by the episode after a swap", header, rows)])


def _follow(arena: Arena, stays: int) -> dict[str, Any]:
    bundle, rng = Bundle.shipped("predator_prey"), np.random.default_rng(0)
    inferring, told = arena.match(bundle, TESTING), arena.match(arena.told(bundle), TESTING)
    found = []
    for _ in range(stays):
        arena = replace(arena, partners=[arena.partners[index] for index in rng.permutation(len(arena.partners))])
        told.team.goal = arena.told(bundle).goals
        for match in (inferring, told):
            match.seat(arena.partners)
        for _ in range(_STAY):
            returns = [match.total_reward(_STEPS).mean() for match in (inferring, told)]
            found.append([*returns, arena.errors(inferring.team.belief.mean).mean()])
    return dict(zip(("inferring", "told", "errors"), np.transpose(found), strict=True))
