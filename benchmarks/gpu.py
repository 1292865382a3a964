"""Envs on a GPU beside JaxMARL's, and the policy's training: `python -m benchmarks.gpu PEERS_PYTHON`."""

import argparse
from typing import Any

import numpy as np
import torch

from benchmarks import settings
from benchmarks.features.envs import as_batch
from benchmarks.timing import peer, rate
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.methods import Method
from stun_agents.training.policy import make_learner

SIZES = {"predator_prey": (1024, 65536, 1_048_576), "smac/5m_vs_6m": (1024, 16384, 262_144)}


def batch_rate(env: str, num_envs: int) -> float:
    """Env steps a second, with restarts, until the GPU has finished them."""
    run, steps = as_batch(env, {}, num_envs, device="cuda")
    return rate(lambda: (run(), torch.cuda.synchronize()), steps)


def training_rate(env: str, device: str) -> float:
    """Agent-steps a second of the policy's self-play."""
    regimen, rng = TrainConfig(device=device).budget("smac").regimen, np.random.default_rng(0)
    learner = make_learner(Task(env, {}), regimen, Method(), None, rng, (device, device))
    steps = 10 * learner.model.n_envs * regimen.policy.rollout_steps
    return rate(lambda: learner.learn(steps), steps, 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="the Python of an environment with jaxmarl and jax[cuda]")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    theirs = peer(arguments.peers, "jaxmarl", "--gpu")
    ours = {env: {size: batch_rate(env, size) for size in sizes} for env, sizes in SIZES.items()}
    figures: dict[str, Any] = {
        "gpu": torch.cuda.get_device_name(),
        "jaxmarl": theirs,
        "batch_env": ours,
        "ratios": {env: max(ours[env].values()) / max(theirs[env].values()) for env in SIZES},
        "training": {
            name: {device: training_rate(f"smac/{name}", device) for device in ("cpu", "cuda")}
            for name in ("5m_vs_6m", "27m_vs_30m")
        },
    }
    settings.report("gpu", figures, arguments.save)
