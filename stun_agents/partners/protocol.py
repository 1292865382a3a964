"""What a partner is: something that can be seated, and then plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_agents.random_state import private_random_state
from stun_envs import BatchEnv
from stun_envs.batch import UnitRows
from stun_envs.checks import check_choice, check_seed
from stun_envs.seats import SeatShape, example, flat, shape_of

Choose = Callable[[Any, NDArray | None, NDArray | None], ArrayLike]
"""(observations [B, ...], masks [B, A] or None, first [B] or None) -> actions [B, ...]"""


@dataclass(frozen=True)
class Seat:
    """One place in an env, with its spaces."""

    name: str
    observation_space: Any
    action_space: Any
    everyone: tuple[str, ...]
    """All seats of the env, in order"""
    unit_rows: UnitRows | None = None

    @classmethod
    def of(cls, env: Any, agent: str) -> Seat:
        """The seat `agent` of a PettingZoo env or a batch."""
        if isinstance(env, BatchEnv):
            check_choice("seat", agent, env.agents)
            own = (env.observation_spaces[agent], env.action_spaces[agent])
            return cls(agent, *own, tuple(env.agents), env.layout.unit_rows)
        check_choice("seat", agent, env.possible_agents)
        rows = getattr(getattr(env.unwrapped, "layout", None), "unit_rows", None)
        # A wrapper may hide seats or rename them.
        everyone = env.unwrapped.possible_agents if agent in env.unwrapped.possible_agents else env.possible_agents
        return cls(agent, env.observation_space(agent), env.action_space(agent), tuple(everyone), rows)

    @property
    def index(self) -> int:
        """Its place among all seats."""
        return self.everyone.index(self.name)

    @property
    def shape(self) -> SeatShape:
        """Its spaces as flat numbers."""
        return shape_of(self.name, self.observation_space, self.action_space)

    def require(self, who: str, observation_shape: tuple[int, ...] | None, actions: spaces.Space) -> None:
        """Refuse an agent that was made for other spaces."""
        if observation_shape != self.observation_space.shape or actions != self.action_space:
            raise ValueError(
                f"{who} takes observations of shape {observation_shape} and plays {actions}, but {self.name} "
                f"has {self.observation_space.shape} and {self.action_space}; seat an agent made for this env"
            )

    def require_shape(self, who: str, shape: SeatShape) -> None:
        """Refuse one of our networks that was made for other spaces."""
        if (own := self.shape) != (*shape[:2], tuple(shape.low), tuple(shape.high)):
            raise ValueError(f"{who} has {shape}, but {self.name} has {own}; use one made for this env")


def numbers(observations: Any) -> NDArray:
    """Observations as a network takes them: float32, with each dict or tuple made one vector."""
    if isinstance(observations, np.ndarray):
        return observations.astype(np.float32, copy=False)
    return np.array([flat(observation) for observation in observations])


class Player:
    """A partner in one seat, with its own memory and generator."""

    def __init__(self, seat: Seat, partner: Partner, seed: int | None) -> None:
        self.seat = seat
        # The name is part of the seed, so that seats given one seed do not move in lockstep.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(str(seat.name).encode())))
        self._choose = partner._sit(seat, rng)

    def act(self, observations: Any, masks: ArrayLike | None = None, first: ArrayLike | None = None) -> NDArray:
        """Actions [B], or [B, A] if continuous, for observations [B, D]. `first` marks rows that start an episode.

        Where the seat's observations are dicts or tuples, give a list of them.
        """
        name, space = self.seat.name, self.seat.observation_space
        rows = list(observations) if space.shape is None else np.asarray(observations, space.dtype)
        if isinstance(rows, np.ndarray) and (rows.shape[1:] != space.shape or not rows.ndim):
            wanted = ", ".join(map(str, ("B", *space.shape)))
            raise ValueError(f"the partner in {name} takes observations [{wanted}], not {rows.shape}")
        allowed, starts = (None if flags is None else np.asarray(flags, bool) for flags in (masks, first))
        if allowed is not None and allowed.shape != (len(rows), getattr(self.seat.action_space, "n", None)):
            if isinstance(self.seat.action_space, spaces.Discrete):
                raise ValueError(f"masks for {name} must be [B, {self.seat.action_space.n}], not {allowed.shape}")
            allowed = None  # Only a discrete choice can be masked.
        if starts is not None and starts.shape != (len(rows),):
            raise ValueError(f"`first` for {name} must hold a flag for each of {len(rows)} rows, not {starts.shape}")
        try:
            actions = self._choose(rows, allowed, starts)
        except Exception as error:
            seen = f"observations of shape {space.shape}" if space.shape is not None else space
            raise ValueError(f"the partner in {name} failed on {seen}: {type(error).__name__}: {error}") from error
        return self._legal(actions, len(rows))

    def _legal(self, returned: Any, count: int) -> NDArray:
        space = self.seat.action_space
        try:
            actions = np.asarray(returned)
        except ValueError:
            actions = np.empty(count, object)
        if isinstance(space, spaces.Discrete) and actions.shape == (count, 1):
            actions = actions[:, 0]
        continuous = isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f"
        if actions.shape != (count, *space.shape) or actions.dtype.kind not in ("fiu" if continuous else "iu"):
            problem = f"{actions.dtype} of shape {actions.shape[1:]} for each observation"
        else:
            if isinstance(space, spaces.Discrete):
                legal = (actions >= space.start) & (actions < space.start + space.n)
            else:
                legal = np.array([action in space for action in actions.astype(space.dtype)], bool)
            if legal.all():
                return actions.astype(space.dtype, copy=False)
            problem = str(actions[~legal][0])
        raise ValueError(f"the partner in {self.seat.name} returned {problem}; an action is one point of {space}")


class Partner(ABC):
    """An agent that we do not control."""

    latent: ArrayLike | None = None
    """What the partner wants, if that is known. It is given to the env, never to the teammate."""

    _needs_trial: ClassVar[bool] = True

    def seat(self, env: Any, agent: str, seed: int | None = None) -> Player:
        """Check the partner against the seat `agent` of a PettingZoo env or a batch, and sit it there.

        It is tried once, on a made-up observation, with a memory and a generator that are then thrown away.
        """
        check_seed(seed)
        seat = Seat.of(env, agent)
        if seat.action_space.shape is None:
            raise ValueError(f"{agent} plays {seat.action_space}; a partner's actions must be numbers or arrays")
        if self._needs_trial:
            with private_random_state():
                Player(seat, self, 0).act([example(seat.observation_space)], first=[True])
        return Player(seat, self, seed)

    @property
    def _minds_seat(self) -> bool:
        """Whether it plays differently in seats that have the same spaces."""
        return False

    @abstractmethod
    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        """Return a method or a `partial`, not a closure, so that a deep copy of an env has its own memory."""
