"""`evaluate`: any teammates beside any partners."""

import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from stun_agents.bundle import Bundle
from stun_agents.evaluation import entries
from stun_agents.evaluation.comparison import Comparison
from stun_agents.evaluation.measures import BEST_FIXED, RANDOM, TOLD, Evaluation
from stun_agents.evaluation.teammates import Teammate, bundle_of
from stun_agents.random_state import private_random_state
from stun_agents.sweeps.folder import claim, work
from stun_agents.sweeps.workers import hire
from stun_agents.task import Task
from stun_envs import make_env
from stun_envs.catalog import EnvName
from stun_envs.checks import check_count, configure

MAX_TEAMMATES, MAX_RUNS, MAX_PARTNERS, MAX_ENVS, MAX_EPISODES = 64, 32, 4096, 32768, 20_000_000


@dataclass(frozen=True)
class EvaluateConfig:
    """Each field is also a keyword of `evaluate`."""

    games: int | None = None
    """Separate games beside each partner. By default at least 4, and 256 in all, or 32 on your own env"""
    episodes: int = 4
    """Played in a row in each game, so that a teammate has time to adapt"""
    seats: Sequence[int] | None = None
    """The splits, as how many seats the teammate holds. By default, all from one seat to all but one"""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.games is not None:
            check_count("games", self.games, 2, MAX_ENVS)
        check_count("episodes", self.episodes, 1, 10_000)
        check_count("seed", self.seed, 0, 2**30)


def evaluate(
    env: EnvName,
    out: str | PathLike[str] | None = None,
    *,
    teammates: Any = None,
    partners: Any = None,
    latents: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    trust: bool = False,
    workers: int | None = None,
    executor: Executor | str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Evaluation:
    """Play every teammate beside every partner, from the same start states, and measure them.

    Args:
        env: As for `train`.
        out: A new folder for the tables and the report, or that of an earlier run to resume. None keeps nothing.
        teammates: A dict by name, a list, or one; by default, the shipped one. Each is the folder of a bundle or
            a baseline, a `STUNTeammate`, anything that can be a partner, or an object with `team(agents, num_envs,
            seed)`. A list in the dict holds runs of one method with different seeds.
        partners: Likewise; by default, the env's test strangers. "strangers:tuning" names the others.
        latents: The latents of partners that carry none, by name.
        options: The env's options. A `latent` among them serves every partner that has none.
        trust: Allows SB3 files, which are pickles.
        workers: Processes; by default one for each core, up to 8. The result does not depend on it.
        executor: Runs the jobs in place of local processes: an `Executor`, or the address of a Dask scheduler.
        progress: Show progress on standard error.
        settings: The fields of :class:`~stun_agents.evaluation.run.EvaluateConfig`.
    """
    config, options = configure(EvaluateConfig, settings), dict(options or {})
    with private_random_state():  # Users' envs and agents may draw from it.
        latent, task = options.pop("latent", None), Task(env, options)
        if len(task.layout.agents) < 2:
            raise ValueError("a teammate needs a partner; evaluate on an env with at least 2 seats")
        latent = latent if task.layout.has_latent else [1.0]
        players = entries.load_teammates(task, teammates, trust)
        company = entries.load_partners(task, partners, latents or {}, latent, trust)
        games = config.games or max(4, (256 if task.lens.is_ours else 32) // max(len(company), 1))
        splits, references = _splits(task, config.seats), _references(task, players)
        comparison = Comparison(task, players, company, references, splits, games, config.episodes, config.seed)
        _check_size(comparison)
        described = _describe(comparison, dataclasses.replace(config, games=games, seats=splits))
        jobs = comparison.jobs()
    with (
        tempfile.TemporaryDirectory(prefix="stun-") if out is None else nullcontext(out) as folder,
        hire(workers, executor) as hired,
        claim(Path(folder), described) as checkpoints,
    ):
        work(jobs, checkpoints, hired, progress, independent=True)
        evaluation = comparison.evaluation(checkpoints, described)
        if out is not None:
            from stun_agents.evaluation.files import write_files  # matplotlib takes half a second to load.

            write_files(evaluation, Path(out))
    return evaluation


def _splits(task: Task, seats: Any) -> list[int]:
    most = len(task.layout.agents) - 1
    listed = range(1, most + 1) if seats is None else seats if isinstance(seats, Sequence) and seats else [seats]
    for count in listed:
        check_count("seats", count, 1, most)
    return sorted(set(map(int, listed)))


def _references(task: Task, teammates: Mapping[str, Sequence[Teammate]]) -> list[Bundle]:
    """The first teammate that is a bundle or, if none is, the one that ships for the env."""
    for runs in teammates.values():
        if bundles := [bundle for run in runs if (bundle := bundle_of(run))]:
            return bundles
    try:
        bundle = Bundle.shipped(entries.shipped_name(task))
        bundle.trained_for.check(make_env(task.env, **task.options), bundle.mixing)
    except ValueError:  # None ships for this env and these options.
        return []
    return [bundle] if task.layout.agents[-1] in bundle.trained_for.seats else []


def _check_size(comparison: Comparison) -> None:
    teammates, partners = comparison.teammates, len(comparison.partners)
    check_count("the number of teammates", len(teammates), 1, MAX_TEAMMATES)
    check_count("the number of partners", partners, 1, MAX_PARTNERS)
    check_count("partners times games", partners * comparison.games, 1, MAX_ENVS)
    counts = {len(runs) for runs in teammates.values()}
    for count in counts:
        check_count("the runs of a teammate", count, 1, MAX_RUNS)
    if len((counts | {len(comparison.references)}) - {0, 1}) > 1:
        raise ValueError(f"teammates have {sorted(counts)} runs; give each the same number, or one")
    each = partners * comparison.games * len(comparison.splits) * comparison.episodes
    check_count("the episodes of all teammates", each * max(counts) * (len(teammates) + 3), 1, MAX_EPISODES)
    if taken := [name for name in teammates if name in (TOLD, BEST_FIXED, RANDOM)]:
        raise ValueError(f"every evaluation has a teammate called {taken[0]!r}; give yours another name")


def _describe(comparison: Comparison, config: EvaluateConfig) -> dict[str, Any]:
    task, layout = comparison.task, comparison.task.layout
    teammates = {
        name: [entries.fingerprint(task, run, f"the teammate {name!r}") for run in runs]
        for name, runs in comparison.teammates.items()
    }
    partners = {
        name: [entries.fingerprint(task, partner, f"the partner {name!r}"), latent]
        for (name, partner), latent in zip(comparison.partners.items(), comparison.latents.tolist(), strict=True)
    }
    env = {"env": layout.name, "version": layout.version, "options": layout.options}
    # The order decides who meets which start states, and whom margins are measured from.
    order = {
        "order": [*teammates, *partners],
        TOLD: [entries.fingerprint(task, each, TOLD) for each in comparison.references],
    }
    return env | dataclasses.asdict(config) | {"teammates": teammates, "partners": partners} | order
