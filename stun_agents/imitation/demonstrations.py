"""A log as the learners read it, once it is known to fit the env."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stun_agents.logs.log import Log
from stun_agents.partners.protocol import Seat
from stun_envs import BatchEnv
from stun_envs.seats import SeatShape


@dataclass(frozen=True)
class Demonstrations:
    """Every seat's pairs, one seat after another, padded as in the batch."""

    agents: list[str]
    shapes: list[SeatShape]
    observations: NDArray
    masks: NDArray
    actions: NDArray
    counts: NDArray
    """[N]: each seat's rows"""
    centres: NDArray
    """[N, D], which with `spreads` standardise each seat's observations. Flags are left as they are"""
    spreads: NDArray

    @classmethod
    def of(cls, log: Log, batch: BatchEnv) -> Self:
        """Refuse a log that does not fit, with the first mismatch."""
        shapes = [Seat.of(batch, agent).shape for agent in batch.agents]
        _check_agents(log, batch, shapes)
        seats = np.array([batch.agents.index(name) for name in log.agents])[log.agent]
        counts = np.bincount(seats, minlength=len(shapes))
        if not counts.all():
            raise ValueError(f"the log has no step of {batch.agents[counts.argmin()]}")
        observations = log.observations[:, : max(shape.observation_size for shape in shapes)]
        masks, order = (
            _checked_masks(log, batch, np.array([shape.action_count for shape in shapes])[seats]),
            seats.argsort(stable=True),
        )
        observations = observations[order]
        centres, spreads = np.array([_units(own) for own in np.split(observations, counts.cumsum()[:-1])]).swapaxes(
            0, 1
        )
        return cls(list(batch.agents), shapes, observations, masks[order], log.actions[order], counts, centres, spreads)

    @property
    def types(self) -> NDArray:
        """[N]: seats whose names differ only in a last number are of one type, as is PettingZoo's custom."""
        return np.unique([re.sub(r"[_ -]?\d+$", "", str(agent)) for agent in self.agents], return_inverse=True)[1]

    def draw(self, size: int, rng: np.random.Generator) -> tuple[NDArray, NDArray, NDArray]:
        """Observations [N, size, D], masks [N, size, A] and actions [N, size]."""
        rows = (self.counts.cumsum() - self.counts)[:, None] + rng.integers(
            self.counts[:, None], size=(len(self.counts), size)
        )
        return self.observations[rows], self.masks[rows], self.actions[rows]


def _check_agents(log: Log, batch: BatchEnv, shapes: list[SeatShape]) -> None:
    env, seats = batch.layout.name, ", ".join(batch.agents[:6]) + ", ..." * (len(batch.agents) > 6)
    for name in log.agents:
        if name not in batch.agents:
            raise ValueError(f"the log has the agent {name!r}, but the seats of {env} are {seats}; check its options")
    for name, shape in zip(batch.agents, shapes, strict=True):
        if (widths := log.agents.get(name)) is None:
            raise ValueError(f"the log has no agent {name!r}, and every seat of {env} needs one; check its options")
        if not shape.action_count:
            raise ValueError(f"{name} acts continuously in {env}, and imitation needs discrete actions")
        for what, found, wanted in (
            ("observations of", widths.observation, shape.observation_size),
            ("masks of", widths.mask or shape.action_count, shape.action_count),
            ("continuous actions of", widths.action, 0),
        ):
            if found != wanted:
                raise ValueError(f"{name} has {what} {found} numbers in the log, but {wanted} in {env}")


def _checked_masks(log: Log, batch: BatchEnv, action_counts: NDArray) -> NDArray:
    def refuse(rows: NDArray, problem: str) -> None:
        if rows.any():
            raise ValueError(f"{log.describe(row := int(rows.argmax()))}: the action {log.actions[row]} {problem}")

    refuse(log.actions >= action_counts, f"is not one that {batch.layout.name} has")
    masks, rows = np.arange(action_counts.max()) < action_counts[:, None], np.arange(len(log))
    logged = np.array([widths.mask > 0 for widths in log.agents.values()])[log.agent]
    masks[logged, : log.masks.shape[1]] &= log.masks[logged]
    refuse(~masks[rows, log.actions], "is one that its mask forbids")
    if (the_envs := batch.masks_of(log.observations)) is not None:
        masks = the_envs > 0
        refuse(~masks[rows, log.actions], f"is one that the mask of {batch.layout.name} forbids there")
    return masks


def _units(observations: NDArray) -> tuple[NDArray, NDArray]:
    flags, spread = ((observations == 0) | (observations == 1)).all(0), observations.std(0, np.float64)
    centre = np.where(flags, 0, observations.mean(0, np.float64))
    return centre.astype(np.float32), np.where(flags | (spread < 1e-6), 1, spread).astype(np.float32)
