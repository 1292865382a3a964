"""COMA (Foerster and others, 2018): an actor-critic whose advantage is counterfactual.

The critic is Q(s, a_-i, .) = V(s) + a network on the input and the mean of the others' actions. Its target
is the lambda-return that SB3 computes from V.
"""

from typing import Any

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch.nn import functional

from stun_agents.networks import torch_mlp
from stun_agents.training.ppo import BatchedA2C, CentralCriticPolicy


class COMAPolicy(CentralCriticPolicy):
    """An input holds the others' actions of the step before, in `action_columns`."""

    def __init__(self, *args: Any, action_columns: slice, **kwargs: Any) -> None:
        self.action_columns = action_columns
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        assert isinstance(self.net_arch, list)
        others = self.action_columns.stop - self.action_columns.start
        widths = [self.features_dim + others, *self.net_arch, int(self.action_space.n)]  # type: ignore[attr-defined]
        self.action_values = torch_mlp(widths, self.activation_fn.__name__)  # First, so that it is optimised too.
        for values in self.action_values[-1].parameters():  # No action is preferred until there is evidence.
            torch.nn.init.zeros_(values)
        super()._build(lr_schedule)


def counterfactual_advantages(values: torch.Tensor, log_probs: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    """Q(s, a) - sum over b of pi(b) Q(s, (a_-i, b)), from values and log-probabilities [B, A]: COMA's Eq. 4."""
    return values.gather(1, actions[:, None])[:, 0] - (log_probs.exp() * values).sum(1)


class COMA(BatchedA2C):
    """One gradient step on each rollout."""

    policy: COMAPolicy

    def train(self) -> None:
        policy, buffer = self.policy, self.rollout_buffer
        self._update_learning_rate(policy.optimizer)
        columns, last, samples = policy.action_columns, self._tensor(self._last_obs), buffer.samples
        others = torch.cat([samples.observations[1:, :, columns], last[None, :, columns]])
        inputs, taken, actions, returns = (
            each.flatten(0, 1) for each in (samples.observations, others, samples.actions, samples.returns)
        )
        distribution: Any = policy.get_distribution(inputs)
        state_values = policy.predict_values(inputs)
        values = state_values.detach() + policy.action_values(torch.cat([inputs, taken], 1))
        fitted = torch.cat([state_values, values.gather(1, actions[:, None])], 1)
        advantages = counterfactual_advantages(values, distribution.log_probs.T, actions).detach()
        # Scaled as A2C's would be. By their own spread, an untrained critic's noise would outweigh the entropy.
        gain = advantages / float(buffer.advantages.std() + 1e-8) * distribution.log_prob(actions)
        loss = 2 * self.vf_coef * functional.mse_loss(fitted, returns[:, None].expand_as(fitted))
        policy.optimizer.zero_grad()
        (loss - gain.mean() - self.ent_coef * distribution.entropy().mean()).backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
        policy.optimizer.step()
