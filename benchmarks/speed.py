"""Our speed beside the peers', in one run: `make benchmark`."""

import argparse
import os
import resource
from itertools import cycle
from time import perf_counter
from typing import Any

# One core for all that is ours.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from stable_baselines3 import PPO

from benchmarks import settings
from benchmarks.timing import PPO_SETTINGS, PPO_SLOTS, parallel_rate, peer, rate
from stun_agents import BatchVecEnv, STUNTeammate, partners
from stun_agents.evaluation.rollouts import Match
from stun_agents.training.ppo import BatchedPPO, CentralCriticPolicy
from stun_agents.training.vec_env import Table, TablesVecEnv
from stun_envs import predator_prey_v0

OURS = ["prey_2", "prey_3"]


def batch_rate(num_envs: int, **options: Any) -> float:
    """Env steps a second, restarts included."""
    batch = predator_prey_v0.batch_env(num_envs, **options)
    batch.reset(seed=0)
    actions = np.random.default_rng(0).integers(5, size=(100, num_envs, len(batch.agents)))
    return rate(lambda: sum(batch.step(joint).rewards.size for joint in actions), 100 * num_envs)


def ppo_rates() -> dict[str, float]:
    """Agent-steps a second of stock PPO, and of the subclass that `stun train` uses, with equal networks."""
    batches = [predator_prey_v0.batch_env(PPO_SLOTS // 4) for _ in range(2)]
    unflagged = TablesVecEnv([Table(batches[1])], flag_timeouts=False)
    whole = {"actor_inputs": unflagged.observation_space.shape[0], "net_arch": [64, 64]}
    models = {
        "stock": PPO("MlpPolicy", BatchVecEnv(batches[0]), **PPO_SETTINGS),
        "stun train": BatchedPPO(CentralCriticPolicy, unflagged, policy_kwargs=whole, **PPO_SETTINGS),
    }
    steps = 500 * PPO_SLOTS
    return {
        name: rate(lambda m=model: m.learn(steps, reset_num_timesteps=False), steps) for name, model in models.items()
    }


def recorded_play(steps: int) -> list[tuple[Any, Any, Any]]:
    """(observations, actions, infos) of a stranger in every seat."""
    env, stranger = predator_prey_v0.parallel_env(), partners.strangers(split="tuning")[0]
    player, play = stranger.seat(env, "prey_0", seed=0), []
    while len(play) < steps:
        observations, infos = env.reset(seed=len(play))
        while env.agents:
            actions = dict(zip(env.agents, player.act(list(observations.values())).tolist(), strict=True))
            play.append((observations, actions, infos))
            observations, *_, infos = env.step(actions)
    return play


def teammate_figures(long_run: int) -> dict[str, Any]:
    """Microseconds of `act` plus `observe`, and memory, in each tenth of a long run; and one SB3 `predict`."""
    mate, play = STUNTeammate.pretrained("predator_prey", OURS, seed=0), cycle(recorded_play(2000))
    microseconds, megabytes = [], []
    for _ in range(10):
        start = perf_counter()
        for _, (observations, actions, infos) in zip(range(long_run // 10), play, strict=False):
            mate.act(observations, infos)
            mate.observe(observations, actions, infos)
        microseconds.append((perf_counter() - start) * 1e7 / long_run)
        megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    model, row = PPO("MlpPolicy", BatchVecEnv(predator_prey_v0.batch_env(1))), observations["prey_0"]
    predict = 1e6 / rate(lambda: [model.predict(row) for _ in range(1000)], 1000)
    return {
        "steps": long_run,
        "microseconds": microseconds,
        "peak megabytes": megabytes,
        "SB3 predict": predict,
    }


def batched_teammate_rate(num_envs: int) -> float:
    """Env steps a second of `act`, `observe` and the env itself, beside a stranger."""
    team = STUNTeammate.pretrained("predator_prey", OURS, seed=0).batched(num_envs)
    match = Match(predator_prey_v0.batch_env(num_envs), team, partners.strangers(split="tuning")[:1], 0)
    return rate(lambda: match.total_reward(100), 100 * num_envs, 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="the Python of an environment with benchmarks/peers/requirements.txt")
    parser.add_argument("--long-run", type=int, default=1_000_000, help="steps of the single teammate")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    teammate = teammate_figures(arguments.long_run)  # First, while the peak of memory is its own.
    jaxmarl, mpe2 = peer(arguments.peers, "jaxmarl"), peer(arguments.peers, "mpe2")
    batch = {size: batch_rate(size) for size in (1, 16, 256, 1024, 4096, 100_000)}
    parallel, ppo = parallel_rate(predator_prey_v0.parallel_env(), 200), ppo_rates()
    figures = {
        "jaxmarl": jaxmarl,
        "mpe2": mpe2,
        "batch_env": batch,
        "batch_env, 50 prey and 20 predators": batch_rate(256, n_prey=50, n_predators=20),
        "parallel_env": parallel,
        "ppo": ppo,
        "ratios": {
            "batch_env of 1,024 / best JaxMARL": batch[1024] / max(jaxmarl.values()),
            "parallel_env / mpe2": parallel / mpe2["parallel"],
            **{f"{name} PPO / mpe2 through SuperSuit": value / mpe2["ppo"] for name, value in ppo.items()},
        },
        "teammate": teammate,
        "batched teammate": {size: batched_teammate_rate(size) for size in (16, 1024, 16384)},
    }
    settings.report("speed", figures, arguments.save)
