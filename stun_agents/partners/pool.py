"""Partners that take turns in a seat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stun_agents.partners.protocol import Partner
from stun_envs.checks import check_count


@dataclass(frozen=True)
class Pool:
    """Partners to draw from. Seats that are given the same pool get the same partner."""

    partners: Sequence[Partner]
    every: int = 1
    """Episodes between draws"""
    in_order: bool = False
    """Go round the list, in place of drawing at random"""

    def __post_init__(self) -> None:
        check_count("every", self.every, 1, 10**12)
        object.__setattr__(self, "partners", tuple(self.partners))
        if not self.partners:
            raise ValueError("a pool needs at least one partner")
        for partner in self.partners:
            if not isinstance(partner, Partner):
                raise TypeError(
                    f"a {type(partner).__name__} is not a partner; wrap it with partners.from_function, from_sb3 or "
                    "from_torch, and seat a teammate with its own wrap()"
                )

    def draw(self, episode: int, rng: np.random.Generator) -> int | None:
        """The index of the partner for this episode, or None if the last one stays."""
        turn, since = divmod(episode, self.every)
        if since:
            return None
        return turn % len(self.partners) if self.in_order else int(rng.integers(len(self.partners)))
