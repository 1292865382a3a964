"""SB3's PPO with a centralised critic, and without its per-slot Python loops. The update is SB3's own."""

from typing import Any, Self

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import nn


class _Categorical(CategoricalDistribution):
    """Keeps actions on the first axis: torch reduces over a short last axis many times slower."""

    def proba_distribution(self, action_logits: torch.Tensor) -> Self:
        self._log_probs = action_logits.T.contiguous().log_softmax(0)
        return self

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return self._log_probs.gather(0, actions[None])[0]

    def entropy(self) -> torch.Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(0)

    def sample(self) -> torch.Tensor:
        below = self._log_probs[:-1].exp().cumsum(0)
        return (below <= torch.rand_like(below[0])).sum(0)

    def mode(self) -> torch.Tensor:
        return self._log_probs.argmax(0)


class _LocalActor(MlpExtractor):
    """The critic reads the whole input; the actor, only its first `actor_inputs` numbers."""

    def __init__(self, inputs: int, actor_inputs: int, hidden: list[int], activation: type[nn.Module]) -> None:
        super().__init__(inputs, hidden, activation, "cpu")
        self.policy_net[0] = nn.Linear(actor_inputs, hidden[0])
        self._actor_inputs = actor_inputs

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self.policy_net(features[:, : self._actor_inputs])


class CentralCriticPolicy(ActorCriticPolicy):
    """pi(a | o, B) with a critic that also sees the state (STUN, section 3.4, Eq. 7)."""

    def __init__(self, *args: Any, actor_inputs: int, **kwargs: Any) -> None:
        self._actor_inputs = actor_inputs
        super().__init__(*args, **kwargs)
        self.action_dist = _Categorical(self.action_net.out_features)  # type: ignore[arg-type]

    def _build_mlp_extractor(self) -> None:
        assert isinstance(self.net_arch, list)
        self.mlp_extractor = _LocalActor(self.features_dim, self._actor_inputs, self.net_arch, self.activation_fn)


class _Bootstrap(BaseCallback):
    """Adds gamma V(last observation) at time limits in one call, where SB3 makes one for each slot."""

    def _on_step(self) -> bool:
        model: Any = self.model
        last = model.env.last
        if last.truncated.any():
            with torch.no_grad():
                final = torch.as_tensor(last.final_observations[last.truncated], device=model.device)
                values = model.policy.predict_values(final).cpu().numpy()[:, 0]
            last.rewards[last.truncated] += model.gamma * values  # The array that SB3 is about to store.
        return True


class BatchedPPO(PPO):
    """PPO for a `TablesVecEnv` that does not flag its timeouts."""

    def _init_callback(self, callback: Any, progress_bar: bool = False) -> BaseCallback:
        return super()._init_callback([_Bootstrap(), *([callback] if callback else [])], progress_bar)

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """Our infos hold no episode statistics to collect."""
