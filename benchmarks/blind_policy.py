"""Train the baseline that never sees a goal, for as long and beside the same surrogates as a bundle's policy.

`python -m benchmarks.blind_policy RUN OUT`, where RUN came from `stun train --keep-checkpoints`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from stun_agents.bundle import Bundle
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.jobs import run_jobs
from stun_agents.training.plan import Plan

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; choose a new folder")
    bundle = Bundle.load(arguments.run)
    task = Task(bundle.trained_for.env, bundle.trained_for.options)
    config = TrainConfig(bundle.training["seed"], bundle.training["effort"])
    plan = Plan(task, config.budget(task.layout.name), arguments.run / "checkpoints", sees_goal=False)
    run_jobs(plan.jobs(), workers=1)
    replace(bundle, policy=plan.results()[0]).save(arguments.out)
