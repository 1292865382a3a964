"""How each family of strangers is made: for one latent, from the team's reward, as a user would.

Nothing here comes from a surrogate or from the teammate, and no surrogate has these network shapes.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from scipy.stats import rankdata
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import nn

from stun_agents.networks import Network
from stun_agents.partners.network import Habits
from stun_agents.partners.sb3 import actor_network
from stun_agents.task import Task
from stun_agents.training.vec_env import BatchVecEnv

Made = tuple[Network, Habits]
_SHAPES = ([48, 48], [96, 40], [128], [40, 40, 40], [56, 56])


def ppo(task: Task, latent: NDArray, rng: np.random.Generator, effort: float, start: Network | None = None) -> Made:
    """Stock PPO, sampling its actions. Where there are masks it is MaskablePPO, which may go on from `start`."""
    settings = {
        "n_steps": int(rng.choice([20, 50])),
        "batch_size": 1280,
        "n_epochs": 2,
        "learning_rate": _falling(rng.uniform(2e-3, 4e-3)),
        "gae_lambda": rng.uniform(0.8, 0.92),
        "ent_coef": rng.choice([0, 0.005, 0.02]),
    }
    if not task.lens.is_ours:  # Its steps are slow, so each is learned from more often.
        settings |= {"n_steps": 25, "batch_size": 300, "n_epochs": 6, "gamma": float(rng.choice([0.9, 0.95]))}
        return _stock(PPO, task, latent, rng, 16, effort * 1.5e5, settings), Habits(temperature=1)
    if task.layout.masked:
        settings |= {"n_steps": 20, "gamma": float(rng.choice([0.97, 0.98, 0.99]))}
        envs = 384 // len(task.layout.agents)
        settings["batch_size"] = 5 * envs * len(task.layout.agents)
        return _stock(MaskablePPO, task, latent, rng, envs, effort * 1e6, settings, start), Habits(temperature=1)
    return _stock(PPO, task, latent, rng, 64, effort * 2e6, settings), Habits(temperature=1)


def dqn(task: Task, latent: NDArray, rng: np.random.Generator, effort: float) -> Made:
    """Stock DQN, acting greedily."""
    settings = {
        "learning_rate": _falling(rng.uniform(2e-3, 4e-3)),
        "buffer_size": 100_000,
        "learning_starts": 5000,
        "batch_size": 384,
        "gamma": float(rng.choice([0.93, 0.95, 0.96])),
        "train_freq": 1,
        "target_update_interval": 4000,
        "exploration_fraction": 0.3,
        "n_steps": int(rng.choice([4, 5])),
    }
    return _stock(DQN, task, latent, rng, 64, effort * 1.2e6, settings), Habits(temperature=0)


def a2c(task: Task, latent: NDArray, rng: np.random.Generator, effort: float) -> Made:
    """Stock A2C, sampling its actions."""
    settings = {
        "n_steps": 8,
        "learning_rate": _falling(rng.uniform(2e-3, 4e-3)),
        "ent_coef": rng.choice([0, 0.01]),
        "normalize_advantage": True,
    }
    return _stock(A2C, task, latent, rng, 64, effort * 2e6, settings), Habits(temperature=1)


def evolved(task: Task, latent: NDArray, rng: np.random.Generator, effort: float) -> Made:
    """A linear policy found by an evolution strategy with mirrored noise and ranked returns."""
    population, generations, noise = 256, int(effort * 600), 0.3
    batch = task.batch(population, latent=latent)
    prey, size = len(batch.agents), task.lens.size
    field, predators = task.layout.options["field_size"], task.layout.options["n_predators"]
    centre = np.zeros((size + 1, task.lens.choices), np.float32)
    for generation in range(generations):
        half = rng.standard_normal((population // 2, *centre.shape), np.float32)
        nudges = np.concatenate([half, -half])
        candidates = centre + noise * nudges
        # All candidates meet one start, so that their ranks reflect their play.
        scene = {"prey": rng.uniform(0, field, (prey, 2)), "predators": rng.uniform(0, field, (predators, 2))}
        step, returns = batch.reset(0, {"scene": scene}), np.zeros(population)
        for _ in range(batch.max_cycles):
            step = batch.step((step.observations @ candidates[:, :-1] + candidates[:, -1:]).argmax(2))
            returns += step.rewards[:, 0]
        ranks = rankdata(returns) / population - 0.5
        rate = 3 * (1.1 - generation / generations)
        centre += rate * np.tensordot(ranks, nudges, 1).astype(np.float32) / population
    return Network((centre[:-1],), (centre[-1],), "ReLU"), Habits(temperature=0)


def person_like(task: Task, latent: NDArray, rng: np.random.Generator, effort: float, *start: Network) -> Made:
    """A trained policy that reacts late, keeps a key held, and slips."""
    network, _ = (ppo if rng.random() < 0.5 or task.layout.masked else dqn)(task, latent, rng, effort, *start)
    return network, Habits(
        0.5 * task.layout.masked, int(rng.integers(1, 3)), rng.uniform(0.1, 0.3), rng.uniform(0.02, 0.08)
    )


FAMILIES = {family.__name__: family for family in (ppo, dqn, a2c, evolved, person_like)}
HELD_OUT = ("evolved", "person_like")
"""The families with no counterpart among the surrogates or the tuning set."""


def _falling(rate: float) -> Any:
    return lambda remaining: rate * max(remaining, 0.05)


def _stock(
    algorithm: Any,
    task: Task,
    latent: NDArray,
    rng: np.random.Generator,
    num_envs: int,
    steps: float,
    settings: dict[str, Any],
    start: Network | None = None,
) -> Network:
    shape, activation = _SHAPES[rng.integers(len(_SHAPES))], (nn.Tanh, nn.ReLU)[rng.integers(2)]
    if algorithm is DQN:
        activation = nn.ReLU  # SB3's own choice for DQN, which learns poorly here with tanh.
    if start is not None:
        shape, activation = [len(bias) for bias in start.biases[:-1]], getattr(nn, start.activation)
    model = algorithm(
        "MlpPolicy",
        BatchVecEnv(task.batch(num_envs, latent=latent)),
        policy_kwargs={"net_arch": shape, "activation_fn": activation},
        seed=int(rng.integers(2**31)),
        device="cpu",
        **{"gamma": float(rng.choice([0.95, 0.96, 0.98, 0.99]))} | settings,
    )
    model.set_logger(Logger(None, []))
    if start is not None:
        layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
        for layer, weight, bias in zip(layers, start.weights, start.biases, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    return actor_network(model.learn(int(steps), log_interval=None))
