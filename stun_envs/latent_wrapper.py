"""A latent-mixed team reward for anyone's PettingZoo parallel env."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from stun_envs.checks import check_count, check_names
from stun_envs.mixing import Mixing, make_mixing
from stun_envs.seats import require_parallel
from stun_envs.streams import Purpose, Streams

MAX_COMPONENTS = 16

Components = Callable[[Any, dict[str, Any], dict[str, Any], dict[str, Any]], Any]


class LatentWrapper(BaseParallelWrapper):
    """It is its own `unwrapped`, as our envs are. What it lacks is looked up in the env that it wraps."""

    def __init__(self, env: ParallelEnv, components: Components | None, mixing: Mixing) -> None:
        super().__init__(env)
        self.mixing, self.component_names = mixing, mixing.components
        self.shares: dict[str, NDArray] = {}
        """The part of the last step's components that each agent caused, if that was given"""
        self._components = components
        self._streams: Streams | None = None  # Made at the first reset, so that copies of an env differ.
        self._episode = 0
        self._latent: NDArray | None = None
        self._held: NDArray | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_"):
                raise
            return getattr(self.env.unwrapped, name)

    @property
    def unwrapped(self) -> LatentWrapper:
        return self

    @property
    def latent(self) -> NDArray:
        """The latent of the episode now running, or just finished."""
        if self._latent is None:
            raise RuntimeError("call reset() before the latent is drawn")
        return self._latent.copy()

    def set_latent(self, latent: ArrayLike | None) -> None:
        """Change the latent at once, and for later episodes. None lets those draw from the prior again."""
        self._held = None if latent is None else self.mixing.check(latent)
        if self._held is not None:
            self._latent = self._held

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        """Start an episode. `options` may hold its "latent"; the other keys go to the env."""
        others = dict(options or {})
        given = others.pop("latent", None)
        latent = self._held if given is None else self.mixing.check(given)
        if seed is not None or self._streams is None:
            self._streams, self._episode = Streams(seed), 0
        if latent is None:
            draws = self._streams.uniforms(Purpose.LATENT, np.array([0]), np.array([self._episode]), self.mixing.size)
            latent = self.mixing.from_uniforms(draws)[0].astype(np.float32)
        self._latent, self._episode = latent, self._episode + 1
        observations, infos = self.env.reset(seed=seed, options=others or None)
        return observations, _reported(observations, infos, np.zeros(len(self.component_names), np.float32))

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Step the env, and pay every agent the mixing of the team's components."""
        if self._streams is None:
            raise RuntimeError("no episode is running; call reset() before step()")
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        found = rewards if self._components is None else self._components(self.env, actions, rewards, infos)
        if isinstance(found, Mapping):
            self.shares = {agent: self._vector(own) / len(found) for agent, own in found.items()}
            components = sum(self.shares.values(), np.zeros(len(self.component_names), np.float32))
        else:
            self.shares, components = {}, self._vector(found)
        paid = dict.fromkeys(rewards, float(self.mixing(self._latent, components)))
        return observations, paid, terminations, truncations, _reported(observations, infos, components)

    def render(self, *_: Any) -> Any:
        return self.env.render()

    def _vector(self, values: Any) -> NDArray:
        try:
            return np.asarray_chkfinite(values, np.float32).reshape(len(self.component_names)).copy()
        except TypeError, ValueError:
            source = "the env's reward was" if self._components is None else "the components function returned"
            names = self.component_names
            raise ValueError(f"{source} {values!r}, not {len(names)} finite numbers ({', '.join(names)})") from None


def with_latent(
    env: ParallelEnv,
    components: Components | None = None,
    names: Sequence[str] | None = None,
    latent: ArrayLike | None = None,
    *,
    mixing: str = "linear",
    centres: ArrayLike = 0.0,
    scales: ArrayLike = 1.0,
) -> LatentWrapper:
    """Give any PettingZoo parallel env a team reward that is mixed by a hidden latent.

    Args:
        env: The env. Its own rewards are replaced.
        components: `components(env, actions, rewards, infos)` returns the k numbers of the step just taken,
            or a dict with k numbers for each agent, whose mean is the team's. Leave it out if the env's rewards
            are such vectors already, as in MOMAland.
        names: A name for each component. With vector rewards they may be left out.
        latent: Fixes the latent; otherwise each episode draws one from the prior.
        mixing: "linear", "softmax" or "single_layer".
        centres: Each component's usual value, for "single_layer" alone.
        scales: Each component's usual deviation, for "single_layer" alone.
    """
    require_parallel(env, "with_latent")
    if components is not None and not callable(components):
        raise TypeError("components must be a function of (env, actions, rewards, infos); give their names as names=")
    if names is None:
        rewards = getattr(env, "reward_space", None) or getattr(env.unwrapped, "reward_space", None)
        if components is not None or rewards is None:
            raise ValueError('give the components their names, such as names=("near", "calm")')
        names = [f"objective_{index}" for index in range(rewards(env.possible_agents[0]).shape[0])]
    check_count("the number of components", len(names), 2, MAX_COMPONENTS)
    names = check_names("component", names, list(map(str, names)))
    try:
        constants = np.asarray_chkfinite([np.broadcast_to(each, len(names)) for each in (centres, scales)], float)
    except ValueError:
        raise ValueError(f"centres and scales must each be 1 or {len(names)} finite numbers") from None
    if constants[1].min() <= 0:
        raise ValueError(f"scales must be above 0, not {scales!r}")
    wrapped = LatentWrapper(env, components, make_mixing(mixing, names, *constants.tolist()))
    wrapped.set_latent(latent)
    return wrapped


def _reported(agents: Mapping[str, Any], infos: Mapping[str, Any], components: NDArray) -> dict[str, Any]:
    return {**infos, **{agent: {**infos.get(agent, {}), "reward_components": components} for agent in agents}}
