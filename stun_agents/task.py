"""The env that a bundle is trained for, and the scales that its learners share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs import BatchEnv, make_batch
from stun_envs.batch import Layout


@dataclass(frozen=True)
class Scales:
    """Measured under random play, so that one set of settings suits any env."""

    centre: NDArray
    """The mean of a policy's input: an observation, then a goal"""
    spread: NDArray
    reward: float
    """The root mean square of the team's reward"""
    state_size: int
    """The largest state of any variant"""


@dataclass(frozen=True)
class Task:
    """An env by name, with its options."""

    env: str
    options: dict[str, Any]

    def batch(self, num_envs: int, variant: int = 0, **options: Any) -> BatchEnv:
        """A batch of the env as given (variant 0), or of one of its other team sizes."""
        return make_batch(self.env, num_envs, **self.options | self.variants[variant] | options)

    @cached_property
    def layout(self) -> Layout:
        """The layout of the env as given."""
        return make_batch(self.env, 1, **self.options).layout

    @property
    def variants(self) -> tuple[dict[str, Any], ...]:
        """The changes of options that the bundle also serves, beginning with none."""
        return ({}, *self.layout.variants)

    def draw_variant(self, rng: np.random.Generator, others: float) -> int:
        """The env as given or, with probability `others`, any of its variants."""
        return int(rng.integers(len(self.variants))) if rng.random() < others else 0

    def seat_count(self, variant: int) -> int:
        """The number of seats in a variant."""
        return len(self.batch(1, variant).agents)

    @property
    def observation_size(self) -> int:
        """The length of one seat's observation."""
        return self.layout.observation_spaces[self.layout.agents[0]].shape[0]

    @property
    def action_count(self) -> int:
        """The number of actions in one seat."""
        return int(self.layout.action_spaces[self.layout.agents[0]].n)

    @cached_property
    def scales(self) -> Scales:
        """The same in every process, since the seeds are fixed."""
        rng = np.random.default_rng(0)
        batches = [self.batch(16, variant) for variant in range(len(self.variants))]
        steps = []
        for batch in batches:
            batch.reset(seed=0)
            actions = rng.integers(self.action_count, size=(20, batch.num_envs, len(batch.agents)))
            steps += [batch.step(joint) for joint in actions]
        observations = np.concatenate([step.observations[:, 0] for step in steps])
        inputs = np.hstack([observations, self.layout.mixing.sample(rng, len(observations))])
        spread = np.where(inputs.std(0) > 1e-3, inputs.std(0), 1)
        reward = float(np.sqrt(np.mean([step.rewards[:, 0] ** 2 for step in steps]))) or 1.0
        return Scales(inputs.mean(0), spread, reward, max(batch.states().shape[1] for batch in batches))
