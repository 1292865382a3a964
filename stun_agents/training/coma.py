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
    """One pass over each rollout."""

    policy: COMAPolicy

    def train(self) -> None:
        policy, buffer = self.policy, self.rollout_buffer
        self._update_learning_rate(policy.optimizer)
        columns, last, samples = policy.action_columns, self._tensor(self._last_obs), buffer.samples
        others = torch.cat([samples.observations[1:, :, columns], last[None, :, columns]])
        for minibatch in buffer.minibatches(samples.observations, others, samples.actions, samples.returns):
            policy.optimizer.zero_grad()
            self._loss(*minibatch).backward()
            torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
            policy.optimizer.step()

    def _loss(
        self, inputs: torch.Tensor, others: torch.Tensor, actions: torch.Tensor, returns: torch.Tensor
    ) -> torch.Tensor:
        distribution: Any = self.policy.get_distribution(inputs)
        state_values = self.policy.predict_values(inputs)
        values = self.policy.action_values(torch.cat([inputs, others], 1))
        advantages = counterfactual_advantages(values, distribution.log_probs.T.detach(), actions)
        # Q is centred on V, so that V's errors are not credited to the commonest action.
        fitted = torch.cat([state_values, state_values.detach() + advantages[:, None]], 1)
        error = functional.mse_loss(fitted, returns[:, None].expand_as(fitted))
        # Scaled as A2C's would be. By their own spread, an untrained critic's noise would outweigh the entropy.
        gain = advantages.detach() / float(self.rollout_buffer.advantages.std() + 1e-8) * distribution.log_prob(actions)
        return 2 * self.vf_coef * error - gain.mean() - self.ent_coef * distribution.entropy().mean()
