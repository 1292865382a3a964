"""Tables for pre-training: goals in the observation, the state for the critic, surrogates in other seats.

Play comes in sittings as long as the env's time limit, in which each env keeps its latent and its partners.
So every latent gets the same number of steps, although some make for much longer episodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stun_agents.networks import as_rows
from stun_agents.task import Task
from stun_agents.training.company import Company, favour
from stun_agents.training.vec_env import SlotStep, Table, flatten
from stun_envs import BatchEnv, Step

_ALL_FOR_THE_TEAM = 0.7


@dataclass(frozen=True)
class Lesson:
    """What a learner is shown and paid."""

    sees_goal: bool = True
    central_critic: bool = False
    """Append the true latent and an overview of the state, which only the critic may read"""
    team_share: float = 1.0
    """How much a seat is paid of the reward that the other seats cause; 1 is the team's reward"""
    gamma: float = 0.97
    """The learner's discount: rewards are scaled so that its values are of order 1"""
    shows_masks: bool = True
    """Append the allowed choices, on an env that has masks"""
    favoured: str | None = None
    """A component that takes teamwork: `team_share` rises to 1 as the latent comes to weigh it"""
    memory: int = 0
    """Append this many numbers of a recurrent memory, which the company gives in place of a goal"""
    shows_actions: bool = False
    """Append, for the critic, the mean of the other seats' last actions"""
    goal_spread: float = 1.0
    """The standard deviation of the goal and the latent as inputs. That of each feature is 1"""
    only_when_idle: bool = False
    """Blank the critic's own inputs unless the seat has no choice. A dead seat sees nothing but is still paid, and a
    critic that gives all deaths one value makes dying a way out of a bad fight"""


class PracticeTable(Table):
    """A batch in which `company` plays its seats, and the rest learn through the task's lens."""

    def __init__(self, task: Task, batch: BatchEnv, lesson: Lesson, company: Company) -> None:
        self.batch, self._put, self._xp = batch, batch.device.put, batch.device.xp
        self._scales, self._lesson, self._company = task.scales, lesson, company
        self._theirs = list(company.seats)
        ours = np.setdiff1d(range(len(batch.agents)), self._theirs)
        self._lens, self._viewer = task.lens, task.lens.viewer(ours.tolist(), batch.device)
        self._features, self.spread = task.lens.size, task.scales.spread.copy()
        self.spread[self._features :] /= lesson.goal_spread
        self._centre, self._spread = (
            self._put(each[: task.lens.size]) for each in (task.scales.centre, task.scales.spread)
        )
        self._ours = self._put(ours) if self._theirs else slice(None)  # A slice copies nothing.
        self._masked = lesson.shows_masks and task.layout.masked
        self.size = batch.num_envs * len(ours) * task.lens.heads
        self.actor_inputs = len(task.scales.centre) + lesson.memory
        self._taken = self._xp.zeros((batch.num_envs, len(batch.agents), task.lens.action_count), np.float32)
        width = self.actor_inputs + self._masked * task.lens.choices + lesson.shows_actions * self._taken.shape[2]
        width += lesson.central_critic * (batch.mixing.size + task.scales.overview_size)
        end = width - self._masked * task.lens.choices
        self.action_columns = slice(end - lesson.shows_actions * self._taken.shape[2], end)
        self.observation_space = spaces.Box(-np.inf, np.inf, (width,), np.float32)
        self.action_space = spaces.Discrete(task.lens.choices)

    def reset(self, seed: int | None, options: dict[str, Any]) -> SlotStep:
        self._step = step = self.batch.reset(seed, options)
        self._begin_sitting()
        inputs, allowed = self._inputs(step)
        return flatten(step, inputs, allowed, self._rewards(step), inputs)

    def step(self, actions: NDArray) -> SlotStep:
        joint = self.batch.blank_actions()
        joint[:, self._ours] = self._viewer.choose(actions).reshape(len(joint), -1, *self._lens.action_shape)
        if self._theirs:
            joint[:, self._theirs] = self._put(self._company.act(self._step))
        if self._lesson.shows_actions:
            self._taken = (joint[..., None] == self._xp.arange(self._taken.shape[2])).astype(np.float32)
        self._step = step = self.batch.advance(joint)
        rewards = self._rewards(step)
        self._steps_left -= 1
        if not self._steps_left:
            step.truncated = ~step.terminated
        # A time limit is bootstrapped from the finished episode's own goal and state.
        final = self._inputs(step)[0] if step.truncated.any() else None
        self.batch.restart_finished(step)
        if not self._steps_left:
            self._begin_sitting()
        inputs, allowed = self._inputs(step)
        return flatten(step, inputs, allowed, rewards, inputs if final is None else final)

    def _begin_sitting(self) -> None:
        self._steps_left = min(self.batch.max_cycles, self._scales.sitting)
        latents, goals = self._company.cast()
        self.batch.set_latent(latents)
        shares = np.full((len(goals), 1), self._lesson.team_share, np.float32)
        if self._lesson.favoured is not None:
            share = favour(self.batch.mixing, self._lesson.favoured, latents)[:, None]
            shares += (1 - shares) * (share / _ALL_FOR_THE_TEAM).clip(max=1) ** 2
        centre, spread = self._scales.centre[self._features :], self.spread[self._features :]
        if self._lesson.memory:
            told = [np.zeros_like(latents), goals]
        else:
            told = [(goals - centre) / spread * self._lesson.sees_goal]
        told += [(latents - centre) / spread] * self._lesson.central_critic
        self._latents, self._shares, self._told = map(self._put, (latents, shares, np.hstack(told)[:, None]))

    def _rewards(self, step: Step) -> NDArray:
        """A difference reward: R(r) less (1 - team_share) of R(r without the seat's credit)."""
        rewards, share = step.rewards[:, self._ours], self._shares
        if self._lesson.team_share < 1:
            without = step.components[:, None] - step.credits[:, self._ours]
            rewards = rewards - (1 - share) * self.batch.mixing(self._latents[:, None], without, self._xp)
        # A seat causes about 1 / N of the reward, so this keeps the size alike at every share.
        size = self._scales.reward * (share + (1 - share) / len(self.batch.agents))
        return (rewards * (3 * (1 - self._lesson.gamma) / size)).repeat(self._lens.heads, 1)

    def _inputs(self, step: Step) -> tuple[NDArray, NDArray]:
        """Features, goal, memory, latent, overview, actions and allowed choices, as the lesson asks; and the last."""
        seen = (as_rows(values[:, self._ours]) for values in (step.observations, step.action_masks))
        features, allowed = self._viewer.look(*seen)
        assert allowed is not None
        rows, size = self._xp.zeros((self.size, *self.observation_space.shape), np.float32), self._features
        rows[:, :size] = (features - self._centre) / self._spread
        inputs, overview = rows.reshape(self.batch.num_envs, -1, rows.shape[1]), size + self._told.shape[2]
        inputs[..., size:overview] = self._told
        if self._lesson.central_critic:
            overviews = self.batch.overviews()[:, self._ours].repeat(self._lens.heads, 1)
            inputs[..., overview : overview + overviews.shape[2]] = overviews
        if self._lesson.only_when_idle:
            rows[:, self.actor_inputs : self.action_columns.start] *= allowed.sum(1, keepdims=True) == 1
        if self._lesson.shows_actions:
            others = self._taken.sum(1, keepdims=True) - self._taken[:, self._ours]
            inputs[..., self.action_columns] = others / (len(self.batch.agents) - 1)
        if self._masked:
            rows[:, -allowed.shape[1] :] = allowed
        return rows, allowed
