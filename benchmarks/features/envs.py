"""Each env as a batch, a parallel env, an AEC env and a `VecEnv`; and drawn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from benchmarks.features.measuring import Feature, Work
from stun_agents import BatchVecEnv
from stun_envs import make_batch, make_env
from stun_envs.aec import LatentAECEnv

Game = Callable[[int], tuple[str, dict[str, Any]]]
"""An env's name and options, for a number of seats."""

GAMES: dict[str, tuple[Game, tuple[int, ...]]] = {
    "predator-prey": (lambda n: ("predator_prey", {"n_prey": n, "n_predators": n // 2}), (5, 50, 3)),
    "SMAC": (lambda n: ("smac", {"map_name": {"allies": {"marine": n}, "enemies": {"marine": n}}}), (6, 60)),
    "Rover-Tower": (lambda n: ("rover_tower", {"n_agents": n}), (8, 80)),
    "transport": (lambda n: ("transport", {"n_agents": n}), (50, 500)),
}


def legal_play(name: str, options: dict[str, Any], num_envs: int, steps: int, device: str = "cpu") -> list[np.ndarray]:
    """Random legal actions from seed 0, on the batch's device. They are replayed, so that choosing is not timed."""
    batch, play = make_batch(name, num_envs, device, **options), []
    step, rng = batch.reset(seed=0), batch.device.xp.random.default_rng(0)
    for _ in range(steps):
        play.append((rng.random(step.action_masks.shape, np.float32) * step.action_masks).argmax(2).astype(np.int8))
        step = batch.step(play[-1])
    return play


def as_batch(name: str, options: dict[str, Any], num_envs: int, steps: int = 100, device: str = "cpu") -> Work:
    """Env steps, with observations, masks and restarts."""
    batch, play = make_batch(name, num_envs, device, **options), legal_play(name, options, num_envs, steps, device)

    def run() -> None:
        batch.reset(seed=0)
        for actions in play:
            batch.step(actions)

    return run, steps * num_envs


def as_parallel(env: ParallelEnv, play: list[np.ndarray]) -> Work:
    """Env steps of the first seats, resets included."""
    joint = [dict(zip(env.possible_agents, actions[0].tolist(), strict=False)) for actions in play]

    def run() -> None:
        env.reset(seed=0)
        for actions in joint:
            env.step(actions)
            if not env.agents:
                env.reset()

    return run, len(play)


def _by_envs(game: Game, seats: int, num_envs: int) -> Work:
    return as_batch(*game(seats), num_envs, 100 if num_envs < 10_000 else 5)


def _by_seats(game: Game, seats: int) -> Work:
    run, steps = as_batch(*game(seats), 32)
    return run, steps * seats


def _parallel(game: Game, seats: int) -> Work:
    name, options = game(seats)
    run, steps = as_parallel(make_env(name, **options), legal_play(name, options, 1, 100))
    return run, steps * seats


def _aec(game: Game, seats: int) -> Work:
    name, options = game(seats)
    env, play = LatentAECEnv(make_env(name, **options)), legal_play(name, options, 1, 10)

    def run() -> None:
        env.reset(seed=0)
        for action in np.ravel(play).tolist():
            env.last()
            env.step(action)

    return run, 10 * seats


def _vec_env(game: Game, seats: int, num_envs: int) -> Work:
    name, options = game(seats)
    env, play = BatchVecEnv(make_batch(name, num_envs, **options)), legal_play(name, options, num_envs, 50)

    def run() -> None:
        env.seed(0)
        env.reset()
        for actions in play:
            env.step(actions.ravel())

    return run, 50 * num_envs


def _render(game: Game, seats: int) -> Work:
    name, options = game(seats)
    env = make_env(name, render_mode="rgb_array", **options)
    env.reset(seed=0)
    return env.render, 1


def features() -> list[Feature]:
    """Rover-Tower's seats differ, so one policy, and a `VecEnv`, cannot play them."""
    found = []
    for title, (game, seats) in GAMES.items():
        most = 10_000 if title == "transport" else 100_000  # The limit of seats allows no more.
        found += [
            Feature(f"{title}: batch", "env step", "envs", (100, 1000, 1, most), partial(_by_envs, game, seats[0])),
            Feature(f"{title}: batch of 32", "seat step", "seats", seats, partial(_by_seats, game)),
            Feature(f"{title}: parallel", "seat step", "seats", seats, partial(_parallel, game)),
            Feature(f"{title}: AEC", "seat step", "seats", seats, partial(_aec, game)),
            Feature(f"{title}: render", "frame", "seats", seats[:2], partial(_render, game)),
        ]
        if title != "Rover-Tower":
            found.append(Feature(f"{title}: VecEnv", "env step", "envs", (64, 640), partial(_vec_env, game, seats[0])))
    return found
