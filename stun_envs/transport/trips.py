"""Who goes from where to where, and by which way the scripted expert sends each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stun_envs.transport.config import TransportConfig
from stun_envs.transport.network import Network, city
from stun_envs.transport.reading import read_network

_SITES, _ROUNDS = 10, 3
_DELAY = 0.5
"""The steps that one more agent is taken to add to a link of capacity 1."""


@dataclass(frozen=True, eq=False)
class Trips:
    """A network with its travellers."""

    network: Network
    sites: NDArray
    """The nodes that a goal may be"""
    types: NDArray
    """[N]"""
    site_of: NDArray
    """[N]: the place of each agent's goal in `sites`"""
    origins: list[NDArray]
    """For each type, where its agents may start: its home, or one link from it"""

    @classmethod
    def of(cls, config: TransportConfig) -> Self:
        """Read the network, and check that every agent can reach its goal."""
        network = (
            city(config.capacity) if config.network is None else read_network(Path(config.network), config.capacity)
        )
        inside = network.in_largest_part()
        if config.largest_part:
            network = network.only(inside)
        elif not inside.all() and not (config.homes and config.goals):
            apart = " and ".join(network.describe(int(node)) for node in (inside.argmin(), inside.argmax()))
            raise ValueError(
                f"{config.network}: a goal could be unreachable, as there is no way in both directions between "
                f"{apart}; link them, name the homes and goals, or set largest_part=True"
            )
        near, far = _sides(network)
        homes = np.resize(_named(network, "home", config.homes, _spread(near, config.n_types)), config.n_types)
        goals = _named(network, "goal", config.goals, _spread(far, _SITES)[::-1])
        sites, site_of = np.unique(goals, return_inverse=True)
        site_of = np.resize(site_of[_spread(np.arange(len(goals)), config.n_types)], config.n_types)
        reaches, origins = np.isfinite(network.hops(sites, towards=True)), []
        for home, site in zip(homes, site_of, strict=True):
            if not reaches[site, home]:
                goal = network.describe(sites[site])
                raise ValueError(f"the goal {goal} is unreachable from the home {network.describe(home)}")
            around = np.append(home, network.ends[network.firsts[home] : network.firsts[home + 1]])
            origins.append(around[reaches[site, around]])
        types = np.arange(config.n_agents) * config.n_types // config.n_agents
        return cls(network, sites, types, site_of[types], origins)

    def routes(self, mind_congestion: bool = True) -> NDArray:
        """[N, V]: the next node of each agent, from anywhere.

        In turn, each agent takes the ways that are shortest once every link is lengthened by the others' use of it.
        """
        from scipy.sparse.csgraph import dijkstra

        network, count = self.network, len(self.network.names)
        hops, keys = np.empty((len(self.types), count), np.int32), network.starts * count + network.ends
        loads = np.zeros(len(keys))
        used = [np.zeros(0, np.intp)] * len(hops)
        for agent in np.tile(np.arange(len(hops)), _ROUNDS if mind_congestion else 1):
            at = self.origins[self.types[agent]]
            np.subtract.at(loads, used[agent], share := 1 / len(at))
            costs = 1 + mind_congestion * _DELAY * loads / network.capacities
            goal = self.sites[self.site_of[agent]]
            before = dijkstra(network.graph(costs).T, indices=goal, return_predecessors=True)[1]
            hops[agent], links = np.where(before < 0, np.arange(count), before), [used[agent][:0]]
            while len(at := at[at != goal]):
                links.append(keys.searchsorted(at * count + hops[agent, at]))
                at = hops[agent, at].astype(np.int64)
            used[agent] = np.concatenate(links)
            np.add.at(loads, used[agent], share)
        return hops


def _sides(network: Network) -> tuple[NDArray, NDArray]:
    """The first and last quarter of the nodes: from west to east or, with no map, from one end to the other."""
    along = network.hops(int(network.hops(0).argmax())) if network.places is None else network.places[:, 0]
    order, quarter = along.argsort(stable=True), max(1, len(along) // 4)
    return order[:quarter], order[-quarter:]


def _spread(values: NDArray, count: int) -> NDArray:
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)]


def _named(network: Network, kind: str, names: object, default: NDArray) -> NDArray:
    if not isinstance(names, tuple):
        return default
    for name in names:
        if name not in network.names:
            raise ValueError(
                f"the {kind} {name!r} is an unknown node; the network has {', '.join(network.names[:5])}, ..."
            )
    return np.array([network.names.index(name) for name in names])
