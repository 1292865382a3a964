"""`train`: from an env's name to a bundle."""

import dataclasses
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import filelock
import loky
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from stun_agents import storage
from stun_agents.bundle import MANIFEST, Bundle, TrainedFor
from stun_agents.partners import Partner
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.jobs import Job, run_jobs
from stun_agents.training.plan import Plan
from stun_agents.training.surrogates import KnownAgent
from stun_envs.catalog import EnvName
from stun_envs.checks import check_count, configure

MIN_KNOWN_AGENTS = 8
_DEFAULT_WORKERS = 8
_SETTINGS, _CHECKPOINTS = "settings.json", "checkpoints"


def train(
    env: EnvName,
    out: str | PathLike[str],
    *,
    options: Mapping[str, Any] | None = None,
    known_agents: Sequence[Partner] = (),
    workers: int | None = None,
    progress: bool = True,
    keep_checkpoints: bool = False,
    **settings: Any,
) -> Path:
    """Train a teammate for `env` and save its bundle in the folder `out`, which is returned.

    A run that was stopped goes on where it was, and ends as it would have. A folder that holds
    anything else is refused.

    Args:
        env: One of our envs, such as "predator_prey"; or a function that returns a `with_latent` env, or its
            name as "module:factory".
        out: A new or empty folder, or that of an earlier run with the same settings.
        options: The env's options.
        known_agents: Partners with a `latent`, to demonstrate in place of surrogates.
        workers: Processes; by default one for each core, up to 8. The result does not depend on it.
        progress: Show progress on standard error.
        keep_checkpoints: Keep the surrogates and demonstrations once the bundle is saved.
        settings: The fields of :class:`~stun_agents.training.config.TrainConfig`.
    """
    config, folder = configure(TrainConfig, settings), Path(out)
    workers = min(loky.cpu_count(), _DEFAULT_WORKERS) if workers is None else workers
    check_count("workers", workers, 1, 256)
    with private_random_state():  # A user's env may draw from it.
        task = _task(env, dict(options or {}))
        known = [KnownAgent.of(partner, task.batch(1), index) for index, partner in enumerate(known_agents)]
        trained_for = _trained_for(task)
    if 0 < len(known) < MIN_KNOWN_AGENTS:
        raise ValueError(f"give at least {MIN_KNOWN_AGENTS} known agents, with varied latents, not {len(known)}")
    training = dataclasses.asdict(config) | {"known_latents": [agent.latent for agent in known]}
    wanted = storage.as_json({"trained_for": dataclasses.asdict(trained_for), "training": training})
    if (folder / MANIFEST).exists():
        _require_same(folder, storage.read_json(folder / MANIFEST, "bundle"), wanted)
        Bundle.load(folder)
        return folder
    with _claim(folder, wanted) as checkpoints:
        plan = Plan(task, config.budget(task.layout.name), checkpoints, known)
        _run(plan.jobs(), workers, progress)
        Bundle(trained_for, task.layout.mixing, *plan.results(), training).save(folder)
    if not keep_checkpoints:
        shutil.rmtree(checkpoints)
    return folder


def _task(env: EnvName, options: dict[str, Any]) -> Task:
    if options.get("latent") is not None:
        raise ValueError("training draws its latents from the prior; leave the option `latent` out")
    task = Task(env, options)
    try:
        storage.as_json(task.layout.options)
    except TypeError as error:
        raise ValueError(f"options are stored as JSON ({error}); give numbers, words, lists and dicts") from None
    if len(task.layout.agents) < 2:
        raise ValueError("a teammate needs a partner; train on an env with at least 2 seats")
    task.scales  # noqa: B018  Measured once here, it travels to the workers with the task.
    return task


def _trained_for(task: Task) -> TrainedFor:
    layout = task.layout
    seats = max((task.batch(1, variant).agents for variant in range(len(task.variants))), key=len)
    options, sizes = storage.as_json(layout.options), storage.as_json(vars(task.lens))
    return TrainedFor(layout.name, layout.version, options, list(layout.agents), seats, **sizes)


@contextmanager
def _claim(folder: Path, wanted: dict[str, Any]) -> Iterator[Path]:
    """Yield the folder for checkpoints, once it is known to be this run's alone."""
    checkpoints = folder / _CHECKPOINTS
    settings, lock = checkpoints / _SETTINGS, checkpoints / "lock"
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file; choose a new or empty folder")
    if not settings.exists() and any(
        path not in (checkpoints, lock) and path.suffix != storage.PARTIAL for path in folder.rglob("*")
    ):
        raise FileExistsError(f"{folder} holds other files; choose a new or empty folder")
    checkpoints.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock).acquire(timeout=0)
    except filelock.Timeout:
        raise FileExistsError(f"another run is training in {folder}; wait for it, or choose a new folder") from None
    with held:
        if settings.exists():
            _require_same(folder, storage.read_json(settings, "checkpoint"), wanted)
        storage.write_json(settings, "checkpoint", wanted)
        yield checkpoints


def _require_same(folder: Path, found: dict[str, Any], wanted: dict[str, Any]) -> None:
    def flat(run: dict[str, Any]) -> dict[str, Any]:
        env = run.get("trained_for", {})
        return {
            "env": env.get("env"),
            "version": env.get("version"),
            **env.get("options", {}),
            **run.get("training", {}),
        }

    old, new = flat(found), flat(wanted)
    if changed := [f"{name}={old.get(name)!r}" for name in new if old.get(name) != new[name]]:
        raise FileExistsError(
            f"{folder} holds a run with other settings ({', '.join(changed)}); repeat them, or choose a new folder"
        )


def _run(jobs: list[Job], workers: int, show: bool) -> None:
    console = Console(stderr=True, quiet=not show)
    totals, done = Counter(job.stage for job in jobs), Counter[str]()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=2) as bars:
        stages = {stage: bars.add_task(stage, total=total) for stage, total in totals.items()}

        def on_done(job: Job) -> None:
            done[job.stage] += 1
            bars.advance(stages[job.stage])
            count, total = done[job.stage], totals[job.stage]
            if not console.is_terminal and 10 * count // total > 10 * (count - 1) // total:
                console.print(f"{job.stage}: {count}/{total}")

        run_jobs(jobs, workers, on_done)
