"""A Stable-Baselines3 model as a partner."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.networks import Network, choose_actions
from stun_agents.partners.protocol import Choose, Partner, Seat


@dataclass
class _SB3Partner(Partner):
    policy: Any
    normaliser: Any
    deterministic: bool
    exploration: float
    latent: ArrayLike | None = None

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        seat.require("the SB3 model", self.policy.observation_space.shape, self.policy.action_space)

        def choose(observations: NDArray, masks: NDArray | None, first: NDArray | None) -> NDArray:
            scores = self._scores(observations)
            if self.deterministic:
                return choose_actions(scores, masks, 0.0, rng)
            if not hasattr(self.policy, "q_net"):
                return choose_actions(scores, masks, 1.0, rng)
            explores = rng.random(len(scores)) < self.exploration
            return choose_actions(np.where(explores[:, None], rng.random(scores.shape), scores), masks, 0.0, rng)

        return choose

    def _scores(self, observations: NDArray) -> NDArray:
        # Not `predict`: it samples from the global generators.
        import torch

        if self.normaliser is not None:
            observations = self.normaliser.normalize_obs(observations)
        self.policy.set_training_mode(False)
        with torch.no_grad():
            inputs = torch.tensor(observations, device=self.policy.device)
            if hasattr(self.policy, "q_net"):
                return self.policy.q_net(inputs).cpu().numpy()
            return self.policy.get_distribution(inputs).distribution.logits.cpu().numpy()


def from_sb3(model: Any, deterministic: bool = False, *, latent: ArrayLike | None = None) -> Partner:
    """A partner that plays a loaded PPO, A2C or DQN model, as its `predict` would.

    If the model's env has a `VecNormalize`, its statistics as they stand now are applied.
    """
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.dqn.policies import DQNPolicy

    policy = getattr(model, "policy", None)
    if not isinstance(policy, ActorCriticPolicy | DQNPolicy) or hasattr(policy, "lstm_actor"):
        raise TypeError(
            f"from_sb3 takes a loaded PPO, A2C or DQN model, such as PPO.load(path), not {type(model).__name__}"
        )
    normaliser = copy.deepcopy(model.get_vec_normalize_env())  # Its copy leaves the env behind.
    return _SB3Partner(policy, normaliser, deterministic, getattr(model, "exploration_rate", 0.0), latent)


def actor_network(model: Any) -> Network:
    """Copy the MLP that gives an SB3 model's logits or Q-values."""
    policy = model.policy
    if hasattr(policy, "q_net"):
        return Network.from_torch(policy.q_net.q_net)
    return Network.from_torch([*policy.mlp_extractor.policy_net, policy.action_net])
