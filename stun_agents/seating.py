"""An env in which some seats are played for the user, and hidden. The teammate, partners and logs all build on it."""

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from stun_envs.checks import check_choice, check_names
from stun_envs.seats import mask_of


class Turn(NamedTuple):
    """What every seat saw and did in one step, hidden or not. It holds no reward and no other info."""

    observations: dict[str, Any]
    masks: dict[str, Any]
    actions: dict[str, Any]


class SeatedEnv(ParallelEnv):
    """`env` without the seats in `hidden`. These wrappers stack in any order, since each passes its turn outwards."""

    def __init__(self, env: ParallelEnv, hidden: Collection[str]) -> None:
        self.env, self.hidden = env, frozenset(hidden)
        self.possible_agents = [agent for agent in env.possible_agents if agent not in self.hidden]
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        if hasattr(env, "state_space"):
            self.state_space = env.state_space
        self.teammates: Collection[str] = ()
        """Those of the hidden seats that a teammate plays"""
        self.last_turn = Turn({}, {}, {})
        self._inner = next((layer for layer in layers(env) if isinstance(layer, SeatedEnv)), None)
        self._observations: dict[str, Any] = {}
        self._masks: dict[str, Any] = {}

    @property
    def agents(self) -> list[str]:
        """The user's seats that are in the episode."""
        return [agent for agent in self.env.agents if agent not in self.hidden]

    @property
    def running(self) -> bool:
        """Whether any seat, hidden or not, is in an episode."""
        return bool(self._observations) or (self._inner is not None and self._inner.running)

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
        """Start an episode."""
        return self._share(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Take an action for each of the user's seats; the hidden seats add their own."""
        if not self.running:
            raise RuntimeError("no episode is running; call reset() before step()")
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict from seat to action, not {type(actions).__name__}")
        check_names("seat", list(actions), self.possible_agents)
        turn = Turn(self._observations, self._masks, {**actions, **self._play()})
        results = self.env.step(dict(turn.actions))  # First, so that an action that the env refuses is not witnessed.
        if self._inner is not None:
            turn = Turn(*(below | own for below, own in zip(self._inner.last_turn, turn, strict=True)))
        self.last_turn, shared = turn, self._share(*results)
        self._witness(turn)
        return shared

    def state(self) -> Any:
        return self.env.state()

    def render(self, *_: Any) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _play(self) -> dict[str, Any]:
        """The actions of the hidden seats, on `_observations` and `_masks`."""
        return {}

    def _witness(self, turn: Turn) -> None:
        """Take note of a step that the env accepted."""

    def _share(self, *results: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        observations, infos = results[0], results[-1]
        # Copies, since the caller or the env may change these before the step is witnessed.
        self._observations = {agent: _copy(observations[agent]) for agent in self.env.agents}
        masks = ((agent, mask_of(seen, infos.get(agent, {}))) for agent, seen in self._observations.items())
        self._masks = {agent: np.array(mask) for agent, mask in masks if mask is not None}
        return tuple({agent: value for agent, value in each.items() if agent not in self.hidden} for each in results)


def layers(env: Any) -> Iterator[Any]:
    """A wrapped env, and each env inside it."""
    while env is not None:
        yield env
        env = vars(env).get("env")


def seat_spaces(env: ParallelEnv) -> dict[str, tuple[Any, Any]]:
    """The observation and action space of every seat, those that wrappers hide included."""
    found: dict[str, tuple[Any, Any]] = {}
    for layer in reversed([env, *(layer.env for layer in layers(env) if isinstance(layer, SeatedEnv))]):
        found |= {agent: (layer.observation_space(agent), layer.action_space(agent)) for agent in layer.possible_agents}
    return found


def teammates_in(env: ParallelEnv) -> list[str]:
    """The seats that teammates play inside `env`."""
    return [agent for layer in layers(env) if isinstance(layer, SeatedEnv) for agent in layer.teammates]


def _copy(observation: Any) -> Any:
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)
