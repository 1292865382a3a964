"""The options of Rover-Tower."""

from dataclasses import dataclass

from stun_envs.checks import check_count

MAX_AGENTS = 256


@dataclass(frozen=True)
class RoverTowerConfig:
    """Half of the agents are rovers, and half are towers."""

    n_agents: int = 4
    """The paper has 4 and 8"""
    max_cycles: int = 25

    def __post_init__(self) -> None:
        check_count("n_agents", self.n_agents, 2, MAX_AGENTS)
        if self.n_agents % 2:
            raise ValueError(f"n_agents must be even, with a tower for each rover, not {self.n_agents}")
