"""Tables for pre-training: goals in the observation, the state for the critic, surrogates in other seats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stun_agents.task import Scales
from stun_agents.training.vec_env import SlotStep, Table, flatten
from stun_envs import BatchEnv, Step


class Company(Protocol):
    """Whoever plays the seats that do not learn."""

    def cast(self, envs: NDArray) -> tuple[NDArray, NDArray]:
        """Choose partners for the episodes that start in `envs`; return their latents, and our goals."""

    def act(self, observations: NDArray, masks: NDArray) -> NDArray:
        """Actions [E, P] for observations [E, P, D]."""


@dataclass(frozen=True)
class Lesson:
    """What a learner is shown and paid."""

    sees_goal: bool = True
    central_critic: bool = False
    """Append the true latent and the state, which only the critic may read"""
    team_share: float = 1.0
    """How much a seat is paid of the reward that the other seats cause; 1 is the team's reward"""
    gamma: float = 0.97
    """The learner's discount: rewards are scaled so that its values are of order 1"""


class PracticeTable(Table):
    """A batch in which `seats` learn and `company` plays the rest. Without company, all are told the latent."""

    def __init__(
        self,
        batch: BatchEnv,
        scales: Scales,
        lesson: Lesson,
        seats: Sequence[int] | None = None,
        company: Company | None = None,
    ) -> None:
        super().__init__(batch)
        everyone = np.arange(len(batch.agents))
        self._ours = everyone if seats is None else np.array(seats)
        self._theirs = np.setdiff1d(everyone, self._ours)
        self._scales, self._lesson, self._company = scales, lesson, company
        self._goals = np.zeros((batch.num_envs, batch.mixing.size), np.float32)
        self.size = batch.num_envs * len(self._ours)
        width = len(scales.centre) + lesson.central_critic * (batch.mixing.size + scales.state_size)
        self.observation_space = spaces.Box(-np.inf, np.inf, (width,), np.float32)

    def reset(self, seed: int | None, options: dict[str, Any]) -> SlotStep:
        self._step = step = self.batch.reset(seed, options)
        self._begin(np.arange(self.batch.num_envs))
        inputs = self._inputs(step)
        return flatten(step, inputs, step.action_masks[:, self._ours], step.rewards[:, self._ours], inputs)

    def step(self, actions: NDArray) -> SlotStep:
        joint = np.empty(self._step.rewards.shape, np.int64)
        joint[:, self._ours] = actions.reshape(len(joint), -1)
        if self._company is not None:
            seen = (self._step.observations[:, self._theirs], self._step.action_masks[:, self._theirs])
            joint[:, self._theirs] = self._company.act(*seen)
        self._step = step = self.batch.advance(joint)
        rewards = self._rewards(step)
        # A time limit is bootstrapped from the finished episode's own goal and state.
        inputs = final = self._inputs(step)
        finished = (step.terminated | step.truncated).nonzero()[0]
        if len(finished):
            self.batch.restart_finished(step)
            self._begin(finished)
            inputs = self._inputs(step)
        return flatten(step, inputs, step.action_masks[:, self._ours], rewards, final)

    def _begin(self, envs: NDArray) -> None:
        if self._company is None:
            self._goals[envs] = self.batch.latents[envs]
        else:
            latents, self._goals[envs] = self._company.cast(envs)
            self.batch.set_latent(latents, envs)
        self._latents = self.batch.latents

    def _rewards(self, step: Step) -> NDArray:
        """A difference reward: R(r) less (1 - team_share) of R(r without the seat's credit)."""
        rewards, share = step.rewards[:, self._ours], self._lesson.team_share
        if share < 1:
            without = step.components[:, None] - step.credits[:, self._ours]
            rewards = rewards - (1 - share) * self.batch.mixing(self._latents[:, None], without)
        # A seat causes about 1 / N of the reward, so this keeps the size alike at every share.
        size = self._scales.reward * (share + (1 - share) / len(self.batch.agents))
        return rewards * (3 * (1 - self._lesson.gamma) / size)

    def _inputs(self, step: Step) -> NDArray:
        centre, spread, size = self._scales.centre, self._scales.spread, step.observations.shape[2]
        inputs = np.zeros((self.batch.num_envs, len(self._ours), *self.observation_space.shape), np.float32)
        inputs[..., :size] = (step.observations[:, self._ours] - centre[:size]) / spread[:size]
        if self._lesson.sees_goal:
            inputs[..., size : len(centre)] = ((self._goals - centre[size:]) / spread[size:])[:, None]
        if self._lesson.central_critic:
            hidden = np.hstack([(self._latents - centre[size:]) / spread[size:], self.batch.states()])
            inputs[..., len(centre) : len(centre) + hidden.shape[1]] = hidden[:, None]
        return inputs
