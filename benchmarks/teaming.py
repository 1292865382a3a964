"""The teaming figures of a predator-prey bundle on the frozen strangers: `python -m benchmarks.teaming`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import settings
from benchmarks.studies import Study, adaptation
from stun_agents import partners
from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle
from stun_agents.evaluation import statistics


def accuracy(study: Study) -> dict[str, Any]:
    """Latent error, coverage and surprise."""
    beliefs = study.beliefs((20, 50, 100, 300, 1000))
    few = replace(study, seeds=4)  # Eq. 3 on raw pairs is slow, and its queue is large.
    printed = few.beliefs([300], estimator="paper")[300]

    def each(measure: Any) -> dict[int, Any]:
        return {pairs: study.by_family(statistics.mean, measure(belief)) for pairs, belief in beliefs.items()}

    prior = np.abs(study.bundle.inference.candidates.mean(0) - study.arena.latents).mean(1, keepdims=True)
    return {
        "prior's error": statistics.mean(prior),
        "error": each(lambda belief: study.arena.errors(belief.mean)),
        "coverage": each(lambda belief: study.arena.covered(*belief.interval(0.9))),
        "surprising": each(lambda belief: study.arena.table(belief.surprise) > 0.9),
        "Eq. 3 as printed": {
            "error": few.by_family(statistics.mean, few.arena.errors(printed.mean)),
            "coverage": few.by_family(statistics.mean, few.arena.covered(*printed.interval(0.9))),
        },
    }


def tracking(study: Study) -> dict[str, Any]:
    """Recovery after a swap, and false alarms."""
    few = replace(study, seeds=4)

    def recovery(errors: Any) -> Any:
        estimate = statistics.bootstrap(statistics.recovery, errors)
        return [None if np.isinf(steps) else steps for steps in estimate]

    curves = few.arena.after_swaps(few.bundle)
    return {
        "recovery": few.by_family(recovery, curves),
        "recovery with the queue": recovery(few.arena.after_swaps(few.teammate(window="queue"))),
        "error after a swap": {step: curves[..., step - 1].mean() for step in (10, 25, 50, 100, 200)},
        "false alarms in 2,000 steps": few.by_family(statistics.mean, few.false_alarms()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path, help="by default, the shipped one")
    parser.add_argument("--blind", type=Path, help="what `stun train --method mappo` made")
    parser.add_argument("--split", default="tuning", choices=("tuning", "test"))
    parser.add_argument("--save", metavar="NAME", help="keep the figures in benchmarks/results")
    arguments = parser.parse_args()
    bundle = Bundle.load(arguments.bundle) if arguments.bundle else Bundle.shipped("predator_prey")
    main = Study(settings.task_of(arguments.split), bundle, partners.strangers(split=arguments.split))
    figures = {
        "split": arguments.split,
        "training": bundle.training,
        **accuracy(main),
        **tracking(main),
        **adaptation(main, arguments.blind and Baseline.load(arguments.blind)),
        "strength": main.by_family(statistics.mean, main.strength()),
    }
    settings.report(arguments.save, figures, bool(arguments.save))
