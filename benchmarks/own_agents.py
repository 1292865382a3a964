"""The cost of logs, wrappers and adapters: `python -m benchmarks.own_agents`."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import settings
from benchmarks.timing import parallel_rate, rate
from stun_agents import BatchVecEnv, Log, partners, record, with_partners, write_log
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


def wrapper_rates(folder: Path) -> dict[str, float]:
    """Steps a second of predator-prey, bare and in each wrapper."""
    make, resting = predator_prey_v0.parallel_env, partners.from_function(lambda _: 0)
    envs = {
        "bare": make(),
        "with_partners, two functions": with_partners(make(), {"prey_0": resting, "prey_1": resting}),
        **{f"record, {suffix}": record(make(), folder / f"game{suffix}") for suffix in (".npz", ".csv")},
    }
    rates = {name: parallel_rate(env, 20) for name, env in envs.items()}
    for env in envs.values():
        env.close()
    return rates


def adapter_microseconds(folder: Path) -> dict[str, Any]:
    """One call on 1 row and on 1,024, for the same 64 x 64 network."""
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    batch = predator_prey_v0.batch_env(1024)
    model, rows = PPO("MlpPolicy", BatchVecEnv(batch), n_steps=2), batch.reset(seed=0).observations[:, 0]
    module = torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    torch.onnx.export(
        module, (torch.zeros(2, 20),), folder / "a.onnx", input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False
    )
    seated = {
        "from_sb3": partners.from_sb3(model),
        "from_torch": partners.from_torch(module),
        "from_onnx": partners.from_onnx(folder / "a.onnx"),
    }
    calls = {name: partner.seat(batch, "prey_0").act for name, partner in seated.items()} | {"predict": model.predict}
    return {
        name: {size: 1e6 / rate(partial(call, rows[:size]), 1, 301) for size in (1, 1024)}
        for name, call in calls.items()
    }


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
        figures |= {"steps a second": wrapper_rates(Path(scratch)), "microseconds": adapter_microseconds(Path(scratch))}
    settings.report("own_agents", figures, arguments.save)
