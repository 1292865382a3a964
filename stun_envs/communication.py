"""A scripted expert for mpe2's Cooperative Communication, `simple_speaker_listener_v4`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs.batch import Script

_COAST = 0.4
"""How far a unit of velocity carries the listener once it stops pushing: 0.1 / (1 - 0.75)."""

_NEAR = 0.1
"""Half of the way that one push carries it."""


def communication_expert(env: Any, agent: str) -> Script | None:
    """The script for a seat, if `env` is that game with discrete actions."""
    if getattr(env, "metadata", {}).get("name") != "simple_speaker_listener_v4" or env.continuous_actions:
        return None
    return _speak if agent.startswith("speaker") else _listen


def _speak(observations: NDArray) -> NDArray:
    return observations.argmax(1)


def _listen(observations: NDArray) -> NDArray:
    velocities, offsets, messages = np.split(observations, [2, 8], 1)
    rows = np.arange(len(observations))
    gaps = offsets.reshape(-1, 3, 2)[rows, messages.argmax(1)] - _COAST * velocities
    axes = np.abs(gaps).argmax(1)
    pushes = 1 + 2 * axes + (gaps[rows, axes] > 0)
    return np.where(messages.any(1) & (np.abs(gaps[rows, axes]) > _NEAR), pushes, 0)
