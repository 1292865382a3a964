"""Training the teammate's goal-conditioned policy (STUN, section 3.4), in legs that each leave a checkpoint.

The first legs are self-play, with everyone told the latent. In the rest, most tables seat surrogates
in some of the seats, and the goal is what inference made of that surrogate. The baselines train in the same
legs, with the switches of their `Method`.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
import torch

from stun_agents import storage
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.company import Company, Guesses, Surrogates, self_play_company
from stun_agents.training.config import Budget
from stun_agents.training.learners import Learner
from stun_agents.training.methods import Method
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import Regimen
from stun_agents.training.surrogates import Demonstrator

_TABLES = 12
_CLEARLY_FASTER = 1.5
_UNCLIPPED_ENTROPY = {"a2c": 0.1, "coma": 0.2}
"""The first bonus of learners with no clipping and no `max_drift`. With PPO's, they settle on the cheapest action."""

_A2C_RATE = 0.4
"""A share of PPO's learning rate. At the full rate A2C's policy swings, and some runs never recover."""


def train_leg(
    task: Task,
    budget: Budget,
    method: Method,
    leg: int,
    previous: Path | None,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    output: Path,
) -> None:
    """Train one leg, going on from the checkpoint `previous`."""
    rng = np.random.default_rng([budget.seed, 7, leg])
    legs = budget.legs
    earlier = storage.read_tree(previous, "checkpoint") if previous else None
    with private_random_state():
        device = simulator = "cuda" if budget.device == "cuda" else "cpu"
        if budget.device == "auto" and torch.cuda.is_available():
            device = earlier["device"] if earlier else faster_device(task, budget.regimen, "cuda")
        stage = (leg / legs, leg < budget.self_play_legs)
        learner = make_learner(task, budget.regimen, method, company, rng, (simulator, device), *stage)
        if earlier:
            learner.restore(earlier["learner"])
        learner.learn(budget.policy_steps // legs, leg / legs, (leg + 1) / legs)
    actor = learner.actor(method.shown == "goal").mixed_by(budget.regimen.sharpness * np.eye(task.lens.choices))
    storage.write_tree(output, "checkpoint", {"learner": learner.to_tree(), "actor": actor.to_tree(), "device": device})


def faster_device(task: Task, regimen: Regimen, rival: str) -> str:
    """Time a few updates on the CPU and on `rival`: beside a CPU simulator, a GPU often loses."""

    def seconds(device: str) -> float:
        learner = make_learner(task, regimen, Method(), None, np.random.default_rng(0), ("cpu", device))
        learner.learn(1)
        start = perf_counter()
        learner.learn(2 * learner.model.num_timesteps)
        return perf_counter() - start

    # Devices draw other random numbers, so a near tie must not leave the bundle to the noise of a clock.
    return rival if seconds("cpu") > _CLEARLY_FASTER * seconds(rival) else "cpu"


def make_learner(
    task: Task,
    regimen: Regimen,
    method: Method,
    company: tuple[Sequence[Demonstrator], Guesses] | None,
    rng: np.random.Generator,
    devices: tuple[str, str],
    progress: float = 0.0,
    self_play: bool = True,
) -> Learner:
    """A new learner at its tables. `devices` are those of the envs and of the learner."""
    regimen = regimen.at(progress)
    config = replace(regimen.policy, algorithm=method.algorithm)
    if method.algorithm != "ppo" and not config.max_drift:
        config = replace(config, entropy=_UNCLIPPED_ENTROPY[method.algorithm], entropy_fade=1.0)
    if method.algorithm == "a2c":
        config = replace(config, learning_rate=_A2C_RATE * config.learning_rate)
    memory = company[1].goals.shape[1] if company and method.shown == "memory" else 0
    lesson = Lesson(method.shown == "goal", method.central_critic, regimen.team_share, config.gamma)
    lesson = replace(lesson, favoured=regimen.favoured, memory=memory, shows_actions=method.algorithm == "coma")
    if method.shown == "goal":
        lesson = replace(lesson, goal_spread=regimen.goal_spread)
    if task.layout.masked and not method.central_critic:
        lesson = replace(lesson, central_critic=True, only_when_idle=True)
    matched = method.partners == "matched"
    others = rng.permutation(np.arange(len(task.variants))[1:] if len(task.variants) > 1 else [0])
    # Where all tables would be alike, one large table steps faster.
    count = 1 if self_play and matched and len(task.variants) == 1 else _TABLES
    tables = []
    for table in range(count):
        variant = int(others[table // 2 % len(others)]) if table % 2 else 0
        seats = rng.permutation(task.seat_count(variant)).tolist()
        alone = matched and (self_play or table % 6 in (0, 3))
        held = len(seats) if alone else int(rng.integers(1, len(seats)))
        # With few of many seats held, the floor keeps the table from simulating whole armies for each slot.
        batch = task.batch(max(1, regimen.slots // count // max(held, len(seats) // 4)), variant, devices[0])
        seated: Company = self_play_company(batch, rng, method, regimen.favoured, progress)
        if company and (memory or not alone):
            seated = Surrogates(batch, sorted(seats[held:]), *company, method, rng)
        tables.append(PracticeTable(task, batch, lesson, seated))
    return Learner(task, tables, config, int(rng.integers(2**31)), devices[1])
