"""Tables 1 to 6: STUN and eight baselines, each beside each baseline."""

from functools import partial
from typing import Any

import numpy as np

from stun_agents.evaluation import statistics
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.evaluation.self_play import own_returns, random_partner
from stun_agents.evaluation.tables import Table
from stun_agents.reproduction.panels import with_interval
from stun_agents.reproduction.sweep import TESTING, Shown, Sweep
from stun_agents.training.methods import MULTI_TASK, centre, fixed_behaviours, methods_for
from stun_agents.training.plan import STUN
from stun_agents.training.surrogates import Surrogate

# Table 1 prints its normalised scores. The others are computed from the cells of Tables 2 to 6.
_PAPERS_SCORES = {
    "3s_vs_5z": (99.2, 81.1, 91.6, 92.1, 81.5, 81.7, 80.2, 73.7, 76.7),
    "5m_vs_6m": (99.5, 80.5, 79.3, 78.1, 74.9, 80.4, 55.7, 45.8, 44.4),
    "6h_vs_8z": (97.3, 88.6, 94.2, 93.1, 89.2, 86.0, 80.0, 78.2, 72.7),
    "27m_vs_30m": (100.0, 85.8, 87.8, 87.3, 56.1, 17.0, 19.3, 19.4, 19.6),
    "corridor": (99.1, 72.8, 74.0, 69.2, 75.2, 71.8, 58.4, 55.3, 69.0),
    "MMM2": (98.9, 80.5, 81.7, 85.4, 68.1, 59.7, 35.7, 33.7, 31.5),
}


def measure(map_name: str, sweep: Sweep) -> dict[str, Any]:
    """An episode scores its return plus the conservative weight: health left, in place of health lost."""
    plans = sweep.plans(f"smac/{map_name}")
    task, mixing = plans[0].task, plans[0].task.layout.mixing
    methods = [STUN, *fixed_behaviours(mixing), *map(methods_for(mixing).__getitem__, MULTI_TASK)]
    runs, labels = sweep.train(plans, methods), [method.label for method in methods]
    trials = {}
    for run, agents in enumerate(runs):
        rows = [runs[run - 1][label].as_partner() for label in labels[1:]]  # Of another seed, where there is one.
        arena = Arena(task, rows, later_half(task.layout.agents), sweep.size(32, 4))
        for label, agent in agents.items():
            trials[f"{label}_{run}"] = partial(_play, arena, agent, sweep.size(10, 1))
    found = sweep.measure(f"table/{map_name}", trials)

    def by_run(key: str) -> Any:
        return [[found[f"{label}_{run}"][key] for label in labels] for run in range(len(runs))]

    scores = np.moveaxis(by_run("scores"), (0, 1), (2, 3))

    def figures(drawn: Any) -> Any:
        cells = drawn.mean((1, 2))
        averages, normalised = cells.mean(0), statistics.normalised_scores(cells).mean(0)
        return averages, normalised, averages[0] - averages, np.full(len(labels), normalised[0] - normalised[1:].max())

    # The rows are the paper's and no sample, so each is a stratum of its own.
    estimates = np.stack(statistics.bootstrap(figures, scores, strata=labels[1:]), -1)
    estimates[1::2] = statistics.mirrored_upwards(estimates[1::2])
    return {
        "map": map_name,
        "teammates": labels,
        "untrained": [
            label for label, beats in zip(labels, np.all(by_run("beats random"), 0), strict=True) if not beats
        ],
        "cells": scores.mean((1, 2)),
        **dict(zip(("average", "normalised", "STUN's lead"), estimates, strict=False)),
        "margin": estimates[3, 0],
    }


def show(result: dict[str, Any]) -> Shown:
    """The paper's table, and under it the intervals and the paper's own scores."""
    names = [name + " (untrained)" * (name in result["untrained"]) for name in result["teammates"]]
    cells = [[name, *(f"{cell:.3f}" for cell in row)] for name, row in zip(names[1:], result["cells"], strict=True)]
    papers = _PAPERS_SCORES[result["map"]]
    each = zip(names, result["average"], result["STUN's lead"], result["normalised"], papers, strict=True)
    rows = [
        [
            name,
            with_interval(average, 3),
            with_interval(lead, 3) * (name != names[0]),
            with_interval(score, 1),
            f"{its}",
        ]
        for name, average, lead, score, its in each
    ]
    margins = (with_interval(result["margin"], 1), f"{papers[0] - max(papers[1:]):.1f}")
    header = ["teammate", "average", "STUN's lead", "normalised", "the paper's"]
    return Shown(
        None,
        [
            Table(
                f"{result['map']}: the score of each teammate (column) beside each partner", ["partner", *names], cells
            ),
            Table("Over all partners", header, [*rows, ["STUN - best baseline", "", "", *margins]]),
        ],
    )


def _play(arena: Arena, agent: Any, episodes: int) -> dict[str, Any]:
    task, floor = arena.task, random_partner(arena.task)
    if hasattr(agent, "as_partner"):
        alone = agent.as_partner()
    else:
        alone = Surrogate(agent.policy, task.lens, None, 0).pursuing(np.array(centre(task.layout.mixing)))
    floor.latent = alone.latent
    ours, randoms = (own_returns(task, [each], 4 * arena.games, TESTING) for each in (alone, floor))
    lead = statistics.bootstrap(np.mean, (ours - randoms)[..., None], strata=[0])
    scores = arena.returns(agent, TESTING, episodes).mean(2) + arena.latents[:, :1]
    return {"scores": scores, "beats random": lead.low > 0}
