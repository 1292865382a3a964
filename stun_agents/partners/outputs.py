"""From what a network gives to actions, drawn with the partner's own generator."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stun_agents.networks import choose_actions


def to_actions(
    outputs: NDArray, space: Any, masks: NDArray | None, deterministic: bool, rng: np.random.Generator
) -> NDArray:
    """Actions in `space` from a score for each choice, or from means with or without log deviations after them.

    Integers are taken as actions already.
    """
    if outputs.dtype.kind in "iu":
        return outputs
    if np.isnan(outputs).any():
        raise ValueError("its network gave a NaN")
    if isinstance(space, spaces.Box):
        return sample_normal(outputs, space, deterministic, rng).clip(space.low, space.high)
    if isinstance(space, spaces.Discrete):
        _require_width(outputs, space, space.n)
        return space.start + choose_actions(outputs, masks, float(not deterministic), rng)
    if isinstance(space, spaces.MultiDiscrete):
        _require_width(outputs, space, space.nvec.sum())
        parts = np.split(outputs, space.nvec.cumsum()[:-1], 1)
        return space.start + np.stack([choose_actions(part, None, float(not deterministic), rng) for part in parts], 1)
    raise ValueError(f"a network cannot play {space}; wrap it with from_function")


def sample_normal(outputs: NDArray, space: spaces.Box, deterministic: bool, rng: np.random.Generator) -> NDArray:
    """The means of `outputs` or, if it has log deviations after them and is not `deterministic`, draws."""
    size = space.low.size
    _require_width(outputs, space, *((2 * size, size) if deterministic else (2 * size,)))
    means = outputs[:, :size]
    if not deterministic:
        means = means + np.exp(outputs[:, size:]) * rng.standard_normal(means.shape, np.float32)
    return means.reshape(-1, *space.shape)


def from_unit_range(actions: NDArray, space: spaces.Box) -> NDArray:
    """Stretch actions in [-1, 1] over the bounds of `space`."""
    return (space.low + (actions + 1) / 2 * (space.high - space.low)).clip(space.low, space.high)


def _require_width(outputs: NDArray, space: spaces.Space, *widths: Any) -> None:
    if outputs.ndim != 2 or outputs.shape[1] not in widths:
        wanted = " or ".join(f"({width},)" for width in widths)
        raise ValueError(f"its network gives outputs of shape {outputs.shape[1:]}, but {space} needs {wanted}")
