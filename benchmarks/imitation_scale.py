"""BM3IL's time and memory as the team grows: `python -m benchmarks.imitation_scale [--network FILE]`."""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from time import process_time
from typing import Any

import numpy as np
import torch

from benchmarks import settings
from stun_agents import record_episodes
from stun_agents.imitation.adversarial import Adversarial
from stun_agents.imitation.config import METHODS, LearnerConfig
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.layers import Policies
from stun_envs import make_batch

AGENTS, TYPES, UPDATES = (50, 100, 200, 500), 10, 12


def measure(options: dict[str, Any]) -> dict[str, float]:
    """On one core, with the env steps that go with each update. The updates are enough to fill the largest buffer."""
    torch.set_num_threads(1)
    config, rng = LearnerConfig(), np.random.default_rng(0)
    batch = make_batch("transport", config.envs, **options)
    shown = Demonstrations.of(record_episodes("transport", episodes=70, options=options), batch)
    learner = Adversarial(Policies(shown, config.hidden, rng), shown, METHODS["bm3il"], config, rng)
    learner.learn(batch, np.zeros(1), 0, rng)
    start = process_time()
    learner.learn(batch, np.zeros(UPDATES), 0, rng)
    seconds, peak = (process_time() - start) / UPDATES, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"nodes": shown.masks.shape[1], "seconds an update": seconds, "peak megabytes": peak}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", help="also time 50 agents on the largest connected part of this file")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    runs = {f"{count} agents": {"n_agents": count, "n_types": TYPES} for count in AGENTS}
    if arguments.network:
        runs["given network"] = {"n_types": TYPES, "network": arguments.network, "largest_part": True}
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        figures = dict(zip(runs, fresh_processes.map(measure, runs.values()), strict=True))
    settings.report("imitation_scale", figures, arguments.save)
