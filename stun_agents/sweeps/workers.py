"""Where jobs run: local processes, a Dask cluster, or the user's own executor."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from typing import Any

import loky
from threadpoolctl import threadpool_limits

from stun_agents.random_state import private_random_state
from stun_envs.checks import check_count

# Small networks gain nothing from threads, so the cores go to processes.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take the loading of torch by a later job for a leak, and restart the worker with a warning.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
_MOST_BY_DEFAULT, _ON_ANY_EXECUTOR = 8, 64
_CONNECT_SECONDS = 10
_TURN = threading.Lock()


@contextmanager
def hire(workers: int | None = None, executor: Executor | str | None = None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs to give it at once. A string is the address of a Dask scheduler."""
    if workers is not None:
        check_count("workers", workers, 1, 256)
    if executor is None:
        count = workers or min(loky.cpu_count(), _MOST_BY_DEFAULT)
        with _Processes(count) as processes:
            yield processes, count
    elif isinstance(executor, str):
        try:
            from distributed import Client
        except ImportError:
            raise ImportError("a scheduler's address needs Dask; run: pip install 'stun-teaming[dask]'") from None
        with Client(executor, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            yield client.get_executor(pure=False), workers or _ON_ANY_EXECUTOR
    elif isinstance(executor, Executor):
        yield executor, workers or _ON_ANY_EXECUTOR
    else:
        raise TypeError(f"an executor is a concurrent.futures.Executor or a Dask address, not {executor!r}")


@contextmanager
def alone_in_process(trains: bool) -> Iterator[None]:
    """Make a job's numbers the same on any worker. SB3 and users' agents draw from the global generators."""
    with _TURN, ExitStack() as stack:
        if trains:
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(private_random_state(seed=0))
        yield


class _Processes(Executor):
    """loky starts fresh interpreters, as torch needs, and asks for no `__main__` guard in users' scripts."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = self._start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future:
        try:
            return self._pool.submit(function, *arguments, **keywords)
        except BrokenExecutor:  # One worker's death breaks the whole pool.
            self._pool.shutdown(kill_workers=True)
            self._pool = self._start()
            return self._pool.submit(function, *arguments, **keywords)

    def __exit__(self, kind: Any, *_: Any) -> None:
        self._pool.shutdown(kill_workers=kind is not None)

    def _start(self) -> Any:
        return loky.ProcessPoolExecutor(self._count, initializer=_serve, initargs=(os.getpid(),), env=_ENVIRONMENT)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
