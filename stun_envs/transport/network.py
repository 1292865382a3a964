"""A network of one-way links, each of which takes a step to cross."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from stun_envs.seats import natural

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_NODES, MAX_LINKS = 200_000, 1_000_000

Links = Mapping[tuple[str, str], float]
"""The capacity from one node to another."""

_COLUMNS, _ROWS = 8, 7
_MOUTHS = {"c4": (2, 3.4), "f4": (5, 3.4)}  # Off the grid, so that a picture shows the tunnel.


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes are numbered in the natural order of their names, so the order of a file's rows does not matter."""

    names: tuple[str, ...]
    firsts: NDArray
    """[V + 1]: the links from node v are those from firsts[v] up to firsts[v + 1]"""
    ends: NDArray
    capacities: NDArray
    places: NDArray | None
    """[V, 2], where they are known"""
    mentions: Mapping[str, str]
    """Where a file first names each node"""

    @classmethod
    def of(cls, links: Links, places: Mapping[str, tuple[float, float]], mentions: Mapping[str, str]) -> Self:
        """The network of the nodes that `links` touch."""
        names = tuple(sorted({name for link in links for name in link}, key=natural))
        numbers = {name: number for number, name in enumerate(names)}
        starts, ends = np.array([numbers[name] for link in links for name in link]).reshape(-1, 2).T
        order, known = np.lexsort((ends, starts)), np.array([places[name] for name in names]) if places else None
        firsts = starts[order].searchsorted(np.arange(len(names) + 1))
        return cls(names, firsts, ends[order], np.fromiter(links.values(), float)[order], known, mentions)

    @cached_property
    def starts(self) -> NDArray:
        """The node that each link leaves."""
        return np.arange(len(self.names)).repeat(np.diff(self.firsts))

    def graph(self, costs: NDArray | None = None) -> csr_array:
        """As SciPy takes it. By default each link costs 1."""
        from scipy.sparse import csr_array  # It takes a tenth of a second to load.

        values = np.ones(len(self.ends)) if costs is None else costs
        return csr_array((values, self.ends, self.firsts), shape=(len(self.names),) * 2)

    def hops(self, nodes: NDArray | int, towards: bool = False) -> NDArray:
        """[..., V]: the fewest links from `nodes` to each node, or towards them; infinity where there is no way."""
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self.graph().T if towards else self.graph(), indices=nodes)

    def in_largest_part(self) -> NDArray:
        """bool [V]: the largest set of nodes that can all reach each other."""
        from scipy.sparse.csgraph import connected_components

        parts = connected_components(self.graph(), connection="strong")[1]
        return parts == np.bincount(parts).argmax()

    def only(self, kept: NDArray) -> Self:
        """The network of the nodes marked in `kept`."""
        if kept.all():
            return self
        each = zip(self.starts, self.ends, self.capacities, strict=True)
        links = {(self.names[a], self.names[b]): capacity for a, b, capacity in each if kept[a] and kept[b]}
        if not links:
            raise ValueError("no two nodes of the network can reach each other")
        places = {} if self.places is None else dict(zip(self.names, self.places.tolist(), strict=True))
        return self.of(links, places, self.mentions)

    def describe(self, node: int) -> str:
        """A node's name, with its place in the file."""
        name = self.names[node]
        return f"{name!r} ({self.mentions[name]})" if name in self.mentions else repr(name)


def city(capacity: float) -> Network:
    """A grid of streets. Avenues feed one tunnel under its middle, which is the shortest way from west to east."""
    places = {f"{chr(ord('a') + x)}{y + 1}": (x, y) for x, y in product(range(_COLUMNS), range(_ROWS))}
    roads = [(a, b) for (a, p), (b, q) in product(places.items(), repeat=2) if abs(p[0] - q[0]) + abs(p[1] - q[1]) == 1]
    roads += [
        ("c4", "f4"),
        *((f"{side}{y + 1}", hub) for side, hub in (("b", "c4"), ("g", "f4")) for y in range(_ROWS)),
    ]
    return Network.of({link: capacity for road in roads for link in (road, road[::-1])}, places | _MOUTHS, {})
