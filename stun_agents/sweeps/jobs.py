"""Jobs that each leave one file, run on an executor in the order that their needs allow."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from stun_agents import storage
from stun_agents.sweeps import JobsFailed
from stun_agents.sweeps.workers import alone_in_process

_TRIES = 3
"""How often a job is started on workers that die."""


@dataclass(frozen=True)
class Job:
    """`run(folder, output)` must write `output` atomically, and may read the files of its `needs` in `folder`."""

    name: str
    run: Callable[[Path, Path], None]
    needs: tuple[str, ...] = ()
    stage: str = ""
    trains: bool = True
    """Whether it uses torch"""


def file_of(folder: Path, name: str) -> Path:
    """Where the job called `name` leaves its result."""
    return folder / f"{name}.safetensors"


def result_of(folder: Path, name: str) -> dict[str, Any]:
    """What the job called `name` left, as a checkpoint."""
    return storage.read_tree(file_of(folder, name), "checkpoint")


def computed(
    name: str,
    compute: Callable[[Path], dict[str, Any]],
    needs: Sequence[str] = (),
    stage: str = "",
    trains: bool = False,
) -> Job:
    """A job that leaves what `compute(folder)` returns."""
    return Job(name, partial(_leave, compute), tuple(needs), stage, trains)


def needed_for(targets: Iterable[str], jobs: Iterable[Job]) -> list[Job]:
    """The jobs that the named ones depend on, and those themselves; each once, in the order given."""
    by_name = {job.name: job for job in jobs}
    wanted, unseen = set(), list(targets)
    while unseen:
        if (name := unseen.pop()) not in wanted:
            wanted.add(name)
            unseen += by_name[name].needs
    return [job for name, job in by_name.items() if name in wanted]


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    executor: Executor,
    at_once: int,
    on_done: Callable[[Job], None] = lambda job: None,
    independent: bool = False,
) -> None:
    """Run the jobs whose files are not in `folder`, earlier ones first.

    The steps of one piece of work share `folder`, and stop at the first error. If they are `independent`, their
    files travel through the executor, so workers need no shared disk; and a failure stops only what needs it.
    """
    waiting = []
    for job in jobs:
        if file_of(folder, job.name).exists():
            on_done(job)
        else:
            waiting.append(job)
    unfinished, tries = {job.name for job in waiting}, Counter[str]()
    running: dict[Future, Job] = {}
    errors: dict[str, BaseException] = {}
    while True:
        ready = [job for job in waiting if unfinished.isdisjoint(job.needs)]
        # A dead worker takes the jobs beside it along. They are tried again one by one, so that only its own fails.
        retrying = any(tries[job.name] > 1 for job in running.values()) or (ready and tries[ready[0].name])
        for job in ready[: max((1 if retrying else at_once) - len(running), 0)]:
            waiting.remove(job)
            tries[job.name] += 1
            running[_send(job, folder, executor) if independent else executor.submit(_run, job, folder)] = job
        if not running:
            break
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job, error = running.pop(future), future.exception()
            if isinstance(error, BrokenExecutor) and tries[job.name] < _TRIES:
                waiting.insert(0, job)
            elif error and not independent:
                raise error
            elif error:
                errors[job.name] = error
            else:
                if independent:
                    with storage.replacing(file_of(folder, job.name)) as scratch:
                        scratch.write_bytes(future.result())
                unfinished.remove(job.name)
                on_done(job)
    if errors:
        raise JobsFailed(errors) from next(iter(errors.values()))


def _leave(compute: Callable[[Path], dict[str, Any]], folder: Path, output: Path) -> None:
    storage.write_tree(output, "checkpoint", compute(folder))


def _send(job: Job, folder: Path, executor: Executor) -> Future:
    """We pickle the job ourselves: each gets its own copy of a user's agent, and one that cannot travel fails alone."""
    try:
        packed = cloudpickle.dumps(job)
    except Exception as error:
        failed: Future = Future()
        failed.set_exception(error)
        return failed
    return executor.submit(_run_elsewhere, packed, {name: file_of(folder, name).read_bytes() for name in job.needs})


def _run(job: Job, folder: Path) -> None:
    with alone_in_process(job.trains):
        job.run(folder, file_of(folder, job.name))


def _run_elsewhere(packed: bytes, needs: dict[str, bytes]) -> bytes:
    job = cloudpickle.loads(packed)
    with tempfile.TemporaryDirectory(prefix="stun-") as scratch:
        folder = Path(scratch)
        for name, content in needs.items():
            file_of(folder, name).parent.mkdir(parents=True, exist_ok=True)
            file_of(folder, name).write_bytes(content)
        _run(job, folder)
        return file_of(folder, job.name).read_bytes()
