"""Copies of anyone's PettingZoo parallel env, behind the batch protocol."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from stun_envs.batch import BatchEnv, Layout, Script, View
from stun_envs.checks import check_count
from stun_envs.communication import communication_expert
from stun_envs.mixing import NO_LATENT
from stun_envs.seats import flat, mask_of, names_no_action, shape_of

MAX_COPIES, MAX_AGENTS, MAX_OBSERVATION_SIZE = 4096, 256, 1024
MAX_STEPS = 1000
"""An env that states no `max_cycles` is truncated here at the latest."""


class CopiesBatch(BatchEnv):
    """Steps its copies one after another. Observations are flat, and padded with zeros to the longest."""

    def __init__(
        self, name: str, make: Callable[[], ParallelEnv], num_envs: int, options: dict[str, Any], latent: Any = None
    ) -> None:
        check_count("num_envs", num_envs, 1, MAX_COPIES)
        first = make()
        if not isinstance(first, ParallelEnv):
            raise ValueError(f"{name} returned {type(first).__name__}; return a PettingZoo parallel env")
        layout = _describe(name, first, options)
        super().__init__(num_envs, layout, _step_limit(first), latent)
        self._envs = [first, *(make() for _ in range(num_envs - 1))]
        if len({id(env.unwrapped) for env in self._envs}) < num_envs:
            raise ValueError(f"{name} returned the same env twice; make a new one in each call")
        assert layout.seat_shapes is not None
        self._shapes = layout.seat_shapes
        seats = (num_envs, len(self.agents))
        self._view = View(
            np.zeros((*seats, max(shape.observation_size for shape in self._shapes)), np.float32),
            np.zeros((*seats, max(shape.action_width for shape in self._shapes)), np.int8),
            np.zeros(seats, bool),
        )

    def blank_actions(self) -> NDArray:
        width = max(len(shape.low) for shape in self._shapes)
        return np.zeros((self.num_envs, len(self.agents), width), np.float32) if width else super().blank_actions()

    def overviews(self) -> NDArray:
        # Squashed, since nothing is known of their scale.
        return np.arcsinh(self._view.observations.mean(1, keepdims=True)).repeat(len(self.agents), 1)

    def expert(self, agent: str) -> Script | None:
        return expert_of(self._envs[0], agent)

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _start(self, envs: NDArray, scene: None) -> View:
        for env, draw in zip(envs.tolist(), self._uniforms(envs, 1)[:, 0], strict=True):
            self._look(env, *self._envs[env].reset(seed=int(draw * 2**31)))
        return self._copy_of_view(envs)

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        components = np.zeros((self.num_envs, len(self.component_names)), np.float32)
        credits = np.zeros((self.num_envs, len(self.agents), components.shape[1]), np.float32)
        terminated = np.zeros(self.num_envs, bool)
        for index, env in enumerate(self._envs):
            seats = self._view.active[index].nonzero()[0]
            joint = {self.agents[seat]: self._shapes[seat].own_action(actions[index, seat]) for seat in seats}
            observations, rewards, _, truncations, infos = env.step(joint)
            if self._own_rewards:
                credits[index, :, 0] = [rewards.get(agent, 0) / len(self.agents) for agent in self.agents]
                components[index] = credits[index].sum(0)
            else:
                components[index] = infos[next(iter(rewards))]["reward_components"]
                credits[index] = components[index] / len(self.agents)
            if shares := getattr(env.unwrapped, "shares", None):
                credits[index] = [shares.get(agent, 0 * components[0]) for agent in self.agents]
            self._look(index, observations, infos)
            if not env.agents and any(truncations.values()):
                self._ages[index] = self.max_cycles
            else:
                terminated[index] = not env.agents
        return self._copy_of_view(np.arange(self.num_envs)), components, credits, terminated, {}

    def _check_actions(self, actions: ArrayLike) -> NDArray:
        given, blank = np.asarray(actions), self.blank_actions()
        if blank.ndim == 2:
            return super()._check_actions(given)
        if given.shape != blank.shape or given.dtype.kind not in "fiu" or not np.isfinite(given).all():
            raise ValueError(f"actions must be finite numbers of shape {blank.shape}; got {given.dtype} {given.shape}")
        chosen = given[..., 0]
        if (illegal := names_no_action(chosen, self._action_counts)).any():
            env, seat = np.argwhere(illegal)[0]
            wanted = f"0 to {self._action_counts[seat] - 1}"
            raise ValueError(f"the action {chosen[env, seat]} of {self._place(env, seat)} is not one of {wanted}")
        return given

    def _look(self, env: int, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> None:
        rows, masks, active = (array[env] for array in self._view)
        living = self._envs[env].agents
        rows[:], masks[:], masks[:, 0] = 0, 0, 1
        for seat, (agent, shape) in enumerate(zip(self.agents, self._shapes, strict=True)):
            active[seat] = agent in living
            if agent in observations:
                row = flat(observations[agent])
                if len(row) != shape.observation_size or not np.isfinite(row).all():
                    raise ValueError(f"{agent} should see {shape.observation_size} finite numbers, but saw {row}")
                rows[seat, : len(row)] = row
            if active[seat]:
                mask = mask_of(observations[agent], infos.get(agent, {})) if shape.action_count else None
                masks[seat, : shape.action_width] = 1 if mask is None else mask

    def _copy_of_view(self, envs: NDArray) -> View:
        return View(*(array[envs] for array in self._view))

    def _states(self) -> NDArray:
        return self._view.observations.reshape(self.num_envs, -1).copy()

    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray:
        if (frame := self._envs[env].render()) is None:
            raise ValueError(f'to draw {self.layout.name}, make it with render_mode="rgb_array"')
        return frame


def expert_of(env: ParallelEnv, agent: str) -> Script | None:
    """The env's own `expert(agent)`, or ours for an env that we know."""
    inner = env.unwrapped
    return inner.expert(agent) if hasattr(inner, "expert") else communication_expert(inner, agent)


def _describe(name: str, env: ParallelEnv, options: dict[str, Any]) -> Layout:
    agents = tuple(env.possible_agents)
    check_count("the number of seats", len(agents), 1, MAX_AGENTS)
    shapes = tuple(shape_of(agent, env.observation_space(agent), env.action_space(agent)) for agent in agents)
    longest = max(shape.observation_size for shape in shapes)
    check_count("the size of an observation", longest, 1, MAX_OBSERVATION_SIZE)
    check_count("the number of actions", max(shape.action_width for shape in shapes), 1, MAX_OBSERVATION_SIZE)
    unbounded = functools.partial(spaces.Box, -np.inf, np.inf, dtype=np.float32)
    return Layout(
        name=name,
        version=0,
        agents=agents,
        observation_spaces={
            agent: unbounded((shape.observation_size,)) for agent, shape in zip(agents, shapes, strict=True)
        },
        action_spaces={agent: env.action_space(agent) for agent in agents},
        state_space=unbounded((len(agents) * longest,)),
        mixing=getattr(env.unwrapped, "mixing", NO_LATENT),
        options=options,
        masked=True,
        seat_shapes=shapes,
    )


def _step_limit(env: ParallelEnv) -> int:
    stated = getattr(env.unwrapped, "max_cycles", None)
    return stated if isinstance(stated, int) and stated > 0 else MAX_STEPS
