"""Training the surrogates. Their variety matters more than their skill, so every setting is drawn anew."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.company import Alone
from stun_agents.training.config import Budget
from stun_agents.training.learners import Learner
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import LearnerConfig
from stun_agents.training.surrogates import Surrogate, save_surrogates

_GENERALIST_EVERY = 19
_DQN_EVERY = 3
_SMALL = ((32, 32), (32, 32), (24, 24), (64,), (24, 24, 24))


@dataclass(frozen=True)
class Recipe:
    """One training run."""

    learner: LearnerConfig
    latent: NDArray | None
    """None trains a goal-conditioned surrogate"""
    steps: int
    slots: int
    variant: int
    team_share: float
    seed: int


def recipe(task: Task, budget: Budget, index: int) -> Recipe:
    """Run number `index`. It is the same at any effort that has full-length runs."""
    rng = np.random.default_rng([budget.seed, 1, index])

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    generalist, dqn = index % _GENERALIST_EVERY == 0, index % _DQN_EVERY == 2
    thrift = budget.regimen.thrift
    learner = LearnerConfig(
        algorithm="dqn" if dqn else "ppo",
        hidden=pick((32, 32), (64, 64)) if generalist else pick(*_SMALL),
        activation="ReLU" if dqn else pick("ReLU", "Tanh"),
        learning_rate=rng.uniform(3e-3, 7e-3),
        gamma=pick(0.92, 0.94, 0.97) if dqn else pick(0.94, 0.97, 0.975, 0.985, 0.992),
        gae_lambda=rng.uniform(0.75, 0.95),
        entropy=pick(0.0, 0.003, 0.01, 0.03),
        rollout_steps=pick(4, 8, 16, 32),
        minibatch=512 // min(thrift, 2) if dqn else pick(1024, 2048) // thrift,
        epochs=pick(1, 1, 2) * min(thrift, 2),
    )
    steps = rng.uniform(0.5e6, 1.2e6) if dqn else rng.uniform(0.8e6, 2.4e6)
    return Recipe(
        learner=learner,
        latent=None if generalist else task.layout.mixing.sample(rng, 1)[0],
        steps=round(steps * (3 if generalist else 1) * budget.surrogate_length),
        slots=(1024 if generalist and not dqn else 512) // thrift,
        variant=task.draw_variant(rng, 0.15),
        team_share=pick(0.1, 0.4) if generalist else pick(0.2, 0.6, 1.0, 1.0, 1.0),
        seed=int(rng.integers(2**31)),
    )


def train_surrogates(task: Task, budget: Budget, index: int, output: Path) -> None:
    """Do one run, and keep its policy from part-way and from the end."""
    run = recipe(task, budget, index)
    if index >= round(budget.surrogate_runs * (1 - budget.regimen.raw_share)):
        task = replace(task, raw=True)
    generalist = run.latent is None
    batch = task.batch(max(1, run.slots // task.seat_count(run.variant)), run.variant)
    lesson = Lesson(generalist, False, run.team_share, run.learner.gamma, run.learner.algorithm == "ppo")
    table = PracticeTable(task, batch, lesson, Alone(batch, np.random.default_rng(run.seed), run.latent))
    surrogates = []
    with private_random_state():
        learner = Learner(task, [table], run.learner, run.seed)
        for start, stop in ((0, 0.6), (0.6, 1)):
            learner.learn(round(run.steps * (stop - start)), start, stop)
            network = learner.actor(generalist)
            surrogates.append(Surrogate(network, task.lens, run.latent, index, run.learner.algorithm == "ppo"))
    save_surrogates(output, surrogates)
