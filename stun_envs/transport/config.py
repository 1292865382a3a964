"""The options of transport."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from stun_envs.checks import check_count, check_number

MAX_AGENTS = 4096


@dataclass(frozen=True)
class TransportConfig:
    """Agents are split evenly among the types. Each type has a home and a goal."""

    n_agents: int = 50
    n_types: int = 5
    network: str | PathLike[str] | None = None
    """An edge list, or MATSim's network.xml or network.xml.gz. By default, a city of 56 nodes"""
    largest_part: bool = False
    """Keep only the largest part of the network in which every node can reach every other"""
    homes: Sequence[str | int] | None = None
    """A node's name for each type, or fewer to repeat them. By default, nodes on one side of the network"""
    goals: Sequence[str | int] | None = None
    """Likewise. By default, ten nodes on the other side"""
    capacity: float = 1.0
    """The agents that a link passes in a step, unless the file says otherwise"""
    max_cycles: int = 48

    def __post_init__(self) -> None:
        check_count("n_agents", self.n_agents, 1, MAX_AGENTS)
        check_count("n_types", self.n_types, 1, self.n_agents)
        check_number("capacity", self.capacity, 1e-3, 1e6)
        if not isinstance(self.network, str | PathLike | None):
            raise ValueError(f"network must be the path of an edge list or of a MATSim network, not {self.network!r}")
        if not isinstance(self.largest_part, bool):
            raise ValueError(f"largest_part must be True or False, not {self.largest_part!r}")
        for name in ("homes", "goals"):
            if (nodes := getattr(self, name)) is not None:
                listed = tuple(map(str, nodes if isinstance(nodes, list | tuple) else [nodes]))
                check_count(f"the number of {name}", len(listed), 1, self.n_types)
                object.__setattr__(self, name, listed)
