"""Other mixings and team sizes, beside their own strangers: `python -m benchmarks.other_settings`.

Run `benchmarks.make_strangers` for the settings first. A bundle that is missing is trained.
"""

import argparse
from typing import Any

import numpy as np

from benchmarks import settings
from benchmarks.studies import TESTING, Study, adaptation
from stun_agents import train
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics
from stun_agents.partners.benchmark import load_set

EFFORT = 0.25


def bundle_for(setting: str) -> Bundle:
    """The shipped bundle for other team sizes; for other mixings, one of their own."""
    if setting in settings.TEAM_SIZES:
        return Bundle.shipped("predator_prey")
    options = settings.MIXINGS[setting]
    return Bundle.load(train("predator_prey", settings.RUNS / setting, options=options, effort=EFFORT))


def reward_errors(study: Study) -> dict[str, Any]:
    """After 300 pairs, the error of the estimated reward over visited states, for each way to estimate."""
    arena, belief = study.arena, study.beliefs([300])[300]
    visited = np.stack([step.components for step in arena.match(study.bundle, TESTING).play(100)], 1)
    baseline = np.square(arena.reward_errors(visited, study.bundle.inference.candidates[:256, None])).mean(2)
    figures = {}
    for estimate in ("map", "mean", "unbiased"):
        errors = arena.reward_errors(visited, getattr(belief, estimate)[None])
        squares = (errors**2).mean(2)
        figures[estimate] = {
            "bias": statistics.mean(errors.mean(2)),
            "rmse": statistics.bootstrap(lambda table: np.sqrt(table.mean()), squares),
            "rmse over the prior's": statistics.bootstrap(lambda a, b: np.sqrt(a.mean() / b.mean()), squares, baseline),
        }
    return {"latent error": statistics.mean(arena.errors(belief.mean)), "reward": figures}


if __name__ == "__main__":
    known = [*settings.MIXINGS, *settings.TEAM_SIZES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="SETTING", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    for name in arguments.settings or known:
        main = Study(settings.task_of(name), bundle_for(name), load_set(settings.stranger_file(name)), seeds=32)
        figures = {"training": main.bundle.training, **reward_errors(main), **adaptation(main)}
        settings.report(name, figures, arguments.save)
