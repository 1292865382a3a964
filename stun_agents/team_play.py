"""Whole episodes of a team that holds every seat: their returns, and their log."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.logs.files import write_log, writer_for
from stun_agents.logs.log import MAX_BYTES, Log, Widths
from stun_agents.partners import Partner, experts
from stun_agents.partners.crowd import Play, seat_each
from stun_agents.partners.protocol import Seat
from stun_agents.random_state import private_random_state
from stun_envs import BatchEnv, Step, make_batch
from stun_envs.catalog import EnvName
from stun_envs.checks import check_count, check_names, check_seed

_ENVS = 64


def turns(batch: BatchEnv, play: Play, seed: int | None) -> Iterator[tuple[Step, NDArray, Step, NDArray]]:
    """Of every env's next episode: each step, the actions taken on it, the step after, and the envs still in it."""
    step, running = batch.reset(seed), np.ones(batch.num_envs, bool)
    first = running
    while running.any():
        actions = play(step.observations, step.action_masks, first)
        after = batch.step(actions)
        yield step, actions, after, running
        step, first = after, after.terminated | after.truncated
        running = running & ~first


def rewards_of(batch: BatchEnv, play: Play, seed: int) -> NDArray:
    """[E, T, N]: the rewards of one episode in each env, with zeros after its end."""
    return np.stack([after.rewards * running[:, None] for _, _, after, running in turns(batch, play, seed)], 1)


def record_episodes(
    env: EnvName,
    out: str | PathLike[str] | None = None,
    *,
    episodes: int,
    partners: Mapping[str, Partner] | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Log:
    """Play whole episodes, and return their log.

    Args:
        env: One of our envs; or a function that returns a PettingZoo parallel env, or its name as "module:factory".
        out: Where to write it too, as .npz or .csv.
        episodes: How many.
        partners: Who plays each seat. The env's scripted expert plays the others.
        options: The env's options.
        seed: Seeds the env and the partners.
        overwrite: Replace a file at `out`.
    """
    check_count("episodes", episodes, 1, 10**7)
    check_seed(seed)
    if out is not None:
        writer_for(Path(out), overwrite)
    with private_random_state(seed):
        batch = make_batch(env, min(episodes, _ENVS), **options or {})
        check_names("seat", list(partners or {}), batch.agents)
        team = experts(batch) | dict(partners or {})
        if missing := [agent for agent in batch.agents if agent not in team]:
            raise ValueError(
                f"{batch.layout.name} has no scripted expert for {missing[0]}; give that seat a partner, "
                "as --partner all=SPEC does for every seat"
            )
        play, size = seat_each({agent: team[agent] for agent in batch.agents}, batch, seed), 0.0
        parts: list[Log] = []
        for first in range(0, episodes, batch.num_envs):
            parts += _rows(batch, play, None if first else seed, first, episodes)
            size = size or sum(each.observations.nbytes + each.masks.nbytes for each in parts) / batch.num_envs
            if size * episodes > MAX_BYTES:
                raise ValueError(f"a log holds {MAX_BYTES:,} bytes, or about {MAX_BYTES // size:,.0f} such episodes")
    log = Log.join(parts).checked()
    if out is not None:
        write_log(log, out, overwrite=overwrite)
    return log


def _rows(batch: BatchEnv, play: Play, seed: int | None, first: int, episodes: int) -> Iterator[Log]:
    shapes = [Seat.of(batch, agent).shape for agent in batch.agents]
    masked = batch.layout.masked
    widths = [Widths(each.observation_size, len(each.low), each.action_count * masked) for each in shapes]
    agents, mask_width = dict(zip(batch.agents, widths, strict=True)), max(each.mask for each in widths)
    wanted = first + np.arange(batch.num_envs) < episodes
    for time, (step, actions, _, running) in enumerate(turns(batch, play, seed)):
        envs, seats = places = (step.active & (running & wanted)[:, None]).nonzero()
        keys = (first + envs, np.full(len(envs), time), seats.astype(np.int32), np.zeros(len(envs), bool))
        yield Log(
            agents, *keys, step.observations[places], actions[places], step.action_masks[places][:, :mask_width] > 0
        )
