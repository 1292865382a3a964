"""What the speed benchmarks share. The peers' scripts import it too, so it needs only the standard library."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable
from time import perf_counter
from typing import Any

PPO_SLOTS = 768
"""Agents stepped at once: 192 envs of 4 prey, or 128 of mpe2's, where the 2 predators are agents too."""

PPO_SETTINGS = {"n_steps": 50, "batch_size": 3200, "n_epochs": 1, "device": "cpu"}


def peer(python: str, name: str, *arguments: str) -> Any:
    """Run a peer's script in its own environment, with no limit on its threads."""
    command = [python, "-m", f"benchmarks.peers.time_{name}", *arguments]
    unlimited = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=unlimited).stdout
    return json.loads(output.splitlines()[-1])


def rate(run: Callable[[], object], work: int, repeats: int = 5) -> float:
    """Units of work a second: the median of `repeats` calls, after one that warms up."""
    run()
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        run()
        seconds.append(perf_counter() - start)
    return work / statistics.median(seconds)


def parallel_rate(env, episodes: int) -> float:
    """Steps a second of a PettingZoo env with 100-step episodes, resets included, on actions drawn beforehand."""
    actions = [{agent: int(env.action_space(agent).sample()) for agent in env.possible_agents} for _ in range(100)]

    def run() -> None:
        for _ in range(episodes):
            env.reset()
            for joint in actions:
                env.step(joint)

    return rate(run, 100 * episodes)
