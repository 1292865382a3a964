"""The learners, set up for thousands of slots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import nn

from stun_agents.networks import Network
from stun_agents.partners.sb3 import actor_network
from stun_agents.task import Task
from stun_agents.training.coma import COMA, COMAPolicy
from stun_agents.training.ppo import BatchedA2C, BatchedPPO, CentralCriticPolicy
from stun_agents.training.practice import PracticeTable
from stun_agents.training.regimens import LearnerConfig
from stun_agents.training.snapshots import restore, snapshot
from stun_agents.training.vec_env import TablesVecEnv


class Learner:
    """An SB3 model on tables. Use it inside `private_random_state`."""

    def __init__(
        self,
        task: Task,
        tables: Sequence[PracticeTable],
        config: LearnerConfig,
        seed: int,
        device: str = "cpu",
    ) -> None:
        self._task = task
        on_policy = config.algorithm != "dqn"
        env = TablesVecEnv(tables, flag_timeouts=not on_policy)
        network: dict[str, Any] = {
            "net_arch": list(config.hidden),
            "activation_fn": getattr(nn, config.activation),
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        }
        shared: dict[str, Any] = {"gamma": config.gamma, "seed": seed, "device": device}
        self._inputs, self._spread = tables[0].actor_inputs, tables[0].spread
        self.model: PPO | A2C | DQN
        if on_policy:
            network |= {"actor_inputs": self._inputs, "masked": task.layout.masked, "halved": config.halved}
            shared |= {"n_steps": config.rollout_steps, "gae_lambda": config.gae_lambda, "ent_coef": config.entropy}
            rollout = env.num_envs * config.rollout_steps
            minibatches = max(1, round(rollout / config.minibatch))
            size = rollout // max(n for n in range(1, minibatches + 1) if rollout % n == 0)
            shared["rollout_buffer_kwargs"] = {"minibatch": size}
        as_ppo_does: dict[str, Any] = {
            "use_rms_prop": False,
            "normalize_advantage": True,
            "max_drift": config.max_drift,
        }
        if config.algorithm == "ppo":
            self.model = BatchedPPO(
                CentralCriticPolicy, env, batch_size=size, n_epochs=config.epochs, policy_kwargs=network, **shared
            )
        elif config.algorithm == "a2c":
            self.model = BatchedA2C(CentralCriticPolicy, env, policy_kwargs=network, **as_ppo_does, **shared)
        elif config.algorithm == "coma":
            network["action_columns"] = tables[0].action_columns
            self.model = COMA(COMAPolicy, env, policy_kwargs=network, **as_ppo_does, **shared)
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
        """The policy alone, on raw features followed by a raw goal and any memory."""
        network, scales = actor_network(self.model), self._task.scales
        if not sees_goal:
            # These inputs were always 0, so they are untrained.
            network.weights[0][self._task.lens.size : len(scales.centre)] = 0
        memory = (0, self._inputs - len(scales.centre))
        return network.on_raw_inputs(np.pad(scales.centre, memory), np.pad(self._spread, memory, constant_values=1))

    def to_tree(self) -> dict[str, Any]:
        """The weights and the optimiser's moments."""
        return snapshot(self.model.policy, self.model.policy.optimizer)

    def restore(self, tree: dict[str, Any]) -> None:
        """Go on from `to_tree`."""
        restore(tree, self.model.policy, self.model.policy.optimizer)
