"""Rollouts for SB3's on-policy learners that stay on the learner's device, with no Python loop over the slots."""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutBufferSamples

_PROBE = 256
"""The rows on which a rollout is judged stale."""


class Rollout(RolloutBuffer):
    """Holds tensors [steps, slots, ...]. Only what SB3 computes the advantages from goes to the host."""

    samples: RolloutBufferSamples
    is_stale: Callable[[RolloutBufferSamples], bool] | None = None
    """Asked after each minibatch. A yes ends the pass"""

    def __init__(self, *args: Any, minibatch: int | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._minibatch = minibatch or self.buffer_size * self.n_envs

    def reset(self) -> None:
        """There is nothing to allocate."""

    def fill(self, steps: list[tuple[torch.Tensor, ...]], started: Any, last_values: torch.Tensor) -> Any:
        """Take each step's inputs, actions, log-probabilities, values, rewards and ends. Return the last ends."""
        inputs, actions, log_probs, *numbers = map(torch.stack, zip(*steps, strict=True))
        self.values, self.rewards, ends = (each.cpu().numpy() for each in numbers)
        self.episode_starts = np.vstack([started, ends[:-1]], dtype=np.float32)
        self.advantages = np.empty_like(self.values)
        self.compute_returns_and_advantage(last_values, ends[-1])
        targets = map(self.to_torch, (self.advantages, self.returns))
        self.samples = RolloutBufferSamples(inputs, actions, numbers[0], log_probs, *targets)
        return ends[-1]

    def get(self, batch_size: int | None = None) -> Generator[RolloutBufferSamples]:
        """Minibatches, for A2C too: with one step on the whole of so large a rollout, it learns far more slowly."""
        return (RolloutBufferSamples(*each) for each in self.minibatches(*self.samples, size=batch_size))

    def minibatches(self, *columns: torch.Tensor, size: int | None = None) -> Generator[list[torch.Tensor]]:
        """Rows of tensors [steps, slots, ...], in the order that SB3's own buffer draws."""
        slots, steps = np.divmod(np.random.permutation(self.values.size), self.buffer_size)  # noqa: NPY002
        for rows in self.to_torch(steps * self.n_envs + slots).split(size or self._minibatch):
            yield _pick(columns, rows)
            if self.is_stale and self.is_stale(RolloutBufferSamples(*_pick(self.samples, rows[:_PROBE]))):
                return


def _pick(columns: Iterable[torch.Tensor], rows: torch.Tensor) -> list[torch.Tensor]:
    return [each.flatten(0, 1).index_select(0, rows) for each in columns]


class OnTables(OnPolicyAlgorithm):
    """A learner for a `TablesVecEnv` that does not flag its timeouts."""

    rollout_buffer: Rollout

    def _setup_model(self) -> None:
        self.rollout_buffer_class = Rollout
        super()._setup_model()

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        """Time limits are bootstrapped in one call, where SB3 makes one for each slot."""
        self.policy.set_training_mode(False)
        steps, inputs = [], self._tensor(self._last_obs)
        for _ in range(n_rollout_steps):
            actions, values, log_probs = self.policy(inputs)
            self._last_obs, *outcome, _ = env.step(actions if env.device.name == "cuda" else actions.cpu())
            rewards, ends = map(self._tensor, outcome)
            if (cut := env.last.truncated).any():
                final = self._tensor(env.last.final_observations[cut])
                rewards[self._tensor(cut)] += self.gamma * self.policy.predict_values(final)[:, 0]
            steps.append((inputs, actions, log_probs, values[:, 0], rewards, ends))
            inputs = self._tensor(self._last_obs)
        self.num_timesteps += n_rollout_steps * env.num_envs
        last_values = self.policy.predict_values(inputs)
        self._last_episode_starts = rollout_buffer.fill(steps, self._last_episode_starts, last_values)
        return True

    def _tensor(self, array: Any) -> torch.Tensor:
        return torch.from_dlpack(array).to(self.device)
