"""The options of SMAC."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from stun_envs.checks import check_choice, check_number
from stun_envs.smac.maps import Map, load_map
from stun_envs.smac.tables import shipped

COMPONENTS = ("conservative", "aggressive")
ALLY_AIS = (None, "closest", "attack_move")


@dataclass(frozen=True)
class SmacConfig:
    """`max_cycles` and `terrain` are the map's unless they are given."""

    map_name: Any = "5m_vs_6m"
    mixing: str = "linear"
    latent: ArrayLike | None = None
    max_cycles: int | None = None
    terrain: Any = None
    strict: bool = False
    backend: str = "simulator"
    position_scale: float = 28.0
    ally_ai: str | None = None

    def __post_init__(self) -> None:
        check_choice("backend", self.backend, ("simulator", "starcraft"))
        check_choice("value of strict", self.strict, (False, True))
        check_choice("ally_ai", self.ally_ai, ALLY_AIS)
        check_number("position_scale", self.position_scale, 1, 1000)
        if self.backend == "starcraft":
            check_choice("map of the real game", self.map_name, shipped("maps"))
            for name in ("terrain", "ally_ai", "position_scale"):
                if getattr(self, name) != getattr(SmacConfig, name):
                    raise ValueError(f'{name} is an option of the simulator; leave it out with backend="starcraft"')

    @cached_property
    def map(self) -> Map:
        """The map, on the terrain that was asked for."""
        named = load_map(self.map_name)
        return named if self.terrain is None else replace(named, terrain=self.terrain)
