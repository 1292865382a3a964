"""`to_gymnasium`: the last seat of a PettingZoo parallel env as a Gymnasium env."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from stun_envs.seats import mask_of, require_parallel


class SingleAgentEnv(gymnasium.Env):
    """Its episode is the time that its seat spends in the env's."""

    def __init__(self, env: ParallelEnv) -> None:
        self.parallel_env, self.agent = env, env.possible_agents[0]
        self.observation_space, self.action_space = env.observation_space(self.agent), env.action_space(self.agent)
        self.metadata = {"render_modes": [], **getattr(env, "metadata", {})}
        self.render_mode = getattr(env, "render_mode", None)
        self._mask: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        results = self.parallel_env.reset(seed=seed, options=options)
        while self.agent not in self.parallel_env.agents:  # It joins later.
            results = self.parallel_env.step({})
        return self._own(results[0], results[-1])

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminations, truncations, infos = self.parallel_env.step({self.agent: action})
        observation, info = self._own(observations, infos)
        return observation, rewards[self.agent], bool(terminations[self.agent]), bool(truncations[self.agent]), info

    def action_masks(self) -> NDArray:
        """The actions allowed next, as sb3-contrib's `MaskablePPO` asks for them."""
        if self._mask is None:
            return np.ones(gymnasium.spaces.flatdim(self.action_space), bool)
        return np.array(self._mask, bool)

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()

    def _own(self, observations: dict[str, Any], infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        observation, info = observations[self.agent], dict(infos.get(self.agent, {}))
        self._mask = mask_of(observation, info)
        return observation, info


def to_gymnasium(env: ParallelEnv) -> SingleAgentEnv:
    """The one seat that is left in `env`, as a Gymnasium env. The env itself stays at `.parallel_env`."""
    require_parallel(env, "to_gymnasium")
    if len(env.possible_agents) != 1:
        raise ValueError(
            f"to_gymnasium needs exactly one seat, but the env has {list(env.possible_agents)}; "
            "fill the others with with_partners or a teammate's wrap"
        )
    return SingleAgentEnv(env)
