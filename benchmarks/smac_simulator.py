"""How hard the SMAC simulator is, and how fast beside SMAX: `python -m benchmarks.smac_simulator PEERS_PYTHON`."""

import argparse
from time import perf_counter

import numpy as np

from benchmarks import settings
from benchmarks.timing import peer, rate
from stun_envs import smac_v0

MIRRORS = ("3m", "8m", "2s3z", "3s5z", "MMM")
TIMED = {"3s_vs_5z": 1024, "5m_vs_6m": 1024, "27m_vs_30m": 64}
ARMIES = {"allies": {"marine": 60}, "enemies": {"marine": 60}}


def outcomes(name: str, ally_ai: str, battles: int = 1000, seed: int = 1) -> dict[str, float]:
    """The shares of battles that scripted allies win and lose."""
    batch = smac_v0.batch_env(battles, map_name=name, ally_ai=ally_ai)
    step, running, counts = batch.reset(seed), np.ones(battles, bool), np.zeros(2)
    while running.any():
        step = batch.step(np.ones(step.active.shape, int))
        won = step.extras["battle_won"]
        counts += [(running & won).sum(), (running & step.terminated & ~won).sum()]
        running &= ~(step.terminated | step.truncated)
    return dict(zip(("won", "lost"), counts / battles, strict=True))


def legal_play(map_name: object, num_envs: int, steps: int) -> list[np.ndarray]:
    """Random legal actions from seed 0. They are replayed, so that choosing them is not timed."""
    batch, rng, play = smac_v0.batch_env(num_envs, map_name=map_name), np.random.default_rng(0), []
    step = batch.reset(seed=0)
    for _ in range(steps):
        play.append((rng.random(step.action_masks.shape) * step.action_masks).argmax(2))
        step = batch.step(play[-1])
    return play


def batch_rate(map_name: object, num_envs: int) -> float:
    """Env steps a second, with observations, masks and restarts."""
    batch, play = smac_v0.batch_env(num_envs, map_name=map_name), legal_play(map_name, num_envs, 100)

    def run() -> None:
        batch.reset(seed=0)
        for actions in play:
            batch.step(actions)

    return rate(run, 100 * num_envs)


def parallel_rate(map_name: str, steps: int = 20_000) -> float:
    """Steps a second of the PettingZoo env, resets included."""
    env = smac_v0.parallel_env(map_name=map_name)
    play = [dict(zip(env.possible_agents, joint[0].tolist(), strict=True)) for joint in legal_play(map_name, 1, steps)]
    env.reset(seed=0)
    start = perf_counter()
    for actions in play:
        env.step(actions)
        if not env.agents:
            env.reset()
    return steps / (perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="the Python of an environment with benchmarks/peers/requirements.txt")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    smax, ours = (
        peer(arguments.peers, "jaxmarl", *TIMED),
        {name: batch_rate(name, size) for name, size in TIMED.items()},
    )
    figures = {
        "smax": smax,
        "batch_env": ours,
        "ratios": {name: ours[name] / max(smax[name].values()) for name in TIMED},
        "batch_env, others": {name: batch_rate(name, 256) for name in ("6h_vs_8z", "corridor", "MMM2")},
        "batch_env, 60 against 60": batch_rate(ARMIES, 16),
        "parallel_env": {name: parallel_rate(name) for name in ("5m_vs_6m", "27m_vs_30m")},
        "closest": {name: outcomes(name, "closest") for name in (*settings.SMAC_STRANGERS, "3m", "8m")},
        "mirror": {name: outcomes(name, "attack_move") for name in MIRRORS},
    }
    settings.report("smac_simulator", figures, arguments.save)
