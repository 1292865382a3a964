"""The figures of the shipped SMAC teammates: `python -m benchmarks.smac_teaming [MAP ...]`."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import settings
from benchmarks.studies import TESTING, Study, adaptation
from stun_agents import partners
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.evaluation.self_play import first_episodes
from stun_agents.partners.crowd import Crowd
from stun_agents.task import Task
from stun_agents.training.surrogates import Surrogate

BATTLES = 400


def told_alone(task: Task, bundle: Bundle, aggressive: float) -> dict[str, Any]:
    """Told a goal and holding every seat."""
    batch, goal = task.batch(BATTLES), np.float32([1 - aggressive, aggressive])
    team = Crowd(batch, [Surrogate(bundle.policy, task.lens, None, 0).pursuing(goal)], batch.agents, TESTING)
    sums = np.zeros((BATTLES, 3))
    for step, running in first_episodes(batch, team, TESTING):
        sums[running] += np.column_stack([step.extras["battle_won"], step.components * [-1, 1]])[running]
    return {name: statistics.mean(sums[:, [column]]) for column, name in enumerate(("wins", "lost", "dealt"))}


def accuracy(study: Study) -> dict[str, Any]:
    """After 300 pairs."""
    belief, candidates = study.beliefs([300])[300], study.bundle.inference.candidates
    low, high = (study.table(bound[:, 1]) for bound in belief.interval(0.9))
    errors = study.errors(belief)
    prior = np.abs(candidates.mean(0) - study.latents).mean(1, keepdims=True).repeat(study.seeds, 1)
    each = zip(study.strangers, study.table(belief.mean[:, 1]), low, high, strict=True)
    return {
        "error": statistics.mean(errors),
        "error over the prior's": statistics.bootstrap(lambda ours, its: ours.mean() / its.mean(), errors, prior),
        "width": statistics.mean(high - low),
        "prior's width": np.ptp(np.quantile(candidates[:, 1], (0.05, 0.95))),
        "coverage": statistics.mean(study.covered(belief)),
        "surprise": statistics.mean(study.table(belief.surprise)),
        "true aggressive weight, mean, low, high": {
            stranger.name: [stranger.latent[1], *np.mean(beliefs, 1)] for stranger, *beliefs in each
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP", help="by default, all six")
    parser.add_argument("--blind", type=Path, help="a folder with what benchmarks.blind_policy made for each map")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    for name in arguments.maps or settings.SMAC_STRANGERS:
        task, bundle = settings.task_of(name), Bundle.shipped(f"smac/{name}")
        study = Study(task, bundle, partners.strangers(f"smac/{name}"))
        figures = {
            "training": bundle.training,
            "told": {weight: told_alone(task, bundle, weight) for weight in (0, 0.25, 0.5, 0.75, 1)},
            **accuracy(study),
            **adaptation(study, arguments.blind and Bundle.load(arguments.blind / name)),
        }
        settings.report(f"smac_{name}", figures, arguments.save)
