"""A model of Stable-Baselines3 or sb3-contrib as a partner."""

import copy
import pickle
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.networks import Network
from stun_agents.partners.outputs import from_unit_range, sample_normal, to_actions
from stun_agents.partners.protocol import Choose, Partner, Seat
from stun_agents.random_state import private_random_state


@dataclass(eq=False)
class _SB3Partner(Partner):
    policy: Any
    normaliser: Any
    deterministic: bool
    exploration: float
    latent: ArrayLike | None = None

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        from stable_baselines3.common.preprocessing import is_image_space

        shape = self.policy.observation_space.shape
        if is_image_space(self.policy.observation_space) and shape != seat.observation_space.shape:
            shape = (*shape[1:], shape[0])  # SB3 moves the channels first when it trains.
        seat.require("the SB3 model", shape, self.policy.action_space)
        return _Play(self, rng).choose


class _Play:
    """Does what `predict` does, which we cannot call: it samples from the global generators."""

    def __init__(self, partner: _SB3Partner, rng: np.random.Generator) -> None:
        self._partner, self._rng = partner, rng
        self._memory: Any = None

    def choose(self, observations: Any, masks: NDArray | None, first: NDArray | None) -> NDArray:
        import torch

        partner, policy, rng, count = self._partner, self._partner.policy, self._rng, len(observations)
        if isinstance(observations, list):
            observations = {key: np.array([each[key] for each in observations]) for key in policy.observation_space}
        if partner.normaliser is not None:
            observations = partner.normaliser(observations)
        if policy.training:
            policy.set_training_mode(False)
        with torch.no_grad():
            inputs = policy.obs_to_tensor(observations)[0]
            outputs = self._outputs(inputs, np.zeros(count) if first is None else first).cpu().numpy()
        space = policy.action_space
        if policy.squash_output:
            if outputs.shape[1] > space.low.size:
                outputs = np.tanh(sample_normal(outputs, space, partner.deterministic, rng))
            return from_unit_range(outputs.reshape(-1, *space.shape), space)
        if not _has_values(policy):
            return to_actions(outputs, space, masks, partner.deterministic, rng)
        if not partner.deterministic:
            outputs = np.where(rng.random((count, 1)) < partner.exploration, rng.random(outputs.shape), outputs)
        return to_actions(outputs, space, masks, True, rng)

    def _outputs(self, inputs: Any, first: NDArray) -> Any:
        """Q-values, logits, means followed by log deviations, or TD3's actions."""
        import torch

        policy = self._partner.policy
        if _has_values(policy):
            return policy.q_net(inputs) if hasattr(policy, "q_net") else policy.quantile_net(inputs).mean(1)
        if hasattr(policy, "actor"):
            if not hasattr(policy.actor, "get_action_dist_params"):
                return policy.actor(inputs)
            means, log_deviations, more = policy.actor.get_action_dist_params(inputs)
            found = policy.actor.action_dist.proba_distribution(means, log_deviations, **more)
        elif hasattr(policy, "lstm_actor"):
            shape = (policy.lstm_actor.num_layers, len(first), policy.lstm_actor.hidden_size)
            if self._memory is None or self._memory[0].shape != shape:
                self._memory = tuple(torch.zeros((2, *shape), device=policy.device))
            starts = torch.tensor(first, dtype=torch.float32, device=policy.device)
            found, self._memory = policy.get_distribution(inputs, self._memory, starts)
        else:
            found = policy.get_distribution(inputs)
        parts = getattr(found, "distributions", None) or found.distribution
        if isinstance(parts, torch.distributions.Normal):
            return torch.cat([parts.mean, parts.stddev.log()], 1)
        return torch.cat([part.logits for part in parts], 1) if isinstance(parts, list) else parts.logits


