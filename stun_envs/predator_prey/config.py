"""The options of predator-prey."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from stun_envs.checks import check_choice, check_count, check_names, check_number

COMPONENTS = ("greedy", "safety", "cost", "adult_greedy", "young_safety", "wolf_safety")
"""The last three are preferences: even-numbered prey are adults, and even-numbered predators wolves."""

MAX_ANIMALS = 1000
"""The most prey, and the most predators."""


@dataclass(frozen=True)
class PredatorPreyConfig:
    """Lengths are in field units, and speeds in field units per step."""

    n_prey: int = 4
    n_predators: int = 2
    components: tuple[str, ...] = COMPONENTS[:3]
    mixing: str = "linear"
    latent: ArrayLike | None = None
    max_cycles: int = 100
    field_size: float = 300.0
    prey_speed: float = 10.0
    predator_speed: float = 5.0
    view_radius: float = 200.0
    resource_radius: float = 200.0
    predation_radius: float = 80.0
    penalty: str = "graded"
    move_cost: float = 1.0

    def __post_init__(self) -> None:
        check_count("n_prey", self.n_prey, 1, MAX_ANIMALS)
        check_count("n_predators", self.n_predators, 0, MAX_ANIMALS)
        object.__setattr__(self, "components", check_names("component", self.components, COMPONENTS))
        if len(self.components) < 2:
            raise ValueError(f"give at least 2 components to mix; choose from: {', '.join(COMPONENTS)}")
        check_choice("penalty", self.penalty, ("graded", "flat"))
        for name in ("field_size", "view_radius", "resource_radius", "predation_radius"):
            check_number(name, getattr(self, name), 1e-3, 1e6)
        for name in ("prey_speed", "predator_speed", "move_cost"):
            check_number(name, getattr(self, name), 0, 1e6)

    @property
    def shows_kinds(self) -> bool:
        """Kinds are observed only where a preference makes them matter."""
        return not set(self.components).isdisjoint(COMPONENTS[3:])
