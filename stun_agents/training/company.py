"""Who plays the seats that do not learn, and what the learners are then told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.crowd import turn_of
from stun_agents.training.methods import Method, centre, corner
from stun_agents.training.surrogates import Demonstrator
from stun_envs import BatchEnv, Step
from stun_envs.mixing import Mixing

_RIVAL_DRAWS = 5
_TOLD = 0.4

_WEANED = 2 / 3
"""The first part of training, in which the favoured corner also pays a policy that sees no goal."""


class Company(Protocol):
    """Whoever plays the seats that do not learn."""

    @property
    def seats(self) -> Sequence[int]:
        """Their indices."""

    def cast(self) -> tuple[NDArray, NDArray]:
        """Choose partners for a sitting; return each env's latent, and our goal there."""

    def act(self, step: Step) -> NDArray:
        """Actions [E, len(seats), ...] for the step after `step`."""


@dataclass(frozen=True)
class Alone:
    """No company: every seat learns, and is told the latent. That is `latent`, or a draw from the prior."""

    batch: BatchEnv
    rng: np.random.Generator
    latent: ArrayLike | None = None
    favoured: str | None = None
    """Some envs then keep, of several draws, the latent that pays most for this component"""
    favouring: float = 0.0
    """The share of those envs. A sixth as many, if there is room, keep the latent that pays least"""
    seats: Sequence[int] = ()

    def cast(self) -> tuple[NDArray, NDArray]:
        """A latent for each env, twice."""
        count, mixing = self.batch.num_envs, self.batch.mixing
        latents = mixing.sample(self.rng, count) if self.latent is None else np.tile(self.latent, (count, 1))
        if self.favoured is not None:
            draws = np.stack([latents, *(mixing.sample(self.rng, count) for _ in range(_RIVAL_DRAWS))])
            ranked, lots = favour(mixing, self.favoured, draws).argsort(0), self.rng.random(count)
            kept = np.select([lots < self.favouring, lots < self.favouring * 7 / 6], [ranked[-1], ranked[0]])
            latents = draws[kept, np.arange(count)]
        return latents, latents

    def act(self, step: Step) -> NDArray:
        """No actions."""
        return np.zeros((self.batch.num_envs, 0), np.int64)


@dataclass(frozen=True, kw_only=True)
class Weaning(Alone):
    """For a policy that sees no goal: a `share` of the envs pay by `corner`, in place of their own latent."""

    corner: ArrayLike
    share: float

    def cast(self) -> tuple[NDArray, NDArray]:
        """A latent for each env, twice."""
        latents = np.where(self.rng.random((self.batch.num_envs, 1)) < self.share, self.corner, super().cast()[0])
        return latents, latents


def self_play_company(
    batch: BatchEnv, rng: np.random.Generator, method: Method, favoured: str | None, progress: float
) -> Alone:
    """Self-play's latents. A policy that first learns to avoid the enemy never finds out what fighting earns."""
    if favoured is None or method.latent not in (None, centre(batch.mixing)):
        return Alone(batch, rng, method.latent)
    if method.shown == "goal":
        return Alone(batch, rng, None, favoured, 0.6 if progress else 1.0)
    share = 2 * (1 - progress / _WEANED)
    return Weaning(batch, rng, method.latent, corner=corner(batch.mixing, favoured), share=share)


@dataclass(frozen=True)
class Guesses:
    """Windows of the demonstrators: whose each was, its true latent, and the goal or memory made of it."""

    demonstrators: NDArray
    latents: NDArray
    goals: NDArray


class Surrogates:
    """Seats one demonstrator at a table for each sitting. With no `seats`, it only deals out the guesses."""

    def __init__(
        self,
        batch: BatchEnv,
        seats: Sequence[int],
        demonstrators: Sequence[Demonstrator],
        guesses: Guesses,
        method: Method,
        rng: np.random.Generator,
    ) -> None:
        self._batch, self.seats, self._rng = batch, seats, rng
        self._demonstrators, self._guesses, self._method = demonstrators, guesses, method
        self._middling = np.square(guesses.latents - centre(batch.mixing)).sum(1).argmin()

    def cast(self) -> tuple[NDArray, NDArray]:
        """The latents of the demonstrator, unless the method pays by others."""
        guesses, method, rng, count = self._guesses, self._method, self._rng, self._batch.num_envs
        if not self.seats:
            rows = rng.integers(len(guesses.latents), size=count)
            return guesses.latents[rows], guesses.goals[rows]
        if method.partners == "fixed":
            index, rows = guesses.demonstrators[self._middling], np.full(count, self._middling)
        else:
            index = rng.choice(guesses.demonstrators)
            rows = rng.choice((guesses.demonstrators == index).nonzero()[0], count)
        latents = guesses.latents[rows]
        self._play = self._demonstrators[index].seat(self._batch, self.seats, latents, rng)
        if method.latent is not None or method.partners != "matched":
            return Alone(self._batch, rng, method.latent).cast()
        if method.shown == "memory":
            return latents, guesses.goals[rows]
        return latents, np.where(rng.random((count, 1)) < _TOLD, latents, guesses.goals[rows])

    def act(self, step: Step) -> NDArray:
        """The demonstrator's actions. It plays on the CPU, as any partner does."""
        return self._play(*map(self._batch.device.get, turn_of(step, self.seats)))


def favour(mixing: Mixing, component: str, latents: NDArray) -> NDArray:
    """For latents [..., size], the share of the prior that pays less for `component`."""
    alone = np.add(mixing.centres, np.equal(mixing.components, component) * mixing.scales)
    prior = mixing.sample(np.random.default_rng(0), 256)
    return np.searchsorted(np.sort(mixing(prior, alone)), mixing(latents, alone)) / len(prior)
