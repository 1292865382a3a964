"""Train and admit the strangers of some settings: `python -m benchmarks.make_strangers test tuning`.

A candidate is admitted if, on its own latent, it gets at least half the way from random play to the
best specialist. One that fails is trained again for the same latent, so the latents stay draws from
the prior. On SMAC, after three failures it goes on from the candidate that does best under its latent.
No estimator is involved.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import settings
from benchmarks.stranger_families import FAMILIES, HELD_OUT
from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.networks import Network
from stun_agents.partners.benchmark import load_set, save_set
from stun_agents.partners.network import NetworkPartner
from stun_agents.sweeps.jobs import Job, file_of, run_jobs
from stun_agents.sweeps.workers import hire

ADMISSION = 0.5
MAX_ATTEMPTS, FRESH_ATTEMPTS = 6, 3
PER_FAMILY = 16
PER_OTHER_SETTING = 8


def families_of(setting: str) -> list[str]:
    """The family of each of a setting's strangers."""
    if setting == "test":
        return [*FAMILIES] * PER_FAMILY
    if setting == "tuning":
        return [family for family in FAMILIES if family not in HELD_OUT] * PER_FAMILY
    if setting in settings.EVENLY_SPREAD:
        return ["ppo", "person_like", "person_like", "ppo"] * (settings.EVENLY_SPREAD[setting] // 4)
    return [*FAMILIES, *FAMILIES][:PER_OTHER_SETTING]


def train_candidate(
    setting: str, index: int, latent: NDArray, attempt: int, best: Network | None, _: Path, output: Path
) -> None:
    """Train one candidate. Later attempts train for longer, or go on from `best`."""
    family = families_of(setting)[index]
    rng = np.random.default_rng([*setting.encode(), index, attempt])
    goes_on = attempt >= FRESH_ATTEMPTS and setting.removesuffix("_tuning") in settings.SMAC_STRANGERS
    how = (1, best) if goes_on else (1 + attempt / 2,)
    network, habits = FAMILIES[family](settings.task_of(setting), latent, rng, *how)
    save_set(output, [NetworkPartner(network, habits, latent, f"{family}_{index:02d}", family)])


def make(setting: str, workers: int, save: bool) -> None:
    """Make one setting's strangers."""
    task, count = settings.task_of(setting), len(families_of(setting))
    latents = task.layout.mixing.sample(np.random.default_rng([*setting.encode()]), count)
    if setting in settings.EVENLY_SPREAD:
        weights = (np.arange(count, dtype=np.float32) + 0.5) / count
        latents = np.column_stack([1 - weights, weights])
    folder = settings.stranger_file(setting).with_suffix("")
    attempts, best = np.zeros(count, int), [None] * count
    while True:
        jobs = [
            Job(
                f"{index}_{attempt}",
                partial(train_candidate, setting, index, latent, attempt, best[index]),
            )
            for index, (latent, attempt) in enumerate(zip(latents, attempts.tolist(), strict=True))
        ]
        with hire(workers) as hired:
            run_jobs(jobs, folder, *hired)
        partners = [load_set(file_of(folder, job.name))[0] for job in jobs]
        returns = self_play_returns(task, [random_partner(task), *partners], latents, episodes=128, seed=0)
        # The best specialist for a latent is the best under it of every candidate, whatever its own latent.
        scores = (returns[1:].diagonal() - returns[0]) / (returns[1:].max(0) - returns[0])
        print(setting, "scores:", scores.round(2), flush=True)
        if (scores >= ADMISSION).all():
            break
        attempts += scores < ADMISSION
        best = [partners[index].network for index in returns[1:].argmax(0)]
        if attempts.max() == MAX_ATTEMPTS:
            raise SystemExit(f"{setting}: stranger {attempts.argmax()} failed admission {MAX_ATTEMPTS} times")
    save_set(settings.stranger_file(setting), partners)
    names = [partner.name for partner in partners]
    figures = {"scores": dict(zip(names, scores.round(3), strict=True)), "retrained": attempts.sum()}
    settings.report(f"admission_{setting}", figures, save)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "settings",
        nargs="+",
        choices=["test", "tuning", *settings.MIXINGS, *settings.TEAM_SIZES, *settings.EVENLY_SPREAD],
    )
    parser.add_argument("--workers", type=int, default=os.process_cpu_count())
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    for name in arguments.settings:
        make(name, arguments.workers, arguments.save)
