"""How hard the SMAC simulator is: `python -m benchmarks.smac_simulator`."""

import argparse

import numpy as np

from benchmarks import settings
from stun_envs import smac_v0

MIRRORS = ("3m", "8m", "2s3z", "3s5z", "MMM")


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    figures = {
        "closest": {name: outcomes(name, "closest") for name in (*settings.SMAC_STRANGERS, "3m", "8m")},
        "mirror": {name: outcomes(name, "attack_move") for name in MIRRORS},
    }
    settings.report("smac_simulator", figures, parser.parse_args().save)
