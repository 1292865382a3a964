"""Logs, training, evaluation and imitation."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.features.measuring import Feature, Work
from stun_agents import Log, evaluate, imitate, infer, partners, read_log, record_episodes, write_log
from stun_agents.sweeps.jobs import needed_for, run_jobs
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.plan import STUN, Plan

_ROWS = (40_000, 400_000)


def _log(rows: int) -> Log:
    team = dict.fromkeys((f"prey_{seat}" for seat in range(4)), partners.strangers(split="tuning")[0])
    return record_episodes("predator_prey", episodes=rows // 400, partners=team)


def _writing(path: Path, rows: int) -> Work:
    return partial(write_log, _log(rows), path, overwrite=True), rows


def _reading(path: Path, rows: int) -> Work:
    _writing(path, rows)[0]()
    return partial(read_log, path), rows


def _training(folder: Path, thousands: int) -> Work:
    """Every job of `train`, in this process."""
    plan = Plan(Task("predator_prey", {}), TrainConfig(effort=thousands / 60_000).budget("predator_prey"))
    jobs = needed_for(plan.parts(STUN), plan.jobs())
    return lambda: run_jobs(jobs, Path(tempfile.mkdtemp(dir=folder)), ThreadPoolExecutor(1), 1), 1000 * thousands


def _evaluation(games: int) -> Work:
    settings = {"partners": partners.strangers(split="tuning")[:4], "seats": [2], "episodes": 1, "progress": False}
    return partial(evaluate, "predator_prey", games=games, executor=ThreadPoolExecutor(1), **settings), 4 * games


def _imitation(folder: Path, settings: dict, agents: int) -> Work:
    options = {"n_agents": agents}
    run = partial(imitate, record_episodes("transport", episodes=5, options=options), "transport", options=options)
    return lambda: run(tempfile.mkdtemp(dir=folder), progress=False, **settings), agents


def _network(path: Path, links: int) -> Work:
    ends = np.random.default_rng(0).integers(links // 4, size=(links, 2))
    path.write_text("from,to\n" + "".join(f"{a},{b}\n" for a, b in ends))
    return lambda: Task("transport", {"network": path, "largest_part": True}).layout, links


def features(folder: Path) -> list[Feature]:
    """Each runs on one core, but for polars, which takes what it finds."""
    return [
        Feature("record_episodes", "row", "rows", _ROWS, lambda rows: (partial(_log, rows), rows)),
        *(
            Feature(
                f"{name}, {kind}", "row", "rows", _ROWS, partial(prepare, folder / f"log.{kind.lower().strip('.')}")
            )
            for name, prepare in (("write_log", _writing), ("read_log", _reading))
            for kind in (".npz", "CSV")
        ),
        Feature("infer", "row", "rows", _ROWS, lambda rows: (partial(infer, _log(rows), "predator_prey"), rows)),
        Feature("reading a network", "road", "roads", (10_000, 100_000), partial(_network, folder / "roads.csv")),
        Feature("train", "policy step", "thousand steps", (120, 1200), partial(_training, folder)),
        Feature("evaluate", "game", "games a partner", (4, 40), _evaluation),
        Feature("imitate: bc", "agent", "agents", (10, 100), partial(_imitation, folder, {})),
        Feature("imitate: bm3il", "agent", "agents", (10, 100), partial(_imitation, folder, _ADVERSARIAL)),
    ]


_ADVERSARIAL = {"method": "bm3il", "steps": 2560}
