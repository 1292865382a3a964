"""A set of partners in some seats of an env, and what can be measured of a teammate in the others."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.bundle import Bundle
from stun_agents.evaluation.rollouts import Match
from stun_agents.evaluation.teammates import Teammate, Told, team_of
from stun_agents.partners import Partner
from stun_agents.task import Task

FAR_APART = 0.6
"""The L1 distance between the latents of a swap that counts for recovery."""

AFTER_SWAP = 200
"""The steps for which a swap is followed."""

_BEFORE_SWAP = (300, 325, 350, 375)  # So that the swaps fall at each quarter of an episode.
_FINALISTS, _ENVS_AT_ONCE = 6, 4096


@dataclass(frozen=True)
class Arena:
    """Each partner plays `games` separate games beside a teammate in `agents`. Tables are [partners, games, ...].

    With one seed, every teammate meets the same start states.
    """

    task: Task
    partners: Sequence[Partner]
    agents: Sequence[str]
    games: int

    @property
    def latents(self) -> NDArray:
        """[partners, size]"""
        return np.array([partner.latent for partner in self.partners], np.float32)

    def match(self, teammate: Teammate, seed: int, alike: int = 1) -> Match:
        """A new match, with each game played in `alike` envs."""
        batch = self.task.batch(len(self.partners) * self.games * alike)
        return Match(batch, team_of(teammate, batch, self.agents, seed), self.partners, seed, self.agents, alike)

    def table(self, values: NDArray) -> NDArray:
        """Values [E, ...] as [partners, games, ...]."""
        return values.reshape(len(self.partners), self.games, *values.shape[1:])

    def told(self, bundle: Bundle) -> Told:
        """The bundle, given each partner's latent."""
        return Told(bundle, self.latents.repeat(self.games, 0))

    def returns(self, teammate: Teammate, seed: int, episodes: int) -> NDArray:
        """[partners, games, episodes]: the episodes of a game are played in a row, from the prior on."""
        return self.table(self.match(teammate, seed).returns(episodes))

    def errors(self, means: NDArray) -> NDArray:
        """The mean absolute error per coordinate of estimates [E, size]."""
        return np.abs(self.table(means) - self.latents[:, None]).mean(2)

    def covered(self, low: NDArray, high: NDArray) -> NDArray:
        """The share of coordinates whose interval holds the truth."""
        return ((self.table(low) <= self.latents[:, None]) & (self.latents[:, None] <= self.table(high))).mean(2)

    def reward_errors(self, visited: NDArray, estimates: NDArray) -> NDArray:
        """[partners, games, T]: the error of the mean reward of estimates [n, E, size], at components [E, T, k]."""
        mixing, truths = self.task.layout.mixing, self.latents.repeat(self.games, 0)
        guessed = np.mean([mixing(each[:, None], visited) for each in estimates], 0)
        return self.table(guessed - mixing(truths[:, None], visited))

    def best_fixed_goal(self, bundle: Bundle, seed: int, episodes: int) -> NDArray:
        """The best single goal. All get one episode of a quarter of the games; the best few, `episodes` of all."""
        goals = fixed_goals(bundle)
        rough = replace(self, games=-(-self.games // 4))._returns_by_goal(bundle, goals, seed, 1)
        finalists = goals[rough.argsort()[-_FINALISTS:]]
        return finalists[self._returns_by_goal(bundle, finalists, seed, episodes).argmax()]

    def swappable(self) -> NDArray:
        """bool [partners, partners]: whose latents are far apart."""
        return np.abs(self.latents[:, None] - self.latents).sum(2) >= FAR_APART

    def after_swaps(self, teammate: Teammate, seed: int = 0) -> NDArray:
        """[partners, 4 games, steps]: the error after each partner replaces another whose latent is far from its."""
        rng, curves = np.random.default_rng(seed), []
        for before in _BEFORE_SWAP:
            match = self.match(teammate, seed + before)
            match.seat([self.partners[rng.choice(row.nonzero()[0])] for row in self.swappable()])
            match.total_reward(before)
            match.seat(self.partners)
            curves.append(np.stack([self.errors(match.team.belief.mean) for _ in match.play(AFTER_SWAP)], 2))
        return np.concatenate(curves, 1)

    def _returns_by_goal(self, bundle: Bundle, goals: NDArray, seed: int, episodes: int) -> NDArray:
        games = len(self.partners) * self.games
        means: list[Any] = []
        for some in itertools.batched(goals, max(1, _ENVS_AT_ONCE // games), strict=False):
            match = self.match(Told(bundle, np.tile(some, (games, 1))), seed, len(some))
            means += list(match.returns(episodes).reshape(games, len(some), -1).mean((0, 2)))
        return np.array(means)


def fixed_goals(bundle: Bundle) -> NDArray:
    """The simplex on a grid of 0.1. Where that is not the range, or is too large, 256 even draws and their mean."""
    size, candidates = bundle.mixing.size, bundle.inference.candidates
    if bundle.mixing.name != "linear" or size > 4:
        return np.vstack([candidates[:256], candidates.mean(0)])
    return np.array([tenths for tenths in itertools.product(range(11), repeat=size) if sum(tenths) == 10]) / 10
