"""A bundle for mpe2's simple_spread beside strangers: `python -m benchmarks.spread_teaming BUNDLE`.

Run `benchmarks.make_strangers spread` first.
"""

import argparse
from pathlib import Path

from benchmarks import settings
from benchmarks.studies import Study, adaptation, second_weight
from stun_agents.bundle import Bundle
from stun_agents.partners.benchmark import load_set

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--strangers", default="spread", choices=("spread", "spread_tuning"))
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    strangers = load_set(settings.stranger_file(arguments.strangers))
    study = Study(settings.task_of("spread"), Bundle.load(arguments.bundle), strangers, seeds=8)
    figures = {"training": study.bundle.training, **second_weight(study), **adaptation(study)}
    settings.report(arguments.strangers, figures, arguments.save)