def from_sb3(
    model: Any,
    deterministic: bool = False,
    *,
    vec_normalize: Any = None,
    trust: bool = False,
    latent: ArrayLike | None = None,
) -> Partner:
    """A partner that plays a model of SB3 or sb3-contrib as its `predict` would, with masks and memory.

    Args:
        model: The model, or the path of its .zip file.
        deterministic: Take the likeliest action, in place of sampling.
        vec_normalize: The `VecNormalize` that it was trained with, or the path of its file. By default, the one on
            the model's env. Its statistics are applied as they stand now.
        trust: Allows paths. Loading either kind of file runs any code that it holds.
        latent: What the partner wants.
    """
    from stable_baselines3.common.policies import BasePolicy

    paths = [each for each in (model, vec_normalize) if isinstance(each, str | PathLike)]
    if paths and trust is not True:
        raise ValueError(
            f"opening {paths[0]} would unpickle it, which runs any code that it holds; "
            "if you trust the file, pass trust=True, or --trust on the command line"
        )
    if isinstance(vec_normalize, str | PathLike):
        vec_normalize = pickle.loads(Path(vec_normalize).read_bytes())
    if isinstance(model, str | PathLike):
        policy, facts = _load(Path(model))
    elif isinstance(getattr(model, "policy", None), BasePolicy):
        policy, facts = model.policy, vars(model)
    else:
        raise TypeError(f"from_sb3 takes an SB3 model, such as PPO.load(path), or its path; not {type(model).__name__}")
    if vec_normalize is None:
        vec_normalize = facts.get("_vec_normalize_env")
        # An on-policy learner keeps raw observations only under a VecNormalize.
        if vec_normalize is None and "gae_lambda" in facts and facts.get("_last_original_obs") is not None:
            raise ValueError(
                "this model was trained under a VecNormalize, whose statistics are saved apart; pass it as "
                "vec_normalize=, or pass False if it left the observations alone"
            )
    normaliser = _Normaliser(vec_normalize) if vec_normalize and vec_normalize.norm_obs else None
    return _SB3Partner(policy, normaliser, deterministic, facts.get("exploration_rate", 0.0), latent)


def actor_network(model: Any) -> Network:
    """Copy the MLP that gives an SB3 model's logits or Q-values."""
    policy = model.policy
    if hasattr(policy, "q_net"):
        return Network.from_torch(policy.q_net.q_net)
    return Network.from_torch([*policy.mlp_extractor.policy_net, policy.action_net])


class _Normaliser:
    """A `VecNormalize`'s statistics, frozen. The wrapper itself cannot be copied once it is off its env."""

    def __init__(self, wrapper: Any) -> None:
        self._moments, self._epsilon, self._clip = copy.deepcopy(wrapper.obs_rms), wrapper.epsilon, wrapper.clip_obs

    def __call__(self, observations: Any) -> Any:
        if isinstance(observations, dict):
            return observations | {key: self._apply(observations[key], own) for key, own in self._moments.items()}
        return self._apply(observations, self._moments)

    def _apply(self, values: NDArray, moments: Any) -> NDArray:
        standard = (values - moments.mean) / np.sqrt(moments.var + self._epsilon)
        return standard.clip(-self._clip, self._clip).astype(np.float32)


def _has_values(policy: Any) -> bool:
    return hasattr(policy, "q_net") or hasattr(policy, "quantile_net")


def _load(path: Path) -> tuple[Any, dict[str, Any]]:
    """The policy alone. The file does not say which algorithm's `load` it needs, and that would reseed everything."""
    from stable_baselines3.common.save_util import load_from_zip_file
    from stable_baselines3.common.utils import ConstantSchedule

    with private_random_state():
        facts, weights, _ = load_from_zip_file(path, device="cpu")
        if not facts or "policy_class" not in facts:
            raise ValueError(f"{path} holds no SB3 model; give the file that model.save() wrote")
        options = facts["policy_kwargs"] | ({"use_sde": True} if facts.get("use_sde") else {})
        policy = facts["policy_class"](
            facts["observation_space"], facts["action_space"], ConstantSchedule(0), **options
        )
    policy.load_state_dict(weights["policy"])
    return policy, facts
