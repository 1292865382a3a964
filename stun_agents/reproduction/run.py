"""`reproduce`: from the names of experiments to their results, figures and tables."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.reproduction import ablations, baselines, changes, curves, imitation, posteriors, smac_tables, styles
from stun_agents.reproduction.catalog import resolve
from stun_agents.reproduction.sweep import MAPS, TEAM_SIZES, Shown, Sweep
from stun_agents.sweeps import JobsFailed
from stun_agents.sweeps.folder import claim
from stun_agents.sweeps.workers import hire
from stun_agents.training.config import TrainConfig

QUICK_MARK = "Quick run: too short to mean anything"

_STEPS: dict[str, tuple[Callable[[Sweep], dict[str, Any]], Callable[[dict[str, Any]], Shown]]] = {
    "figure-3a": (partial(styles.trade_offs, [(4, 2)]), styles.show_trade_offs),
    "figure-3b": (partial(changes.measure, [(4, 1), (4, 2), (4, 4)]), changes.show),
    "figure-3c": (ablations.measure, ablations.show),
    "figure-4": (curves.on_smac, curves.show_smac),
    "figure-5": (partial(posteriors.measure, ["3s_vs_5z", "corridor"]), posteriors.show),
    "figure-6": (styles.pictures, styles.show_pictures),
    "figure-7": (partial(styles.trade_offs, TEAM_SIZES), styles.show_trade_offs),
    "figure-8": (partial(changes.measure, TEAM_SIZES), changes.show),
    "figure-9": (curves.on_predator_prey, curves.show_predator_prey),
    "figure-10": (partial(posteriors.measure, MAPS), posteriors.show),
    **{f"table-{n}": (partial(smac_tables.measure, name), smac_tables.show) for n, name in enumerate(MAPS, 1)},
    "baselines": (baselines.measure, baselines.show),
    "bm3il-figure-3": (imitation.on_rover_tower, imitation.show_curves),
    "bm3il-figure-4": (partial(imitation.on_transport, imitation.TEAMS), imitation.show_curves),
    "bm3il-figure-5": (imitation.on_communication, imitation.show_curves_and_table),
    "bm3il-figure-6": (partial(imitation.on_transport, [(50, 10, 70)], arrivals=True), imitation.show_arrivals),
    "bm3il-table-1": (imitation.on_rover_tower, imitation.show_table),
    "bm3il-table-2": (
        partial(imitation.on_transport, [*imitation.TEAMS, imitation.FEW_EPISODES]),
        imitation.show_table,
    ),
}


def reproduce(
    experiments: str | Sequence[str],
    out: str | PathLike[str],
    *,
    quick: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | str | None = None,
    progress: bool = True,
) -> dict[str, dict[str, Any]]:
    """Run experiments of the paper, and return each one's result. Each leaves NAME.json, NAME.md and any NAME.png.

    Args:
        experiments: Names from `stun reproduce --list`, or "all".
        out: A new folder, or that of an earlier run with the same settings, whose training is then reused.
        quick: Train and play so briefly that an experiment only shows that it runs.
        effort: Scales the training of every method alike.
        seed: The first of the seeds of training.
        workers: Processes; by default one for each core, up to 8. The result does not depend on it.
        executor: Runs the jobs in place of local processes: an `Executor`, or the address of a Dask scheduler.
        progress: Show progress on standard error.
    """
    names, folder, config = resolve(experiments), Path(out), TrainConfig(seed, effort)
    settings = {"quick": bool(quick), "effort": config.effort, "seed": config.seed}
    results = {}
    errors: dict[str, BaseException] = {}
    with hire(workers, executor) as hired, claim(folder, settings) as checkpoints:
        for name in names:
            path, sweep = folder / f"{name}.json", Sweep(checkpoints, hired, progress, quick, effort, seed)
            try:
                if not path.exists():
                    found = _STEPS[name][0](sweep)
                    about = {"experiment": name, "quick": bool(quick), "training": sweep.used}
                    storage.write_json(path, "result", about | found)
            except JobsFailed as failure:
                errors |= failure.errors
                continue
            results[name] = storage.read_json(path, "result")
            _draw(results[name], path)
    if errors:
        raise JobsFailed(errors)
    return results


def shown(result: dict[str, Any]) -> Shown:
    """The figure and the tables of a result, marked if it was quick."""
    figure, tables = _STEPS[result["experiment"]][1](result)
    if result["quick"]:
        tables = [table._replace(title=f"{QUICK_MARK}. {table.title}") for table in tables]
        if figure is not None:
            figure.suptitle(QUICK_MARK, color="C3")
    return Shown(figure, tables)


def as_markdown(result: dict[str, Any]) -> str:
    """The tables of a result."""
    return "\n".join(f"{table.title}:\n\n{table.as_markdown()}" for table in shown(result).tables)


def _draw(result: dict[str, Any], path: Path) -> None:
    if not (page := path.with_suffix(".md")).exists():
        with storage.replacing(page) as scratch:
            scratch.write_text(as_markdown(result), "utf-8")
    if not (picture := path.with_suffix(".png")).exists() and (figure := shown(result).figure):
        with storage.replacing(picture) as scratch:
            figure.savefig(scratch, format="png", dpi=110)
