"""The one adversarial learner: a soft actor-critic, paid by the discriminators. It never reads the env's reward."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from stun_agents.imitation import discriminators
from stun_agents.imitation.config import LearnerConfig, Switches
from stun_agents.imitation.critics import Critics
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.layers import Policies, of_taken, sample
from stun_envs import BatchEnv

_BUFFER_NUMBERS = 2**27


class Transitions(NamedTuple):
    """Each is [N, B, ...]."""

    observations: torch.Tensor
    masks: torch.Tensor
    actions: torch.Tensor
    active: torch.Tensor
    next_observations: torch.Tensor
    next_masks: torch.Tensor
    goes_on: torch.Tensor


class Adversarial(nn.Module):
    """The policies, with all that trains them."""

    def __init__(
        self,
        policies: Policies,
        shown: Demonstrations,
        switches: Switches,
        config: LearnerConfig,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        size, actions = shown.observations.shape[1], shown.masks.shape[1]
        self.policies, self._shown, self._config = policies, shown, config
        self.critics = Critics(switches.critic, shown.types, (size, actions), config, rng)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        widths = (size, config.hidden, config.hidden // 2, actions)
        self.discriminators = discriminators.Discriminators(len(shown.agents), switches.particles, widths, rng)
        self._rates = (config.policy_rate, config.critic_rate, config.discriminator_rate)
        groups = [{"params": part.parameters()} for part in (policies, self.critics, self.discriminators)]
        self.optimiser = torch.optim.Adam(groups, betas=(0.8, 0.99), fused=True)

    def learn(self, batch: BatchEnv, shares: np.ndarray, frozen: float, rng: np.random.Generator) -> None:
        """Play and update once for each of `shares`, which say how far the run is. Policies wait until `frozen`."""
        config, step = self._config, batch.reset(int(rng.integers(2**31)))
        numbers = 2 * (step.observations.size + step.action_masks.size // 4)
        length = max(min(config.buffer // batch.num_envs, _BUFFER_NUMBERS // numbers), config.steps_per_update)
        buffer, played = None, 0
        for share in shares:
            for _ in range(config.steps_per_update):
                seen, masks = self.policies.by_agent(step.observations, step.action_masks)
                with torch.no_grad():
                    actions = sample(self.policies(seen, masks), rng)
                # Unlike `step`, this shows the masks at a time limit, from which the critic bootstraps.
                active, step = torch.from_numpy(step.active.T.copy()), batch.advance(actions.numpy().T)
                goes_on = torch.from_numpy(((step.active | step.truncated[:, None]) & ~step.terminated[:, None]).T)
                after = self.policies.by_agent(step.observations, step.action_masks)
                fresh = (seen, masks, actions, active, *after, goes_on)
                buffer = buffer or [
                    each.new_empty((len(each), length * batch.num_envs, *each.shape[2:])) for each in fresh
                ]
                for kept, each in zip(buffer, fresh, strict=True):
                    kept.narrow(1, played % length * batch.num_envs, batch.num_envs).copy_(each)
                step, played = batch.restart_finished(step), played + 1
            rows = torch.from_numpy(rng.integers(min(played, length) * batch.num_envs, size=config.batch))
            for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
                group["lr"] = rate * min(1, 2 * (1.01 - share))
            self.optimiser.param_groups[0]["lr"] *= share >= frozen
            self.update(Transitions(*(kept.index_select(1, rows) for kept in buffer or ())), rng)

    def update(self, played: Transitions, rng: np.random.Generator) -> None:
        """One step of the discriminators, the critics and the policies. Each agent's loss is its own mean."""
        config, weights = self._config, played.active / played.active.sum(1, keepdim=True).clamp(min=1)
        seen, _, taken = self._shown.draw(config.batch, rng)
        pairs = (played.observations, self.policies.standardised(seen)), (played.actions, torch.from_numpy(taken))
        ours, theirs = self.discriminators(*(torch.cat(both, 1) for both in pairs)).chunk(2, 2)
        telling = (functional.softplus(-ours) * weights[:, None]).sum() + functional.softplus(theirs).mean(2).sum()
        with torch.no_grad():
            after = self.policies(played.next_observations, played.next_masks)
            next_values = self._soft_value(after, self.targets(played.next_observations, sample(after, rng)))
            targets = discriminators.rewards(ours) + config.gamma * played.goes_on * next_values
        values = self.critics(played.observations, played.actions)
        errors = (of_taken(values, played.actions) - targets).square()
        gains = self._soft_value(self.policies(played.observations, played.masks), values.detach())
        self.optimiser.zero_grad()
        (telling + ((errors - gains) * weights).sum()).backward()
        self.discriminators.apply_stein()
        self.optimiser.step()
        with torch.no_grad():
            for target, live in zip(self.targets.parameters(), self.critics.parameters(), strict=True):
                target.lerp_(live, config.tau)

    def _soft_value(self, log_probs: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """E_pi[Q - beta log pi], summed over the agent's own actions, where MAAC draws one."""
        return (log_probs.exp() * (values - self._config.entropy * log_probs.clamp(min=-50))).sum(2)
