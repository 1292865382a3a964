"""A plain function as a partner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.protocol import Choose, Partner, Seat


@dataclass
class _FunctionPartner(Partner):
    function: Callable[[NDArray], Any]
    latent: ArrayLike | None = None

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        def choose(observations: NDArray, masks: NDArray | None, first: NDArray | None) -> ArrayLike:
            actions = [self.function(row) for row in observations.copy()]
            if any(isinstance(action, tuple) for action in actions):
                raise ValueError(f"the partner in {seat.name} returned a tuple; return the action alone")
            return actions

        return choose


def from_function(function: Callable[[NDArray], Any], *, latent: ArrayLike | None = None) -> Partner:
    """A partner that plays `function(observation) -> action`."""
    if not callable(function):
        raise TypeError(f"from_function takes a function of one observation, not {type(function).__name__}")
    return _FunctionPartner(function, latent)
