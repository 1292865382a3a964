"""Figures 4 and 9: the return of each method as it trains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.self_play import own_returns, random_partner
from stun_agents.evaluation.tables import Table
from stun_agents.networks import Network
from stun_agents.partners.network import NetworkPartner
from stun_agents.reproduction.panels import draw_runs, grid
from stun_agents.reproduction.sweep import MAPS, TEAM_SIZES, TESTING, Shown, Sweep, size_name
from stun_agents.sweeps.jobs import computed, needed_for, result_of
from stun_agents.task import Task
from stun_agents.training.methods import MULTI_TASK, Method, methods_for
from stun_agents.training.plan import STUN, Plan, actor_in
from stun_agents.training.surrogates import Surrogate
from stun_envs.predator_prey.config import COMPONENTS

_FOUR = (*COMPONENTS[:3], "young_safety")
MIXINGS: dict[str, dict[str, Any]] = {
    "linear, k = 2": {"components": COMPONENTS[:2]},
    "linear, k = 4": {"components": _FOUR},
    "linear, k = 6": {"components": COMPONENTS},
    "softmax, k = 4": {"components": _FOUR, "mixing": "softmax"},
    "single layer, k = 4": {"components": _FOUR, "mixing": "single_layer"},
}

Judge = Callable[[Network | None], float]
"""The return of a policy; None is random play."""

Curves = dict[str, dict[str, dict[str, Any]]]
"""By panel and line: "steps" [points] in millions, and "returns" [runs, points]."""


def on_smac(sweep: Sweep) -> dict[str, Any]:
    """Figure 4: in self-play, averaged over latents, with STUN told each."""
    lines = {}
    for name in MAPS:
        plans = sweep.plans(f"smac/{name}")
        judges = {name: partial(_alone, plans[0].task, *sweep.size((16, 8), (4, 2)))}
        for method in (STUN, *map(methods_for(plans[0].task.layout.mixing).__getitem__, MULTI_TASK)):
            lines[f"{name}/{method.label}"] = (plans, method, True, judges)
    return {"curves": _curves(sweep, "figure-4", lines)}


def of_mixings(sweep: Sweep, name: str, sizes: Sequence[tuple[int, int]]) -> Curves:
    """STUN's self-play under each mixing, less random play's return."""
    lines = {}
    for label, options in MIXINGS.items():
        plans = sweep.plans("predator_prey", label.replace(",", "").replace(" = ", "").replace(" ", "_"), **options)
        judges = {
            size_name(each): partial(_alone, sweep.prey(each, **options), *sweep.size((16, 8), (4, 2)))
            for each in sizes
        }
        lines[label] = (plans, STUN, True, judges)
    curves = _curves(sweep, f"{name}/mixings", lines)
    for line in (line for panel in curves.values() for line in panel.values()):
        line["returns"] -= line["returns"][:, :1].copy()
    return curves


def on_predator_prey(sweep: Sweep) -> dict[str, Any]:
    """Figure 9: three kinds of partner in pre-training, judged beside strangers; and the mixings."""
    plans, strangers = sweep.plans("predator_prey"), sweep.strangers()
    tasks = {size_name(size): sweep.prey(size) for size in TEAM_SIZES}
    arenas = {name: Arena(task, strangers, later_half(task.layout.agents), 2) for name, task in tasks.items()}
    judges = {name: partial(_beside_strangers, arena) for name, arena in arenas.items()}
    known = methods_for(plans[0].task.layout.mixing)
    lines = {known[name].label: (plans, known[name], False, judges) for name in ("stun", "fixed-style", "random-style")}
    return {
        "partners": _curves(sweep, "figure-9/partners", lines),
        "mixings": of_mixings(sweep, "figure-9", TEAM_SIZES),
    }


def show_smac(result: dict[str, Any]) -> Shown:
    """A panel for each map."""
    figure, panels = grid(list(result["curves"]))
    for axes, lines in zip(panels, result["curves"].values(), strict=True):
        draw_curves(axes, lines, "return")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return Shown(figure, [last_points("The return at the end of self-play", result["curves"], 3)])


def show_predator_prey(result: dict[str, Any]) -> Shown:
    """Two panels for each team size."""
    figure, panels = grid([*result["partners"], *result["mixings"]], height=2.3)
    kinds = {"partners": "return, beside strangers", "mixings": "return above random's"}
    for (kind, label), some in zip(kinds.items(), (panels[:6], panels[6:]), strict=True):
        for axes, lines in zip(some, result[kind].values(), strict=True):
            draw_curves(axes, lines, label, 3 * (kind == "mixings"))
        place: Any = "outside upper center" if kind == "partners" else "outside lower center"
        figure.legend(*some[0].get_legend_handles_labels(), loc=place, ncols=5, frameon=False)
    titles = {"partners": "The final return beside strangers", "mixings": "The final return above random play's"}
    return Shown(figure, [last_points(title, result[kind], 1) for kind, title in titles.items()])


def draw_curves(axes: Axes, lines: dict[str, dict[str, Any]], label: str, first_colour: int = 0) -> None:
    """Each line with the range of its runs."""
    for colour, (name, line) in enumerate(lines.items(), first_colour):
        draw_runs(axes, line["steps"], line["returns"], name, f"C{colour}")
    axes.set(xlabel="agent-steps, millions", ylabel=label)


def last_points(title: str, curves: Curves, digits: int) -> Table:
    """Where each line ends."""
    rows = [
        [panel, *(f"{np.mean(line['returns'], 0)[-1]:z.{digits}f}" for line in lines.values())]
        for panel, lines in curves.items()
    ]
    return Table(title, ["setting", *next(iter(curves.values()))], rows)


def _curves(sweep: Sweep, kind: str, lines: dict[str, tuple[list[Plan], Method, bool, Any]]) -> Curves:
    """For each line: its plans, its method, whether it stops with self-play, and its judges by panel."""
    training, judging = [], {}
    for label, (plans, method, self_play, judges) in lines.items():
        for run, plan in enumerate(plans):
            legs = plan.legs(method)[: plan.budget.self_play_legs if self_play else None]
            training += plan.jobs(method)
            judging[label, run] = computed(f"{kind}/{label}_{run}", partial(_judge, legs, judges), legs, kind)
    sweep.run(needed_for([job.name for job in judging.values()], [*training, *judging.values()]))
    curves: Curves = {}
    for label, (plans, _, _, judges) in lines.items():
        runs = [result_of(sweep.checkpoints, judging[label, run].name)["returns"] for run in range(len(plans))]
        for panel in judges:
            returns, budget = np.array([run[panel] for run in runs]), plans[0].budget
            steps = np.arange(returns.shape[1]) * budget.policy_steps / budget.legs / 1e6
            curves.setdefault(panel, {})[label.rpartition("/")[2]] = {"steps": steps, "returns": returns}
    return curves


def _judge(legs: Sequence[str], judges: dict[str, Judge], folder: Path) -> dict[str, Any]:
    actors = [None, *(actor_in(folder, leg) for leg in legs)]
    return {"returns": {panel: [judge(actor) for actor in actors] for panel, judge in judges.items()}}


def _alone(task: Task, styles: int, games: int, actor: Network | None) -> float:
    mixing = task.layout.mixing
    latents = mixing.sample(np.random.default_rng(0), styles)
    if mixing.name == "linear" and mixing.size == 2:
        latents = np.linspace([1, 0], [0, 1], 2 * styles + 1, dtype=np.float32)[1::2]

    def team(latent: Any) -> NetworkPartner:
        if actor is None:
            return replace(random_partner(task), latent=latent)
        return Surrogate(actor, task.lens, None, 0).pursuing(latent)

    return float(own_returns(task, list(map(team, latents)), games, TESTING).mean())


def _beside_strangers(arena: Arena, actor: Network | None) -> float:
    if actor is None:
        return float(arena.returns(random_partner(arena.task), TESTING, 1).mean())
    return float(arena.returns(arena.told(replace(Bundle.shipped("predator_prey"), policy=actor)), TESTING, 1).mean())
