"""Transport behind the batch protocol."""

import os
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stun_envs.batch import BatchEnv, Layout, Script, View
from stun_envs.checks import check_choice
from stun_envs.mixing import NO_LATENT
from stun_envs.streams import Purpose
from stun_envs.transport import simulation
from stun_envs.transport.config import TransportConfig
from stun_envs.transport.trips import Trips


class TransportBatch(BatchEnv):
    """A batch of transport games. An agent sees its node and its goal, and names the node to go to."""

    def __init__(self, num_envs: int, config: TransportConfig) -> None:
        self.config, self.trips = config, Trips.of(config)
        super().__init__(num_envs, _describe(config, self.trips), config.max_cycles, None)
        network, origins = self.trips.network, [self.trips.origins[each] for each in self.trips.types]
        self._size, self._roads = len(network.names), (network.firsts, network.ends, network.capacities)
        self._goals = self.trips.sites[self.trips.site_of]
        self._origins, self._choices = np.concatenate(origins), np.array([len(each) for each in origins])
        self._nodes = np.zeros((num_envs, config.n_agents), np.int64)
        self._scratch = (np.zeros(config.n_agents, np.int64), np.zeros(len(network.ends), np.int64))

    def expert(self, agent: str) -> Script:
        """Shortest ways that allow for congestion."""
        check_choice("seat", agent, self.agents)
        return partial(follow, self._routes[self.agents.index(agent)])

    def masks_of(self, observations: NDArray) -> NDArray:
        return self._masks(observations[:, : self._size].argmax(1))

    @cached_property
    def _routes(self) -> NDArray:
        return self.trips.routes()

    def _start(self, envs: NDArray, scene: None) -> View:
        picks = (self._uniforms(envs, len(self.agents)) * self._choices).astype(int)
        self._nodes[envs] = self._origins[self._choices.cumsum() - self._choices + picks]
        return self._view(self._nodes[envs])

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        credits = np.empty((*actions.shape, 1), np.float32)
        draws = self._uniforms(np.arange(self.num_envs), len(self.agents), Purpose.STEP)
        simulation.step_envs(self._roads, self._goals, self._scratch, self._nodes, actions, draws, credits)
        return self._view(self._nodes), credits.sum(1), credits, np.zeros(self.num_envs, bool), self._first_extras()

    def _first_extras(self) -> dict[str, NDArray]:
        return {"at_goal": (self._nodes == self._goals).sum(1)}

    def _view(self, nodes: NDArray) -> View:
        observations = np.zeros((*nodes.shape, self._size + len(self.trips.sites)), np.float32)
        observations.reshape(nodes.size, -1)[np.arange(nodes.size), nodes.ravel()] = 1
        observations[:, np.arange(nodes.shape[1]), self._size + self.trips.site_of] = 1
        return View(observations, self._masks(nodes.ravel()).reshape(*nodes.shape, -1), np.ones(nodes.shape, bool))

    def _masks(self, nodes: NDArray) -> NDArray:
        masks = np.zeros((len(nodes), self._size), np.int8)
        simulation.allow(*self._roads[:2], nodes, masks)
        return masks

    def _states(self) -> NDArray:
        return self._nodes.astype(np.float32)

    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray:
        from stun_envs.transport.rendering import draw_traffic  # Loads pygame, which most runs never need.

        return draw_traffic(self.trips, self._nodes[env], is_teammate)


def follow(route: NDArray, observations: NDArray) -> NDArray:
    """The actions of an agent whose next node from anywhere is `route` [V]."""
    return route[observations[:, : len(route)].argmax(1)]


def _describe(config: TransportConfig, trips: Trips) -> Layout:
    size, ranks = len(trips.network.names), np.arange(config.n_agents) - trips.types.searchsorted(trips.types)
    agents = tuple(f"type{kind}_{rank}" for kind, rank in zip(trips.types, ranks, strict=True))
    seen = spaces.Box(0, 1, (size + len(trips.sites),), np.float32)
    return Layout(
        name="transport",
        version=0,
        agents=agents,
        observation_spaces=dict.fromkeys(agents, seen),
        action_spaces={agent: spaces.Discrete(size) for agent in agents},
        state_space=spaces.Box(0, size - 1, (config.n_agents,), np.float32),
        mixing=NO_LATENT,
        options=vars(config) | {"network": config.network and os.fspath(config.network)},
        masked=True,
    )
