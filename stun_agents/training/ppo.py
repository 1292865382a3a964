"""SB3's PPO and A2C with a centralised critic. The updates are SB3's own."""

from typing import Any, Self

import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.distributions import CategoricalDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from torch import nn

from stun_agents.training.on_policy import OnTables


class _Categorical(CategoricalDistribution):
    """Keeps actions on the first axis: torch reduces over a short last axis many times slower."""

    def proba_distribution(self, action_logits: torch.Tensor) -> Self:
        self.log_probs = action_logits.T.contiguous().log_softmax(0)
        return self

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return self.log_probs.gather(0, actions[None])[0]

    def entropy(self) -> torch.Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(0)

    def sample(self) -> torch.Tensor:
        below = self.log_probs[:-1].exp().cumsum(0)
        return (below <= torch.rand_like(below[0])).sum(0)

    def mode(self) -> torch.Tensor:
        return self.log_probs.argmax(0)


class _LocalActor(MlpExtractor):
    """The critic reads the whole input; the actor, only its first `actor_inputs` numbers."""

    def __init__(
        self, inputs: int, actor_inputs: int, hidden: list[int], activation: type[nn.Module], halved: bool
    ) -> None:
        super().__init__(inputs, hidden, activation, "cpu")
        self.policy_net[0] = nn.Linear(actor_inputs, hidden[0])
        self._actor_inputs, self._halved = actor_inputs, halved

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self._run(self.value_net, features)

    def forward_actor(self, features: torch.Tensor) -> Any:
        """The hidden units, and the input itself, which SB3 hands on to where the masks are applied."""
        return self._run(self.policy_net, features[:, : self._actor_inputs]), features

    def _run(self, layers: nn.Module, features: torch.Tensor) -> torch.Tensor:
        if not self._halved:
            return layers(features)
        with torch.autocast("cpu", torch.bfloat16):
            return layers(features).float()


class CentralCriticPolicy(ActorCriticPolicy):
    """pi(a | o, B) with a critic that also sees the state (STUN, section 3.4, Eq. 7).

    If it is `masked`, an input ends with a 1 for each allowed choice and a 0 for each other. If it is `halved`,
    hidden layers run in bfloat16 on a CPU that has instructions for it, where that is twice as fast.
    """

    def __init__(
        self, *args: Any, actor_inputs: int, masked: bool = False, halved: bool = False, **kwargs: Any
    ) -> None:
        self._actor_inputs, self._masked = actor_inputs, masked
        self._halved = halved and torch.cpu._is_avx512_bf16_supported()  # torch 2.8 has no public way to ask.
        super().__init__(*args, **kwargs)
        self.action_dist = _Categorical(self.action_net.out_features)  # type: ignore[arg-type]

    def _get_action_dist_from_latent(self, latent_pi: Any) -> Distribution:
        hidden, features = latent_pi
        logits = self.action_net(hidden)
        if self._masked:
            # Low enough never to be drawn, and high enough that its exponential is no slow subnormal number.
            logits = logits + 60 * (features[:, -logits.shape[1] :] - 1)
        return self.action_dist.proba_distribution(logits)

    def _build_mlp_extractor(self) -> None:
        assert isinstance(self.net_arch, list)
        self.mlp_extractor = _LocalActor(
            self.features_dim, self._actor_inputs, self.net_arch, self.activation_fn, self._halved
        )


class BatchedPPO(PPO, OnTables):
    """PPO on tables."""


class BatchedA2C(A2C, OnTables):
    """A2C on tables. It leaves a rollout once its policy is `max_drift` away, as PPO does with a `target_kl`."""

    def __init__(self, *args: Any, max_drift: float | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if max_drift:
            self.rollout_buffer.is_stale = lambda samples: self._drift(samples) > max_drift

    @torch.no_grad()
    def _drift(self, samples: RolloutBufferSamples) -> float:
        log_ratio = self.policy.get_distribution(samples.observations).log_prob(samples.actions) - samples.old_log_prob
        return float((log_ratio.expm1() - log_ratio).mean())  # An estimate of the KL divergence.
