"""An env in which some seats are played by the teammate, and hidden."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from stun_envs.checks import check_choice, check_names

if TYPE_CHECKING:
    from stun_agents.teammate import STUNTeammate


class TeamedEnv(ParallelEnv):
    """`env` with only the partners' seats. The teammate is shown observations, masks and actions alone."""

    def __init__(self, env: ParallelEnv, teammate: "STUNTeammate") -> None:
        self.env, self.teammate = env, teammate
        self.possible_agents = [agent for agent in env.possible_agents if agent not in teammate.agents]
        self.metadata = env.metadata
        self.render_mode = getattr(env, "render_mode", None)
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        if hasattr(env.unwrapped, "mark_teammates"):
            env.unwrapped.mark_teammates(teammate.agents)
        self._observations: dict[str, Any] = {}
        self._masks: dict[str, dict[str, Any]] = {}

    @property
    def agents(self) -> list[str]:
        """The partners that are in the episode."""
        return [agent for agent in self.env.agents if agent in self.action_spaces]

    @property
    def unwrapped(self) -> ParallelEnv:
        return self.env.unwrapped

    @property
    def max_cycles(self) -> int:
        """The steps after which an episode is truncated."""
        return self.unwrapped.max_cycles

    @max_cycles.setter
    def max_cycles(self, value: int) -> None:
        self.unwrapped.max_cycles = value

    def observation_space(self, agent: str) -> spaces.Space:
        check_choice("seat", agent, self.possible_agents)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        check_choice("seat", agent, self.possible_agents)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        """Start an episode. The teammate keeps its belief."""
        return self._share(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Take an action for every partner; the teammate adds its own."""
        if not self._observations:
            raise RuntimeError("no episode is running; call reset() before step()")
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict from seat to action, not {type(actions).__name__}")
        check_names("seat", list(actions), self.possible_agents)
        joint = {**actions, **self.teammate.act(self._observations, self._masks)}
        results = self.env.step(joint)  # First, so that an action that the env refuses is not evidence.
        self.teammate.observe(self._observations, joint, self._masks)
        return self._share(*results)

    def state(self) -> Any:
        return self.env.state()

    def render(self, *_: Any) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _share(self, *results: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        observations, infos = results[0], results[-1]
        # Copies, since the caller may change what it is given before it steps.
        self._observations = {agent: np.array(observations[agent]) for agent in self.env.agents}
        self._masks = {
            agent: {"action_mask": np.array(info["action_mask"])}
            for agent, info in infos.items()
            if "action_mask" in info
        }
        hidden = self.teammate.agents
        return tuple({agent: value for agent, value in each.items() if agent not in hidden} for each in results)
