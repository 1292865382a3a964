"""One run of imitation, in legs that can each be resumed from."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from stun_agents.imitation.adversarial import Adversarial
from stun_agents.imitation.cloning import clone_behaviour
from stun_agents.imitation.config import ImitateConfig, LearnerConfig
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.layers import Policies, sample
from stun_agents.imitation.scoring import FRESH, fresh_batch
from stun_agents.team_play import rewards_of
from stun_agents.training.snapshots import restore, snapshot
from stun_envs import BatchEnv

MAX_WEIGHTS = 60_000_000
"""Of all networks of all agents. A checkpoint takes about 13 bytes for each."""

_UPDATES_PER_LEG, _MOST_LEGS = 100, 100
_WARM_UP = 0.2
"""After a warm start the policies wait for this share of the run, so that untrained critics do not undo it."""
_WARM_RATE = 0.1
"""Then they learn at this share of their rate. At the full one, the critics' noise undoes it too."""


class Imitation:
    """The networks of one run, and its learning curve so far."""

    def __init__(
        self, shown: Demonstrations, make: Callable[[int], BatchEnv], config: ImitateConfig, learner: LearnerConfig
    ) -> None:
        _check_size(shown, config, learner)
        rng, self._steps_per_update = np.random.default_rng([config.seed, 0]), learner.envs * learner.steps_per_update
        self._shown, self._config = shown, config
        self._batch = make(learner.envs if config.switches else 1)  # Behaviour cloning plays in none.
        if config.warm_start:
            learner = replace(learner, policy_rate=_WARM_RATE * learner.policy_rate)
        self.policies = Policies(shown, learner.hidden, rng)
        self._adversarial = config.switches and Adversarial(self.policies, shown, config.switches, learner, rng)
        self._updates = (
            max(1, config.env_steps(len(shown.agents)) // self._steps_per_update) if self._adversarial else 0
        )
        self.fresh = fresh_batch(make)
        per_leg = max(
            _UPDATES_PER_LEG, 2 * self._batch.max_cycles // learner.steps_per_update
        )  # A leg restarts its envs.
        self.legs = 1 + min(-(-self._updates // per_leg), _MOST_LEGS)
        """The first is any behaviour cloning"""
        self.curve: list[tuple[int, float]] = []
        """After each leg: the env steps so far, and the return, which is shown and never learned from"""

    def train_leg(self) -> None:
        """Train the next leg."""
        leg, steps = len(self.curve), 0
        rng = np.random.default_rng([self._config.seed, 1, leg])
        if leg and self._adversarial:
            updates = np.array_split(np.arange(self._updates), self.legs - 1)[leg - 1]
            self._adversarial.learn(self._batch, updates / self._updates, _WARM_UP * self._config.warm_start, rng)
            steps = int(updates[-1] + 1) * self._steps_per_update
        elif self._config.warm_start or not self._adversarial:
            clone_behaviour(self.policies, self._shown, rng)

        def play(observations: NDArray, masks: NDArray, first: NDArray) -> NDArray:
            with torch.no_grad():
                return sample(self.policies(*self.policies.by_agent(observations, masks)), rng).numpy().T

        self.curve.append((steps, float(rewards_of(self.fresh, play, FRESH).sum(1).mean())))

    def to_tree(self) -> dict[str, Any]:
        """All that the next leg needs."""
        learner = self._adversarial
        return {"curve": self.curve} | (snapshot(learner, learner.optimiser) if learner else snapshot(self.policies))

    def restore(self, tree: dict[str, Any]) -> None:
        """Go on from `to_tree`."""
        learner, self.curve = self._adversarial, [tuple(point) for point in tree["curve"]]
        restore(tree, learner or self.policies, learner.optimiser if learner else None)


def _check_size(shown: Demonstrations, config: ImitateConfig, learner: LearnerConfig) -> None:
    hidden, size, actions = learner.hidden, shown.observations.shape[1], shown.masks.shape[1]
    networks = 1 if config.switches is None else 2.5 + 0.75 * config.switches.particles
    means = (config.switches is not None and config.switches.critic == "type means") * (shown.types.max() + 1) * actions
    if (weights := len(shown.agents) * hidden * (networks * (size + hidden + actions) + means)) > MAX_WEIGHTS:
        raise ValueError(
            f"{config.method} would need about {weights:,.0f} weights here, and the limit is {MAX_WEIGHTS:,}; "
            "use fewer agents, smaller observations, fewer particles, or bc"
        )
