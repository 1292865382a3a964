"""A plain function as a partner."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.protocol import Choose, Partner, Seat


@dataclass(eq=False)
class _FunctionPartner(Partner):
    function: Callable[..., Any]
    masked: bool
    latent: ArrayLike | None = None

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        return partial(self._choose, seat)

    def _choose(self, seat: Seat, observations: Any, masks: NDArray | None, first: NDArray | None) -> ArrayLike:
        if not self.masked:
            return [self.function(row) for row in observations.copy()]
        masks = np.ones((len(observations), seat.action_space.n), bool) if masks is None else masks.copy()
        return [self.function(row, mask) for row, mask in zip(observations.copy(), masks, strict=True)]


def from_function(function: Callable[..., Any], *, masked: bool = False, latent: ArrayLike | None = None) -> Partner:
    """A partner that plays `function(observation) -> action` or, if `masked`, `function(observation, mask)`."""
    if not callable(function):
        raise TypeError(f"from_function takes a function of one observation, not {type(function).__name__}")
    return _FunctionPartner(function, masked, latent)
