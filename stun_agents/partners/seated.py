"""`with_partners`: an env in which partners play some seats."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from stun_agents.partners.pool import Pool
from stun_agents.partners.protocol import Partner, Player
from stun_agents.seating import SeatedEnv
from stun_envs.checks import check_seed
from stun_envs.seats import require_parallel


class PartneredEnv(SeatedEnv):
    """`env` without the partners' seats."""

    def __init__(self, env: ParallelEnv, pools: dict[str, Pool]) -> None:
        self._pools, self._mixing = pools, getattr(env.unwrapped, "mixing", None)
        self._seats = {}
        for agent, pool in pools.items():
            for partner in pool.partners:
                self._seats[agent] = partner.seat(env, agent).seat
                self._latent_of(agent, partner)
        super().__init__(env, pools)
        self.partners: dict[str, Partner] = {}
        """Who holds each hidden seat in this episode"""
        self._rng: np.random.Generator | None = None  # Made at the first reset, so that copies of an env differ.
        self._episode = 0
        self._players: dict[str, Player] = {}
        self._started: set[str] = set()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        """Start an episode, with the partners' latent unless `options` gives one. A seed fixes the partners too."""
        check_seed(seed)
        if seed is not None or self._rng is None:
            self._rng, self._episode = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,))), 0
        self._draw(self._rng)
        self._episode += 1
        self._started.clear()
        latents = [own for each in self.partners.items() if (own := self._latent_of(*each)) is not None]
        if latents:
            options = {"latent": np.mean(latents, 0), **(options or {})}
        return super().reset(seed, options)

    def _draw(self, rng: np.random.Generator) -> None:
        draws: dict[tuple[int, ...], int | None] = {}
        for agent, pool in self._pools.items():
            same = (pool.every, pool.in_order, *map(id, pool.partners))
            if same not in draws:
                draws[same] = pool.draw(self._episode, rng)
            index = draws[same]
            if index is not None and (not self._episode or pool.partners[index] is not self.partners[agent]):
                self.partners[agent] = pool.partners[index]
                self._players[agent] = Player(self._seats[agent], pool.partners[index], int(rng.integers(2**63)))

    def _latent_of(self, agent: str, partner: Partner) -> NDArray | None:
        if partner.latent is None or self._mixing is None:
            return None
        try:
            return self._mixing.canonical(self._mixing.check(partner.latent))
        except ValueError as error:
            raise ValueError(f"the partner in {agent} does not fit this env: {error}") from None

    def _play(self) -> dict[str, Any]:
        actions = {}
        for agent, player in self._players.items():
            if agent in self._observations:
                masks = [self._masks[agent]] if agent in self._masks else None
                action = player.act([self._observations[agent]], masks, [agent not in self._started])[0]
                actions[agent] = action if action.ndim else action.item()
                self._started.add(agent)
        return actions


def with_partners(env: ParallelEnv, partners: Mapping[str, Partner | Sequence[Partner] | Pool]) -> PartneredEnv:
    """Let partners play some seats of any PettingZoo parallel env; return the env with only the other seats.

    Args:
        env: The env. If it has a latent, each episode gets the mean of those that the partners carry.
        partners: For each seat, a partner; a list of them, drawn from anew for each episode; or a `Pool`.
    """
    require_parallel(env, "with_partners")
    if not isinstance(partners, Mapping):
        raise TypeError(f'partners must be a dict by seat, such as {{"prey_0": partner}}, not {partners!r:.60}')
    return PartneredEnv(env, {agent: _as_pool(given) for agent, given in partners.items()})


def _as_pool(given: Any) -> Pool:
    return given if isinstance(given, Pool) else Pool(given if isinstance(given, list | tuple) else [given])
