"""A type of unit and its stats."""

from dataclasses import dataclass

from stun_envs.checks import check_choice, check_count, check_names, check_number

HIT_GAP = 0.28
"""The seconds between the hits of one attack."""

RANGE_SLACK = 1.0
"""A begun attack survives its target moving this far out of range."""


@dataclass(frozen=True)
class Unit:
    """Times are game seconds, of which a step takes half. Lengths are cells."""

    health: float
    radius: float
    speed: float
    range: float
    """From edge to edge"""
    shield: float = 0
    armour: float = 0
    regeneration: float = 0
    """Health a second"""
    acceleration: float = 1000
    attributes: tuple[str, ...] = ()
    damage: float = 0
    bonus: float = 0
    """More damage to armoured units"""
    hits: int = 1
    period: float = 1
    wind_up: float = 0
    projectile_speed: float = 0
    """0 hits at once"""
    hits_air: bool = False
    healing: float = 0
    """Health a second. A healer has no weapon"""
    cooldown_scale: float = 16
    """Divides the cooldown, in game loops, in the state"""

    def __post_init__(self) -> None:
        known = ("light", "armoured", "biological", "air")
        object.__setattr__(self, "attributes", check_names("attribute", self.attributes, known))
        for name in ("health", "acceleration", "cooldown_scale"):
            check_number(name, getattr(self, name), 0.01, 1e5)
        for name in ("shield", "armour", "regeneration", "damage", "bonus", "projectile_speed", "healing"):
            check_number(name, getattr(self, name), 0, 1e5)
        check_number("radius", self.radius, 0.25, 1)
        check_number("speed", self.speed, 0, 6)
        check_number("range", self.range, 0.1, 32)
        check_number("period", self.period, 0.25, 100)
        check_number("wind_up", self.wind_up, 0, self.period / 2)
        check_count("hits", self.hits, 1, 8)
        check_choice("value of hits_air", self.hits_air, (False, True))
        if bool(self.damage) == bool(self.healing):
            raise ValueError("give it either damage or healing")
        flight = (self.range + RANGE_SLACK) / self.projectile_speed if self.projectile_speed else 0
        if flight + HIT_GAP * (self.hits - 1) > self.period - 0.2:
            raise ValueError("one attack must land 0.2 s before the next; raise its period or projectile_speed")
