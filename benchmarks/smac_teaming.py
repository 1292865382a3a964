"""The figures of the shipped SMAC teammates: `python -m benchmarks.smac_teaming [MAP ...]`."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import settings
from benchmarks.studies import TESTING, Study, adaptation, second_weight
from stun_agents import partners
from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle, shipped_names
from stun_agents.evaluation import statistics
from stun_agents.partners.crowd import Crowd
from stun_agents.task import Task
from stun_agents.team_play import turns
from stun_agents.training.surrogates import Surrogate

BATTLES = 400


def told_alone(task: Task, bundle: Bundle, aggressive: float) -> dict[str, Any]:
    """Told a goal and holding every seat."""
    batch, goal = task.batch(BATTLES), np.float32([1 - aggressive, aggressive])
    team = Crowd(batch, [Surrogate(bundle.policy, task.lens, None, 0).pursuing(goal)], batch.agents, TESTING)
    sums = np.zeros((BATTLES, 3))
    for _, _, step, running in turns(batch, team.play, TESTING):
        sums[running] += np.column_stack([step.extras["battle_won"], step.components * [-1, 1]])[running]
    return {name: statistics.mean(sums[:, [column]]) for column, name in enumerate(("wins", "lost", "dealt"))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP", help="by default, those with a shipped teammate")
    parser.add_argument("--bundle", type=Path, help="by default, the shipped one")
    parser.add_argument("--split", default="test", choices=("tuning", "test"))
    parser.add_argument("--blind", type=Path, help="a folder with a `stun train --method mappo` for each map")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    shipped = [name for name in settings.SMAC_STRANGERS if f"smac/{name}" in shipped_names()]
    for name in arguments.maps or shipped:
        task, bundle = settings.task_of(name), Bundle.named(arguments.bundle or f"smac/{name}")
        study = Study(task, bundle, partners.strangers(f"smac/{name}", arguments.split))
        figures = {
            "split": arguments.split,
            "training": bundle.training,
            "told": {weight: told_alone(task, bundle, weight) for weight in (0, 0.25, 0.5, 0.75, 1)},
            **second_weight(study),
            **adaptation(study, arguments.blind and Baseline.load(arguments.blind / name)),
        }
        settings.report(f"smac_{name}", figures, arguments.save)
