"""The whole of `stun infer` on a million rows: `python -m benchmarks.infer_cost`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import settings
from stun_agents import Log, partners, write_log
from stun_agents.partners.crowd import Crowd
from stun_envs import predator_prey_v0

ROWS = 1_000_000


def long_game(n_prey: int) -> Log:
    """A million rows, in which 25 tuning strangers follow each other."""
    batch = predator_prey_v0.batch_env(ROWS // n_prey // 100, n_prey=n_prey)
    crowd = Crowd(batch, partners.strangers(split="tuning")[:25], batch.agents, 0)
    step, observations, actions = batch.reset(seed=0), [], []
    for _ in range(100):
        observations.append(step.observations)
        actions.append(crowd.act(step))
        step = batch.step(actions[-1])
    return Log.from_arrays(np.stack(observations, 1), np.stack(actions, 1), agents=batch.agents)


def infer_cost(path: Path) -> dict[str, float]:
    """The whole command, start-up included. A small parent runs it, since a child starts with its parent's peak."""
    command = [Path(sys.executable).with_name("stun"), "infer", path, "--teammate", "predator_prey", "--json"]
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", parent, *command]))
    return {"seconds": perf_counter() - start, "peak megabytes": kilobytes / 1024}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    figures: dict[str, Any] = {"cores": os.process_cpu_count()}
    with tempfile.TemporaryDirectory() as scratch:
        for agents in (4, 1, 50):
            log = long_game(agents)
            for kind in (".npz", ".csv"):
                write_log(log, file := Path(scratch, f"{agents}{kind}"))
                figures[f"stun infer, {agents} agents, {kind}"] = infer_cost(file)
                file.unlink()
    settings.report("infer_cost", figures, arguments.save)
