"""The one PettingZoo adapter: a single env is a batch of one."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from stun_envs.batch import BatchEnv, Script, Step
from stun_envs.checks import check_choice, check_names

if TYPE_CHECKING:
    from stun_envs.drawing import Window

Infos = dict[str, dict[str, Any]]
Transition = tuple[dict[str, NDArray], dict[str, float], dict[str, bool], dict[str, bool], Infos]


class LatentEnv(ParallelEnv):
    """A PettingZoo parallel env whose team reward is mixed by a hidden latent."""

    def __init__(self, batch: BatchEnv, render_mode: str | None, reveal_latent: bool) -> None:
        self.layout = layout = batch.layout
        self.metadata: dict[str, Any] = {
            "name": f"{layout.name}_v{layout.version}",
            "render_modes": ["human", "rgb_array"],
            "render_fps": 20,
            "is_parallelizable": True,
        }
        check_choice("render_mode", render_mode, [None, "human", "rgb_array"])
        self.render_mode = render_mode
        self.possible_agents = list(layout.agents)
        self.agents: list[str] = []
        self.observation_spaces = layout.observation_spaces
        self.action_spaces = layout.action_spaces
        self.state_space = layout.state_space
        self.mixing = layout.mixing
        self.component_names = batch.component_names
        self._batch = batch
        sizes = {agent: space.shape[0] for agent, space in layout.observation_spaces.items()}
        widest = max(sizes.values())
        self._shorter = {agent: size for agent, size in sizes.items() if size < widest}
        self._reveal_latent = reveal_latent
        self._teammates: tuple[str, ...] = ()
        self._window: Window | None = None

    @property
    def max_cycles(self) -> int:
        """The steps after which an episode is truncated."""
        return self._batch.max_cycles

    @max_cycles.setter
    def max_cycles(self, value: int) -> None:
        self._batch.max_cycles = value

    @property
    def latent(self) -> NDArray:
        """The latent of the episode now running, or just finished."""
        return self._batch.latents[0]

    def set_latent(self, latent: ArrayLike | None) -> None:
        """Change the latent at once, and for later episodes. None lets those draw from the prior again."""
        self._batch.set_latent(latent)

    def expert(self, agent: str) -> Script | None:
        """How the game's scripted expert plays this seat, if it has one."""
        return self._batch.expert(agent)

    def mark_teammates(self, agents: Sequence[str]) -> None:
        """Draw these seats as teammates and the rest as partners."""
        self._teammates = check_names("seat", agents, self.possible_agents)

    def observation_space(self, agent: str) -> spaces.Box:
        check_choice("seat", agent, self.possible_agents)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        check_choice("seat", agent, self.possible_agents)
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, NDArray], Infos]:
        """Start an episode. `options` may hold its "latent" and a "scene" to start from."""
        step = self._batch.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._present(step)

    def step(self, actions: Mapping[str, Any]) -> Transition:
        """Take one action for every agent."""
        agents = self.agents
        if not agents:
            raise RuntimeError("no episode is running; call reset() before step()")
        step = self._batch.advance(self._stack(actions))
        terminated, truncated = step.terminated.item(), step.truncated.item()
        if terminated or truncated:
            self.agents = []
        observations, infos = self._present(step)
        rewards = dict(zip(agents, step.rewards[0].tolist(), strict=True))
        return (
            observations,
            rewards,
            dict.fromkeys(agents, terminated),
            dict.fromkeys(agents, truncated),
            infos,
        )

    def state(self) -> NDArray:
        """The global state, without the latent."""
        return self._batch.states()[0]

    def render(self, *_: Any) -> NDArray | None:
        """Return a frame in `rgb_array` mode, or show it in `human` mode. RLlib passes a stray argument."""
        if self.render_mode is None:
            warnings.warn('to render, make the env with render_mode="rgb_array" or "human"', stacklevel=2)
            return None
        frame = self._batch.draw(0, self._teammates)
        if self.render_mode == "rgb_array":
            return frame
        if self._window is None:
            from stun_envs.drawing import Window  # Loads pygame, which most runs never need.

            self._window = Window(str(self), self.metadata["render_fps"])
        self._window.show(frame)
        return None

    def close(self) -> None:
        """Close the window and the real game, where there are any."""
        self._batch.close()
        if self._window is not None:
            self._window.close()
            self._window = None

    def _stack(self, actions: Mapping[str, Any]) -> NDArray:
        try:
            stacked = np.array([[actions[agent] for agent in self.agents]])
            if stacked.ndim == 2 and stacked.dtype.kind in "iu" and len(actions) == len(self.agents):
                return stacked
        except KeyError, IndexError, TypeError, ValueError:
            pass  # The slow path below finds which action is at fault.
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict from seat to action, not {type(actions).__name__}")
        check_names("seat", list(actions), self.agents)
        return np.array([[one_action(actions, agent, self.action_spaces[agent].n) for agent in self.agents]])

    def _present(self, step: Step) -> tuple[dict[str, NDArray], Infos]:
        rows, masks, components = step.observations[0], step.action_masks[0], step.components[0]
        observations, infos = {}, {}
        for seat, agent in enumerate(self.possible_agents):
            observations[agent] = rows[seat]
            infos[agent] = {"reward_components": components, "action_mask": masks[seat]}
        for agent, size in self._shorter.items():
            observations[agent] = observations[agent][:size]
        if step.extras:
            extras = {name: values.item() for name, values in step.extras.items()}
            for info in infos.values():
                info.update(extras)
        if self._reveal_latent:
            for info in infos.values():
                info["latent"] = self.latent
        if self.render_mode == "human":
            self.render()
        return observations, infos


def one_action(actions: Mapping[str, Any], agent: str, count: Any) -> int:
    """The action of `agent` as an int from 0 to `count` - 1, or an error that names the seat."""
    if agent not in actions:
        raise ValueError(f"no action for {agent}; give every live agent an integer from 0 to {count - 1}")
    action = actions[agent]
    value = action.item() if hasattr(action, "item") and np.prod(action.shape) == 1 else action
    if type(value) is not int or not 0 <= value < count:
        raise ValueError(f"the action of {agent} must be an integer from 0 to {count - 1}, not {action!r}")
    return value
