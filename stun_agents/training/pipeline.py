"""`train`: from an env's name to a bundle, or to a baseline."""

import dataclasses
import shutil
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.baseline import Baseline
from stun_agents.bundle import MANIFEST, Bundle, TrainedFor
from stun_agents.partners import Partner
from stun_agents.random_state import private_random_state
from stun_agents.sweeps.folder import claim, require_same, work
from stun_agents.sweeps.jobs import needed_for
from stun_agents.sweeps.workers import hire
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.methods import method_named
from stun_agents.training.plan import Plan
from stun_agents.training.surrogates import KnownAgent
from stun_envs.catalog import EnvName
from stun_envs.checks import configure

MIN_KNOWN_AGENTS = 8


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
    with private_random_state():  # A user's env may draw from it.
        task = _task(env, dict(options or {}))
        known = [KnownAgent.of(partner, task.batch(1), index) for index, partner in enumerate(known_agents)]
        trained_for = TrainedFor.of(task)
    if 0 < len(known) < MIN_KNOWN_AGENTS:
        raise ValueError(f"give at least {MIN_KNOWN_AGENTS} known agents, with varied latents, not {len(known)}")
    method = method_named(config.method, task.layout.mixing)
    if task.lens.action_shape and (method.algorithm == "coma" or method.shown == "memory"):
        raise ValueError(f"{method.name} needs discrete actions in every seat; choose another method")
    if config.device == "cuda":
        task.batch(1, device="cuda")  # Refuses what cannot run there, before any work is done.
    plan = Plan(task, config.budget(task.layout.name), known)
    wanted = {"trained_for": dataclasses.asdict(trained_for), "training": plan.settings(method)}
    for manifest, kind in ((folder / MANIFEST, Bundle), (folder / Baseline.MANIFEST, Baseline)):
        if manifest.exists():
            saved = kind.load(folder)
            found = {"trained_for": dataclasses.asdict(saved.trained_for), "training": saved.training}
            require_same(folder, storage.as_json(found), wanted)
            return folder
    with hire(workers) as hired, claim(folder, wanted) as checkpoints:
        work(needed_for(plan.parts(method), plan.jobs(method)), checkpoints, hired, progress, independent=False)
        plan.result(checkpoints, method).save(folder)
    if not keep_checkpoints:
        shutil.rmtree(checkpoints)
    return folder


def _task(env: EnvName, options: dict[str, Any]) -> Task:
    if options.get("latent") is not None:
        raise ValueError("training draws its latents from the prior; leave the option `latent` out")
    task = Task(env, options)
    if not task.layout.has_latent:
        raise ValueError(f"{task.layout.name} has no latent; return stun_envs.with_latent(your_env, ...)")
    try:
        storage.as_json(task.layout.options)
    except TypeError as error:
        raise ValueError(f"options are stored as JSON ({error}); give numbers, words, lists and dicts") from None
    if len(task.layout.agents) < 2:
        raise ValueError("a teammate needs a partner; train on an env with at least 2 seats")
    task.scales  # noqa: B018  Measured once here, it travels to the workers with the task.
    return task
