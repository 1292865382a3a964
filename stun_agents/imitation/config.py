"""The methods of imitation, and their settings."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from stun_envs.checks import check_choice, check_count

type Critic = Literal["own", "agents", "type means", "types"]
"""What a critic sees beside its agent's observation: nothing, attention over the other agents, every type's mean
action, or attention over the other types' mean actions."""


class Switches(NamedTuple):
    """All that the paper's five methods differ in."""

    critic: Critic
    particles: int


METHODS = {
    "bc": None,
    "ma-gail": Switches("own", 1),
    "ma-daac": Switches("agents", 1),
    "bayesian-ma-daac": Switches("agents", 4),
    "mtmfil": Switches("type means", 1),
    "bm3il": Switches("types", 4),
}


@dataclass(frozen=True)
class ImitateConfig:
    """Each field is also a keyword of `imitate`."""

    method: str = "bc"
    steps: int | None = None
    """Env steps of an adversarial method. By default 128,000, and more for a team of fewer than 8"""
    particles: int | None = None
    """Discriminators for each agent, in place of the method's own number"""
    warm_start: bool = False
    """Begin an adversarial method with behaviour cloning"""
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", str(self.method).lower().replace("_", "-"))
        check_choice("method", self.method, METHODS)
        if self.steps is not None:
            check_count("steps", self.steps, 1, 10**10)
        check_count("seed", self.seed, 0, 2**31 - 1)
        if self.particles is not None:
            check_count("particles", self.particles, 1, 64)
        if self.method == "bc" and (self.particles or self.warm_start or self.steps):
            raise ValueError(
                "steps, particles and a warm start are for the adversarial methods; choose one, such as bm3il"
            )

    def env_steps(self, agents: int) -> int:
        """`steps`, or its default. A small team's updates are cheap, so it gets more of them."""
        return self.steps or max(128_000, 1_024_000 // agents)

    @property
    def switches(self) -> Switches | None:
        """None for behaviour cloning."""
        own = METHODS[self.method]
        return own and own._replace(particles=self.particles or own.particles)


@dataclass(frozen=True)
class LearnerConfig:
    """One set serves every env and method."""

    hidden: int = 64
    heads: int = 4
    envs: int = 32
    steps_per_update: int = 4
    batch: int = 128
    buffer: int = 4096
    gamma: float = 0.8
    """Far below the paper's 0.99: a discriminator pays each pair at once, so a long horizon adds only noise"""
    entropy: float = 0.1
    policy_rate: float = 2e-3
    critic_rate: float = 4e-3
    discriminator_rate: float = 4e-3
    tau: float = 0.05
