"""One seat of anyone's PettingZoo env, as flat numbers: its shape, its observations and its masks."""

import copy
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv


class SeatShape(NamedTuple):
    """A seat chooses one of `action_count` actions or, where that is 0, a vector from `low` to `high`."""

    observation_size: int
    action_count: int
    low: Sequence[float] = ()
    high: Sequence[float] = ()

    @property
    def action_width(self) -> int:
        """The length of its mask, or of its continuous action."""
        return self.action_count or len(self.low)

    def own_action(self, padded: NDArray) -> Any:
        """The action as the env takes it, from this seat's place in a batch's array."""
        if self.action_count:
            return int(padded.flat[0])
        return padded[: len(self.low)].clip(self.low, self.high).astype(np.float32)

    def __str__(self) -> str:
        actions = f"Discrete({self.action_count})" if self.action_count else f"{list(self.low)} to {list(self.high)}"
        return f"observations of shape ({self.observation_size},) and actions {actions}"


def shape_of(agent: str, observations: spaces.Space, actions: spaces.Space) -> SeatShape:
    """The shape of a seat that a teammate can play and read."""
    size = observation_size(observations)
    if isinstance(actions, spaces.Discrete) and actions.start == 0:
        return SeatShape(size, int(actions.n))
    if isinstance(actions, spaces.Box) and len(actions.shape) == 1 and actions.is_bounded():
        return SeatShape(size, 0, tuple(actions.low.tolist()), tuple(actions.high.tolist()))
    raise ValueError(f"{agent} plays {actions}; use Discrete from 0, or a Box of one axis with finite bounds")


def names_no_action(chosen: NDArray, counts: NDArray) -> NDArray:
    """Whether each number is not one of its seat's `counts` actions. A continuous seat, with 0, takes any."""
    return (counts > 0) & ((chosen < 0) | (chosen >= counts) | (chosen % 1 != 0))


def observation_size(space: spaces.Space) -> int:
    """The length of a `flat` observation."""
    return len(flat(example(space))) if space.shape is None else math.prod(space.shape)


def example(space: spaces.Space) -> Any:
    """A point of `space`, always the same. The space's own generator is left as it was."""
    own = copy.deepcopy(space)
    own.seed(0)
    return own.sample()


def flat(observation: Any) -> NDArray:
    """An observation as a new float32 vector. A dict's parts come in the order of their keys, without the mask."""
    if isinstance(observation, Mapping):
        observation = tuple(observation[key] for key in sorted(observation) if key != "action_mask")
    if isinstance(observation, tuple):
        return np.concatenate([flat(part) for part in observation])
    return np.array(observation, np.float32).ravel()


def mask_of(observation: Any, info: Mapping[str, Any]) -> Any:
    """The action mask, from either of the places where PettingZoo allows it, or None."""
    if isinstance(observation, dict) and "action_mask" in observation:
        return observation["action_mask"]
    return info.get("action_mask")


def natural(name: str) -> list[str]:
    """A key that puts prey_2 before prey_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name]


def require_parallel(env: object, taker: str) -> None:
    """Refuse anything but a PettingZoo parallel env."""
    if not isinstance(env, ParallelEnv):
        raise TypeError(f"{taker} takes a PettingZoo ParallelEnv, such as parallel_env(), not {type(env).__name__}")
