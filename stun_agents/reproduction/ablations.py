"""Figure 3c: STUN without inference, without zero-shot adaptation, and under other mixings."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.comparison import PAIRS
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.tables import Table
from stun_agents.evaluation.teammates import Teammate, Told
from stun_agents.partners.network import NetworkPartner
from stun_agents.reproduction import curves
from stun_agents.reproduction.panels import draw_runs, grid, with_interval
from stun_agents.reproduction.sweep import TESTING, Shown, Sweep
from stun_agents.sweeps.jobs import computed, result_of
from stun_agents.training.methods import centre, methods_for
from stun_agents.training.plan import STUN, Plan

_GAMES, _EPISODES = 16, 4
_OTHERS = ("STUN", "fixed goal")


def measure(sweep: Sweep) -> dict[str, Any]:
    """Online RL starts from multi-task MAPPO, and goes on beside each stranger, paid by the inferred latent."""
    plans, strangers = sweep.plans("predator_prey"), sweep.strangers(every=4)
    blind, marks = methods_for(plans[0].task.layout.mixing)["mappo"], sweep.size((32, 128, 512, 2048), (32,))
    runs, jobs = sweep.train(plans, [STUN, blind]), []
    for stranger in strangers:
        for plan, agents in zip(plans, runs, strict=True):
            arena, start = (
                Arena(plan.task, [stranger], later_half(plan.task.layout.agents), _GAMES),
                plan.parts(blind)[0],
            )
            trial = partial(_compare, plan, arena, agents["STUN"], start, marks)
            jobs.append(
                computed(f"figure-3c/{stranger.name}_{plan.budget.seed}", trial, (start,), "online RL", trains=True)
            )
    sweep.run(jobs)
    found = np.array([result_of(sweep.checkpoints, job.name)["returns"] for job in jobs])
    returns = found.reshape(len(strangers), len(plans), -1, _GAMES).transpose(0, 3, 1, 2)
    leads = statistics.bootstrap(
        lambda drawn: drawn.mean((0, 1, 2)), returns[..., :1] - returns, strata=[0] * len(strangers)
    )
    return {
        "online episodes": (0, *marks),
        "returns by run": returns.mean((0, 1)),
        "STUN's lead": np.stack(leads, 1),
        "mixings": curves.of_mixings(sweep, "figure-3c", [(4, 2)]),
    }


def show(result: dict[str, Any]) -> Shown:
    """The ablations beside the mixings."""
    figure, (left, right) = grid(["Ablations, beside strangers", "Mixings, in self-play"], height=3)
    marks, returns = result["online episodes"], np.array(result["returns by run"])
    places = range(len(marks))
    for column, name in enumerate(_OTHERS):
        draw_runs(left, places, returns[:, [column] * len(marks)], name, f"C{column}")
    draw_runs(left, places, returns[:, len(_OTHERS) :], "online RL", "C2")
    left.set_xticks(places, [f"{mark:,}" for mark in marks])
    left.set(xlabel="episodes of online RL", ylabel="return")
    curves.draw_curves(right, next(iter(result["mixings"].values())), "return above random's", 3)
    for axes in (left, right):
        axes.legend(fontsize=8, frameon=False)
    names = [*_OTHERS, *(f"online RL, {mark:,} episodes" for mark in marks)]
    each = zip(names, returns.mean(0), result["STUN's lead"], strict=True)
    rows = [[name, f"{value:.1f}", with_interval(lead) * (name != "STUN")] for name, value, lead in each]
    return Shown(figure, [Table("Beside strangers", ["teammate", "return", "STUN's lead"], rows)])


def _compare(
    plan: Plan, arena: Arena, bundle: Bundle, start: str, marks: tuple[int, ...], folder: Path
) -> dict[str, Any]:
    from stun_agents.training.online import adapt_online

    inferred = arena.match(bundle, TESTING - 1).after_pairs([PAIRS], lambda belief: belief.mean)[PAIRS][0]
    online = adapt_online(
        plan, result_of(folder, start), cast(NetworkPartner, arena.partners[0]), arena.agents, inferred, marks
    )
    teammates: list[Teammate] = [bundle, Told(bundle, np.array(centre(bundle.mixing))), *online]
    returns = [arena.returns(teammate, TESTING, _EPISODES).mean(2)[0] for teammate in teammates]
    return {"returns": np.array(returns)}
