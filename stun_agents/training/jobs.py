"""Runs jobs that each leave one file, in worker processes, skipping those whose file is there."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path

import loky

# Small networks gain nothing from threads, so the cores go to processes.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Job:
    """`run(output)` must write `output` atomically."""

    output: Path
    run: Callable[[Path], None]
    needs: tuple[Path, ...] = ()
    stage: str = ""


def run_jobs(jobs: Sequence[Job], workers: int, on_done: Callable[[Job], None] = lambda job: None) -> None:
    """Run each job once the files that it needs exist, earlier jobs first."""
    waiting = []
    for job in jobs:
        if job.output.exists():
            on_done(job)
        else:
            waiting.append(job)
    # loky starts fresh interpreters, as torch needs, and asks for no `__main__` guard in users' scripts.
    pool = loky.ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    running: dict[Future, Job] = {}
    try:
        while waiting or running:
            unfinished = {job.output for job in (*waiting, *running.values())}
            ready = [job for job in waiting if unfinished.isdisjoint(job.needs)]
            for job in ready[: workers - len(running)]:
                waiting.remove(job)
                running[pool.submit(job.run, job.output)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                on_done(running.pop(future))
    finally:
        pool.shutdown(kill_workers=bool(running))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
