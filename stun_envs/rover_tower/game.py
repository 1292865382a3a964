"""Rover-Tower behind the batch protocol, and its scripted expert."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stun_envs.batch import BatchEnv, Layout, Script, View
from stun_envs.checks import check_choice
from stun_envs.mixing import NO_LATENT
from stun_envs.rover_tower import simulation
from stun_envs.rover_tower.config import RoverTowerConfig
from stun_envs.rover_tower.simulation import LANDMARKS, PUSHES, ROVER, SILENCE
from stun_envs.seats import SeatShape


class RoverTowerBatch(BatchEnv):
    """A batch of Rover-Tower games."""

    def __init__(self, num_envs: int, config: RoverTowerConfig) -> None:
        super().__init__(num_envs, _describe(config), config.max_cycles, None)
        self.config, self._pairs = config, config.n_agents // 2
        self._rovers = np.zeros((num_envs, self._pairs), ROVER)
        self._landmarks = np.zeros((num_envs, LANDMARKS, 2), np.float32)

    def expert(self, agent: str) -> Script:
        """A tower names the way along the axis with the larger gap, and a rover obeys the last message."""
        check_choice("seat", agent, self.agents)
        return partial(_obey if agent.startswith("rover") else _direct, self._pairs)

    def _start(self, envs: NDArray, scene: None) -> View:
        pairs, rovers = self._pairs, np.zeros((len(envs), self._pairs), ROVER)
        draws = self._uniforms(envs, 4 * pairs + 2 * LANDMARKS)
        order, choices, x, y, places = np.split(draws, pairs * np.arange(1, 5), 1)
        self._landmarks[envs] = landmarks = 2 * places.reshape(-1, LANDMARKS, 2) - 1
        goals = np.take_along_axis(landmarks, (LANDMARKS * choices).astype(int)[..., None], 1)
        rovers["x"], rovers["y"], rovers["goal_x"], rovers["goal_y"] = (
            2 * x - 1,
            2 * y - 1,
            goals[..., 0],
            goals[..., 1],
        )
        rovers["tower"], rovers["heard"] = order.argsort(1), SILENCE
        self._rovers[envs] = rovers
        return self._view(rovers)

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        credits = np.empty((*actions.shape, 1), np.float32)
        simulation.step_envs(self._rovers, actions, credits)
        return self._view(self._rovers), credits.sum(1), credits, np.zeros(self.num_envs, bool), {}

    def _view(self, rovers: NDArray) -> View:
        seats = (len(rovers), 2 * self._pairs)
        observations = np.zeros((*seats, self._pairs + len(PUSHES) + 4), np.float32)
        simulation.observe_envs(rovers, observations)
        return View(observations, np.ones((*seats, len(PUSHES)), np.int8), np.ones(seats, bool))

    def _states(self) -> NDArray:
        return np.stack([self._rovers[name] for name in ROVER.names or ()], 2, dtype=np.float32).reshape(
            self.num_envs, -1
        )

    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray:
        from stun_envs.rover_tower.rendering import draw_rovers  # Loads pygame, which most runs never need.

        return draw_rovers(self._rovers[env], self._landmarks[env], is_teammate)


def _describe(config: RoverTowerConfig) -> Layout:
    pairs = config.n_agents // 2
    kinds = {"rover": pairs + len(PUSHES) + 4, "tower": pairs + 4}
    sizes = {f"{kind}_{index}": size for kind, size in kinds.items() for index in range(pairs)}
    unbounded = partial(spaces.Box, -np.inf, np.inf, dtype=np.float32)
    return Layout(
        name="rover_tower",
        version=0,
        agents=tuple(sizes),
        observation_spaces={agent: unbounded((size,)) for agent, size in sizes.items()},
        action_spaces={agent: spaces.Discrete(len(PUSHES)) for agent in sizes},
        state_space=unbounded((pairs * len(ROVER.names or ()),)),
        mixing=NO_LATENT,
        options=dict(vars(config)),
        seat_shapes=tuple(SeatShape(size, len(PUSHES)) for size in sizes.values()),
    )


def _obey(pairs: int, observations: NDArray) -> NDArray:
    return observations[:, pairs : pairs + len(PUSHES)].argmax(1)


def _direct(pairs: int, observations: NDArray) -> NDArray:
    gaps = observations[:, pairs + 2 : pairs + 4] - observations[:, pairs : pairs + 2]
    return (gaps @ PUSHES.T).argmax(1)
