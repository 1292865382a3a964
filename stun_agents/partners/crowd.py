"""Partners on a batch's arrays: one in several seats, and many in their own blocks of envs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stun_agents.networks import as_rows
from stun_agents.partners.protocol import Partner
from stun_envs import BatchEnv, Step

Play = Callable[[NDArray, NDArray, NDArray], NDArray]
"""(observations [E, S, D], masks [E, S, A], first [E]) -> actions [E, S, ...], all padded as in a batch"""


def turn_of(step: Step, seats: Sequence[int]) -> tuple[NDArray, NDArray, NDArray]:
    """What a `Play` takes, for the step after `step`."""
    return step.observations[:, seats], step.action_masks[:, seats], step.terminated | step.truncated


def seat_in_all(partner: Partner, batch: BatchEnv, seats: Sequence[int], seed: int) -> Play:
    """Sit `partner` in each of `seats`. Where it cannot tell them apart, it plays them in one call."""
    if batch.layout.seat_shapes is None and not partner._minds_seat:
        player = partner.seat(batch, batch.agents[seats[0]], seed)

        def play_at_once(observations: NDArray, masks: NDArray, first: NDArray) -> NDArray:
            return player.act(as_rows(observations), as_rows(masks), first.repeat(len(seats))).reshape(len(first), -1)

        return play_at_once
    return seat_each({batch.agents[seat]: partner for seat in seats}, batch, seed)


def seat_each(team: Mapping[str, Partner], batch: BatchEnv, seed: int) -> Play:
    """Sit each partner in the seat that names it. They are played in the order of `team`."""
    players = [partner.seat(batch, agent, seed) for agent, partner in team.items()]
    shapes, blank = [player.seat.shape for player in players], batch.blank_actions()

    def play_in_turn(observations: NDArray, masks: NDArray, first: NDArray) -> NDArray:
        actions = np.zeros((len(first), len(players), *blank.shape[2:]), blank.dtype)
        for place, (player, shape) in enumerate(zip(players, shapes, strict=True)):
            seen = (observations[:, place, : shape.observation_size], masks[:, place, : shape.action_width])
            own = player.act(*seen, first).reshape(len(first), -1)
            actions.reshape(len(first), len(players), -1)[:, place, : own.shape[1]] = own
        return actions

    return play_in_turn


class Crowd:
    """Splits a batch evenly among `partners`. In its block of envs, a partner plays all of `agents`."""

    def __init__(self, batch: BatchEnv, partners: Sequence[Partner], agents: Sequence[str], seed: int) -> None:
        if batch.num_envs % len(partners):
            raise ValueError(f"{batch.num_envs} envs do not split evenly among {len(partners)} partners")
        seeds = np.random.SeedSequence(seed).generate_state(len(partners)).tolist()
        self.agents = list(agents)
        self.seats = [batch.agents.index(agent) for agent in agents]
        self._plays = [seat_in_all(each, batch, self.seats, own) for each, own in zip(partners, seeds, strict=True)]
        self._partners = partners
        self._num_envs = batch.num_envs

    @property
    def latents(self) -> NDArray:
        """[E, size]: the latent of each env's partner."""
        if any(partner.latent is None for partner in self._partners):
            raise ValueError("every partner needs a .latent, since its team is paid by what it wants")
        latents = np.array([partner.latent for partner in self._partners], np.float32)
        return latents.repeat(self._num_envs // len(latents), 0)

    def act(self, step: Step) -> NDArray:
        """Actions [E, len(agents), ...] for the step after `step`."""
        return self.play(*turn_of(step, self.seats))

    def play(self, *turn: NDArray) -> NDArray:
        """The crowd as a `Play`."""
        blocks = (each.reshape(len(self._plays), -1, *each.shape[1:]) for each in turn)
        return np.concatenate([play(*seen) for play, *seen in zip(self._plays, *blocks, strict=True)])
