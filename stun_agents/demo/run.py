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
GAMES = 32
_EPISODES = {"predator_prey": 2, "smac": 4}  # A bold unit of SMAC dies early, and so gives few pairs in an episode.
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
    episodes: int
    """Beside each stranger"""


@threadpool_limits.wrap(1)  # Matrices this small gain nothing from threads, and crawl on a busy machine.
def run_demo(env: str, out: Path | None, seed: int, overwrite: bool) -> Demo:
    """Play `GAMES` games side by side, and picture a typical one. Without `out`, a new folder is made."""
    bundle = Bundle.shipped(env)
    folder = _choose_folder(out, overwrite)
    cast, episodes = _cast(strangers(env), bundle.mixing.size), _EPISODES[bundle.trained_for.env]

    def match() -> Match:
        mate = STUNTeammate(bundle, later_half(bundle.trained_for.agents), seed)
        return Match(make_batch(env, GAMES), mate.batched(GAMES), cast[:1], seed)

    adaptive, fixed = match(), match()
    fixed.team.goal = fixed.team.goal  # Told the prior's mean, it stops inferring.
    meetings, errors = [], np.zeros(GAMES)
    for stranger in cast:
        for each in (adaptive, fixed):
            each.seat([stranger])
            each.restart()
        latent, inferred, total = np.asarray(stranger.latent), np.zeros((GAMES, bundle.mixing.size)), 0.0
        for step, episode in adaptive.play_episodes(episodes):
            total += float(step.rewards[episode < episodes, 0].sum())
            if (last := (episode == episodes - 1) & (step.terminated | step.truncated)).any():
                inferred[last] = adaptive.team.belief.mean[last]
        returns = (total / GAMES / episodes, float(fixed.returns(episodes).mean()))
        meetings.append(Meeting(stranger.name, latent, inferred.mean(0), *returns))
        errors += np.abs(inferred - latent).sum(1)
    _picture(match(), cast, episodes, int(errors.argsort()[GAMES // 2]), folder)
    return Demo(bundle.mixing.latent_names, meetings, folder / ANIMATION, folder / PLOT, episodes)


def _picture(match: Match, cast: Sequence[NetworkPartner], episodes: int, game: int, folder: Path) -> None:
    """Play the games again, and draw one."""
    batch, frames, truths, time = match.batch, [], [], 0
    history: list[tuple[int, Belief]] = []
    stride = 1 if batch.max_cycles < 100 else 2
    for number, stranger in enumerate(cast, 1):
        match.seat([stranger])
        match.restart()
        latent = np.asarray(stranger.latent)
        title = f"Stranger {number}: mostly {batch.mixing.latent_names[latent.argmax()]}"
        for _, episode in match.play_episodes(episodes):
            if episode[game] < episodes and (time := time + 1) % stride == 0:
                history.append((time, belief := match.team.belief[game]))
                truths.append(latent)
                frames.append(compose_frame(batch.draw(game, match.team.agents), title, f"step {time}", belief, latent))
    save_gif(folder / ANIMATION, frames)
    figure = Figure((6.2, 3.8), layout="constrained")
    draw_history(figure, history, np.array(truths))
    with storage.replacing(folder / PLOT) as scratch:
        figure.savefig(scratch, format="png", dpi=110)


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
