"""What a partner is: something that can be seated, and then plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_envs import BatchEnv
from stun_envs.checks import check_choice, check_seed

Choose = Callable[[NDArray, NDArray | None, NDArray | None], ArrayLike]
"""(observations [B, D], masks [B, A] or None, first [B] or None) -> actions [B]"""


@dataclass(frozen=True)
class Seat:
    """One place in an env, with its spaces."""

    name: str
    observation_space: spaces.Box
    action_space: spaces.Discrete

    @classmethod
    def of(cls, env: Any, agent: str) -> "Seat":
        """The seat `agent` of a PettingZoo env or a batch."""
        if isinstance(env, BatchEnv):
            check_choice("seat", agent, env.agents)
            return cls(agent, env.observation_spaces[agent], env.action_spaces[agent])
        check_choice("seat", agent, env.possible_agents)
        return cls(agent, env.observation_space(agent), env.action_space(agent))

    def require(self, who: str, observation_shape: tuple[int, ...] | None, actions: spaces.Space) -> None:
        """Refuse an agent that was made for other spaces."""
        if observation_shape != self.observation_space.shape or actions != self.action_space:
            raise ValueError(
                f"{who} takes observations of shape {observation_shape} and plays {actions}, but {self.name} "
                f"has {self.observation_space.shape} and {self.action_space}; seat an agent made for this env"
            )


class Player:
    """A partner in one seat, with its own memory and generator."""

    def __init__(self, seat: Seat, choose: Choose) -> None:
        self.seat = seat
        self._choose = choose

    def act(self, observations: ArrayLike, masks: ArrayLike | None = None, first: ArrayLike | None = None) -> NDArray:
        """Actions [B] for observations [B, D]. `first` marks the rows that start an episode."""
        rows, seat = np.asarray(observations, np.float32), self.seat
        if rows.shape[1:] != seat.observation_space.shape:
            wanted = f"[B, {', '.join(map(str, seat.observation_space.shape))}]"
            raise ValueError(f"the partner in {seat.name} takes observations {wanted}, not {rows.shape}")
        allowed, starts = (None if flags is None else np.asarray(flags, bool) for flags in (masks, first))
        actions = np.asarray(self._choose(rows, allowed, starts))
        if actions.shape != (len(rows),) or actions.dtype.kind not in "iu":
            problem = f"{actions.dtype} of shape {actions.shape} for {len(rows)} observations"
        elif (illegal := (actions < 0) | (actions >= seat.action_space.n)).any():
            problem = str(actions[illegal][0])
        else:
            return actions.astype(np.int64, copy=False)
        raise ValueError(
            f"the partner in {seat.name} returned {problem}; "
            f"an action is one integer from 0 to {seat.action_space.n - 1}"
        )


class Partner(ABC):
    """An agent that we do not control."""

    latent: ArrayLike | None = None
    """What the partner wants, if that is known. Evaluation gives it to the env, never to the teammate."""

    def seat(self, env: Any, agent: str, seed: int | None = None) -> Player:
        """Check the partner against the seat `agent` of a PettingZoo env or a batch, and sit it there."""
        check_seed(seed)
        seat = Seat.of(env, agent)
        # The name is part of the seed, so that seats given one seed do not move in lockstep.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(str(agent).encode())))
        return Player(seat, self._sit(seat, rng))

    @abstractmethod
    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose: ...
