"""Playing the demo, and saving what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from stun_agents import storage
from stun_agents.bundle import Bundle
from stun_agents.demo.animation import compose_frame, save_gif
from stun_agents.evaluation.rollouts import Match, later_half
from stun_agents.inference.belief import Belief
from stun_agents.inference.plotting import draw_history
from stun_agents.partners import strangers
from stun_agents.partners.network import NetworkPartner
from stun_agents.teammate import STUNTeammate
from stun_envs import make_batch

ANIMATION, PLOT = "teaming.gif", "belief.png"
GAMES, EPISODES_PER_STRANGER = 32, 2
_LESSER_WEIGHT = 0.125


@dataclass(frozen=True)
class Meeting:
    """The time beside one stranger, averaged over the games."""

    stranger: str
    latent: NDArray
    inferred: NDArray
    """The belief's mean as the stranger leaves"""
    adaptive_return: float
    fixed_return: float
    """Per episode, of a teammate that keeps the prior's mean as its goal"""


@dataclass(frozen=True)
class Demo:
    """What the demo found, and the files that it wrote."""

    components: tuple[str, ...]
    meetings: list[Meeting]
    animation: Path
    plot: Path


@threadpool_limits.wrap(1)  # Matrices this small gain nothing from threads, and crawl on a busy machine.
def run_demo(env: str, out: Path | None, seed: int, overwrite: bool) -> Demo:
    """Play `GAMES` games side by side, and picture the first. Without `out`, a new folder is made."""
    bundle = Bundle.shipped(env)
    folder = _choose_folder(out, overwrite)
    agents = later_half(bundle.trained_for.agents)
    mate, cast = STUNTeammate(bundle, agents, seed), _cast(strangers(env), bundle.mixing.size)
    adaptive, fixed = (Match(make_batch(env, GAMES), mate.batched(GAMES), cast[:1], seed) for _ in range(2))
    fixed.team.goal = mate.goal
    stride = 1 if adaptive.batch.max_cycles < 100 else 2
    frames, truths, time = [], [], 0
    meetings: list[Meeting] = []
    history: list[tuple[int, Belief]] = []
    for stranger in cast:
        for match in (adaptive, fixed):
            match.seat([stranger])
            match.restart()
        latent, total = np.asarray(stranger.latent), 0.0
        title = f"Stranger {len(meetings) + 1}: mostly {bundle.mixing.latent_names[latent.argmax()]}"
        for step, episode in adaptive.play_episodes(EPISODES_PER_STRANGER):
            total += float(step.rewards[episode < EPISODES_PER_STRANGER, 0].sum())
            if episode[0] < EPISODES_PER_STRANGER and (time := time + 1) % stride == 0:
                history.append((time, adaptive.team.belief[0]))
                truths.append(latent)
                frames.append(
                    compose_frame(adaptive.batch.draw(0, agents), title, f"step {time}", history[-1][1], latent)
                )
        returns = (total / GAMES / EPISODES_PER_STRANGER, float(fixed.returns(EPISODES_PER_STRANGER).mean()))
        meetings.append(Meeting(stranger.name, latent, adaptive.team.belief.mean.mean(0), *returns))

    save_gif(folder / ANIMATION, frames)
    figure = Figure((6.2, 3.8), layout="constrained")
    draw_history(figure, history, np.array(truths))
    with storage.replacing(folder / PLOT) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
    return Demo(bundle.mixing.latent_names, meetings, folder / ANIMATION, folder / PLOT)


def _cast(pool: Sequence[NetworkPartner], size: int) -> list[NetworkPartner]:
    """For each component, the stock PPO stranger whose latent is nearest to leaning on it."""
    stock = [stranger for stranger in pool if stranger.family == "ppo"]
    leanings = np.where(np.eye(size), 1 - _LESSER_WEIGHT * (size - 1), _LESSER_WEIGHT)
    return [min(stock, key=lambda each: np.abs(each.latent - leaning).sum()) for leaning in leanings]


def _choose_folder(out: Path | None, overwrite: bool) -> Path:
    def taken(folder: Path) -> bool:
        return not overwrite and any((folder / name).exists() for name in (ANIMATION, PLOT))

    if out is None:
        out = next(folder for folder in storage.numbered("stun-demo") if not taken(folder))
    if taken(out):
        raise FileExistsError(f"{out} already holds a demo; choose another folder, or add --overwrite")
    if out.is_file():
        raise FileExistsError(f"{out} is a file; choose a folder")
    out.mkdir(parents=True, exist_ok=True)
    return out
