"""An output folder that belongs to one run's settings."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from stun_agents import storage
from stun_agents.sweeps.jobs import Job, run_jobs
from stun_agents.sweeps.progress import progress_bars

_CHECKPOINTS = "checkpoints"
_SHOWN = 60
"""The characters of a setting that an error repeats."""


@contextmanager
def claim(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    """Yield the folder for checkpoints, once `folder` is known to be new or of these settings, and is locked."""
    checkpoints = folder / _CHECKPOINTS
    record, lock = checkpoints / "settings.json", checkpoints / "lock"
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file; choose a new or empty folder")
    if not record.exists() and any(
        path not in (checkpoints, lock) and path.suffix != storage.PARTIAL for path in folder.rglob("*")
    ):
        raise FileExistsError(f"{folder} holds other files; choose a new or empty folder")
    checkpoints.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock).acquire(timeout=0)
    except filelock.Timeout:
        raise FileExistsError(f"another run is using {folder}; wait for it, or choose a new folder") from None
    with held:
        if record.exists():
            require_same(folder, storage.read_json(record, "checkpoint"), settings)
        else:
            storage.write_json(record, "checkpoint", settings)
        for leftover in folder.rglob(f".*{storage.PARTIAL}"):  # Of a run that was killed.
            leftover.unlink(missing_ok=True)
        yield checkpoints


def require_same(folder: Path, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse a folder whose settings are not the wanted ones, and name those that differ."""
    old, new = _leaves(found), _leaves(storage.as_json(wanted))
    if changed := [path for path in new | old if old.get(path) != new.get(path)]:
        listed = ", ".join(f"{path[-1]}={old.get(path)!r:.{_SHOWN}}" for path in changed[:5])
        raise FileExistsError(
            f"{folder} holds a run with other settings ({listed}); repeat them, or choose a new folder"
        )


def work(
    jobs: Sequence[Job], checkpoints: Path, hired: tuple[Executor, int], progress: bool, independent: bool
) -> None:
    """Run `jobs`, and show how far they are."""
    with progress_bars([job.stage for job in jobs], progress) as advance:
        run_jobs(jobs, checkpoints, *hired, lambda job: advance(job.stage), independent)


def _leaves(settings: Mapping[str, Any], above: tuple[str, ...] = ()) -> dict[tuple[str, ...], Any]:
    leaves: dict[tuple[str, ...], Any] = {}
    for name, value in settings.items():
        leaves |= _leaves(value, (*above, name)) if isinstance(value, dict) else {(*above, name): value}
    return leaves
