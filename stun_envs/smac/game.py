"""SMAC behind the batch protocol: what both backends share, and the simulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_envs.batch import BatchEnv, View
from stun_envs.devices import CPU, Device
from stun_envs.smac import battle, features, spawning
from stun_envs.smac.config import SmacConfig
from stun_envs.smac.layout import describe
from stun_envs.smac.records import UNIT, pack_stats
from stun_envs.smac.scoring import score
from stun_envs.smac.terrain import rectangles, survey


class SmacBatch(BatchEnv):
    """A batch of battles. A backend keeps `_units` and `_masks` up to date."""

    def __init__(self, num_envs: int, config: SmacConfig, device: Device) -> None:
        layout = describe(config)
        assert layout.unit_rows is not None
        self.config, self._rows = config, layout.unit_rows
        limit = config.map.limit if config.max_cycles is None else config.max_cycles
        super().__init__(num_envs, layout, limit, config.latent, device)
        stats = pack_stats(config.map, config.ally_ai == "attack_move")
        self._stats, self._fresh = device.put(stats), device.put(spawning.fresh_units(stats))
        self._units = device.put(np.zeros((num_envs, len(stats)), UNIT))
        self._masks = device.xp.zeros((num_envs, len(self.agents), int(self._action_counts[0])), np.int8)

    def overviews(self) -> NDArray:
        self._require_reset("there is a state")
        overviews = self.device.xp.zeros((self.num_envs, len(self.agents), features.OVERVIEW_SIZE), np.float32)
        self.device.run(features.overview_envs, self.num_envs, self._units, self._stats, overviews)
        return overviews

    def _first_extras(self) -> dict[str, NDArray]:
        return score(self.device, self._units, self._stats, len(self.agents)).extras

    def _check_actions(self, actions: ArrayLike) -> NDArray:
        checked = super()._check_actions(actions)
        if self.config.strict and not (allowed := np.take_along_axis(self._masks, checked[..., None], 2)).all():
            env, seat, _ = np.argwhere(allowed == 0)[0].tolist()
            choices = self._masks[env, seat].nonzero()[0].tolist()
            raise ValueError(f"the action {checked[env, seat]} of {self._place(env, seat)} is masked; use {choices}")
        return checked

    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray:
        from stun_envs.smac.rendering import draw_battle  # Loads pygame, which most runs never need.

        stats, units = map(self.device.get, (self._stats, self._units[env]))
        return draw_battle(self.config.map, stats, units, is_teammate)


class SimulatedBatch(SmacBatch):
    """Battles on our own simulator."""

    def __init__(self, num_envs: int, config: SmacConfig, device: Device) -> None:
        super().__init__(num_envs, config, device)
        self._cells, self._routes = map(device.put, survey(rectangles(config.map.terrain)))
        self._seeds = device.xp.zeros((num_envs, 1), np.uint64)
        self._pairs = device.xp.zeros((1 if device is CPU else num_envs, len(self._stats) ** 2 // 2 + 1, 4), np.int16)
        self._every_env = device.xp.arange(num_envs)

    def _start(self, envs: NDArray, scene: spawning.Scene | None) -> View:
        draws = self._uniforms(envs, spawning.draws_needed(self._stats) + 1)
        self._seeds[envs] = draws.view(np.uint64)[:, -1:]
        if scene is None:
            place = (self._fresh, self._stats, self._cells, len(self.agents))
            self.device.run(spawning.spawn_envs, len(envs), self._units, envs, *place, draws)
        else:  # Only a reset has a scene, and it starts every env.
            self._units, self._ages[:] = self.device.put(np.tile(scene.units, (self.num_envs, 1))), scene.step
        view = features.observe(self.device, self._units, envs, self._stats, self._cells, self._rows)
        self._masks[envs] = view.action_masks
        return view

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        units, stats, locks_on = self._units, self._stats, self.config.ally_ai == "closest"
        state = (units, stats, self._cells, self._routes, self._seeds, self._pairs)
        self.device.run(battle.step_envs, self.num_envs, *state, actions, self._masks, locks_on)
        view = features.observe(self.device, units, self._every_env, stats, self._cells, self._rows)
        self._masks[:] = view.action_masks
        return view, *score(self.device, units, stats, len(self.agents))

    def _check_scene(self, scene: Any) -> spawning.Scene:
        return spawning.read_scene(scene, self.config.map, *map(self.device.get, (self._stats, self._cells)))

    def _states(self) -> NDArray:
        units, stats = map(self.device.get, (self._units, self._stats))
        return self.device.put(features.states(units, stats, self._rows, self.config.position_scale))
