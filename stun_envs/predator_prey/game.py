"""Predator-prey behind the batch protocol."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs.batch import BatchEnv, View
from stun_envs.devices import Device
from stun_envs.predator_prey import simulation
from stun_envs.predator_prey.config import PredatorPreyConfig
from stun_envs.predator_prey.layout import describe


class PredatorPreyBatch(BatchEnv):
    """A batch of predator-prey games."""

    def __init__(self, num_envs: int, config: PredatorPreyConfig, device: Device) -> None:
        super().__init__(num_envs, describe(config), config.max_cycles, config.latent, device)
        self.config = config
        seats, xp = (num_envs, config.n_prey), device.xp
        self._rules = device.put(simulation.pack_rules(config))
        self._positions = xp.zeros((num_envs, config.n_prey + config.n_predators, 2), np.float32)
        self._chasers = xp.zeros(seats, np.int16)
        self._masks = xp.ones((*seats, len(simulation.MOVES)), np.int8)
        self._active = xp.ones(seats, bool)
        self._observations_shape = (*seats, *self.observation_spaces["prey_0"].shape)
        self._credits_shape = (*seats, len(config.components))

    def _start(self, envs: NDArray, scene: NDArray | None) -> View:
        if scene is None:
            uniforms = self._uniforms(envs, self._positions[0].size)
            scene = self.config.field_size * uniforms.reshape(len(envs), -1, 2)
        self._positions[envs] = scene
        observations = self.device.xp.empty((len(envs), *self._observations_shape[1:]), np.float32)
        self.device.run(simulation.observe_envs, len(envs), self._rules, self._positions[envs], observations)
        return View(observations, self._masks[envs], self._active[envs])

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        xp = self.device.xp
        observations = xp.empty(self._observations_shape, np.float32)
        credits = xp.empty(self._credits_shape, np.float32)
        components = xp.zeros(self._credits_shape[::2], np.float32)
        state = (self._rules, self._positions, self._chasers)
        self.device.run(simulation.step_envs, self.num_envs, *state, actions, observations, components, credits)
        view = View(observations, self._masks.copy(), self._active.copy())
        return view, components, credits, xp.zeros(self.num_envs, bool), {}

    def _check_scene(self, scene: Any) -> NDArray:
        counts = {"prey": self.config.n_prey, "predators": self.config.n_predators}
        if not isinstance(scene, Mapping) or set(scene) != set(counts):
            raise ValueError('a scene is {"prey": [[x, y], ...], "predators": [[x, y], ...]}')
        groups = []
        for kind, count in counts.items():
            points = np.asarray(scene[kind], np.float32)
            inside = (points >= 0) & (points <= self.config.field_size)
            if points.shape != ((count, 2) if count else (0,)) or not inside.all():
                wanted = f"{count} points [x, y] from 0 to {self.config.field_size:g}"
                raise ValueError(f"the scene's {kind} must be {wanted}, not {scene[kind]!r}")
            groups.append(points.reshape(count, 2))
        return self.device.put(np.concatenate(groups))

    def _states(self) -> NDArray:
        return 2 * self._positions.reshape(self.num_envs, -1) / np.float32(self.config.field_size) - 1

    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray:
        from stun_envs.predator_prey.rendering import draw_field  # Loads pygame, which most runs never need.

        return draw_field(self.config, self.device.get(self._positions[env]), is_teammate)
