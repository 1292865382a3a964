"""SB3's PPO and DQN, set up for thousands of slots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import nn

from stun_agents.networks import Network
from stun_agents.partners.sb3 import actor_network
from stun_agents.task import Task
from stun_agents.training.ppo import BatchedPPO, CentralCriticPolicy
from stun_agents.training.regimens import LearnerConfig
from stun_agents.training.vec_env import Table, TablesVecEnv


class Learner:
    """An SB3 model on tables. Use it inside `private_random_state`."""

    def __init__(
        self,
        task: Task,
        tables: Sequence[Table],
        config: LearnerConfig,
        seed: int,
        device: str = "cpu",
    ) -> None:
        self._task = task
        on_policy = config.algorithm == "ppo"
        env = TablesVecEnv(tables, flag_timeouts=not on_policy)
        network = {
            "net_arch": list(config.hidden),
            "activation_fn": getattr(nn, config.activation),
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        }
        shared: dict[str, Any] = {"gamma": config.gamma, "seed": seed, "device": device}
        self.model: PPO | DQN
        if on_policy:
            rollout = env.num_envs * config.rollout_steps
            minibatches = max(1, round(rollout / config.minibatch))
            self.model = BatchedPPO(
                CentralCriticPolicy,
                env,
                n_steps=config.rollout_steps,
                batch_size=rollout // max(n for n in range(1, minibatches + 1) if rollout % n == 0),
                n_epochs=config.epochs,
                gae_lambda=config.gae_lambda,
                ent_coef=config.entropy,
                policy_kwargs=network
                | {"actor_inputs": len(task.scales.centre), "masked": task.layout.masked, "halved": config.halved},
                **shared,
            )
        else:
            self.model = DQN(
                "MlpPolicy",
                env,
                buffer_size=200 * env.num_envs,
                learning_starts=10 * env.num_envs,
                batch_size=config.minibatch,
                train_freq=1,
                n_steps=3,
                target_update_interval=20 * env.num_envs,
                policy_kwargs=network,
                **shared,
            )
        self.model.set_logger(Logger(None, []))  # The default one makes a folder for every run.
        self._config = config

    def learn(self, steps: int, start: float = 0.0, stop: float = 1.0) -> None:
        """Train for `steps` agent-steps, as the part from `start` to `stop` of a run whose rate falls to 0."""
        model, first = self.model, self.model.num_timesteps

        def done(_: float) -> float:
            return start + (stop - start) * min((model.num_timesteps - first) / steps, 1)

        model.lr_schedule = lambda _: self._config.learning_rate * (1.02 - done(_))
        if isinstance(model, DQN):
            model.exploration_schedule = lambda _: max(1 - 4 * done(_), 0.05)
        else:
            model.ent_coef = self._config.entropy * (1 - self._config.entropy_fade * start)
        model.learn(steps, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

    def actor(self, sees_goal: bool) -> Network:
        """The policy alone, on raw features followed by a raw goal."""
        network, scales = actor_network(self.model), self._task.scales
        if not sees_goal:
            network.weights[0][self._task.lens.size :] = 0  # These inputs were always 0, so they are untrained.
        return network.on_raw_inputs(scales.centre, scales.spread)

    def to_tree(self) -> dict[str, Any]:
        """The weights and the optimiser's moments."""
        policy = self.model.policy
        moments = policy.optimizer.state_dict()["state"].values()
        return {"weights": _arrays(policy.state_dict()), "moments": [_arrays(each) for each in moments]}

    def restore(self, tree: dict[str, Any]) -> None:
        """Go on from `to_tree`."""
        policy = self.model.policy
        policy.load_state_dict(_tensors(tree["weights"]))
        moments = dict(enumerate(map(_tensors, tree["moments"])))
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
