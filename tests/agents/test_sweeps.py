"""One sweep, of training and of play, on every kind of executor."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from stun_agents import partners, storage
from stun_agents.evaluation.comparison import Comparison
from stun_agents.sweeps import JobsFailed
from stun_agents.sweeps.jobs import Job, computed, file_of, needed_for, result_of, run_jobs
from stun_agents.sweeps.workers import hire
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.plan import Plan

pytestmark = pytest.mark.usefixtures("workers_on_the_cpu")


def die_once(mark, folder):
    if mark and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {"inputs": [path.name for path in folder.rglob("*")], "draw": np.random.rand()}  # noqa: NPY002


def sweep(folder, mark=None, **where):
    """`mark` is a file; the worker that finds it missing is killed."""
    task, strangers = Task("predator_prey", {"max_cycles": 20}), partners.strangers(split="tuning")[:3]
    plan = Plan(task, TrainConfig(effort=0.001).budget("predator_prey"))
    games = Comparison(
        task, {"one": strangers[:1]}, {each.name: each for each in strangers}, [], [1, 2, 3], 2, 2
    ).jobs()
    jobs = [
        *games,
        computed("fragile", partial(die_once, mark), [games[0].name]),
        *needed_for(["policy_0"], plan.jobs()),
    ]
    with hire(**where) as hired:
        run_jobs(jobs, folder, *hired, independent=True)
    return {job.name: storage.as_json(result_of(folder, job.name)) for job in jobs}


@pytest.fixture(scope="module")
def expected(tmp_path_factory, serial):
    return sweep(tmp_path_factory.mktemp("serial"), executor=serial)


def test_a_job_is_given_its_needs_and_no_shared_folder(expected):
    assert expected["fragile"]["inputs"] == ["0-one", "run_0", "seats_1.safetensors"]


def test_threads_give_the_same_numbers(expected, tmp_path, global_random_state):
    before = global_random_state()
    with ThreadPoolExecutor(2) as threads:
        assert sweep(tmp_path, executor=threads) == expected
    assert global_random_state() == before


def test_two_processes_give_the_same_numbers_though_one_is_killed(expected, tmp_path):
    assert sweep(tmp_path / "out", tmp_path / "killed", workers=2) == expected
    assert (tmp_path / "killed").exists()


def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    private = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster:
        assert sweep(tmp_path / "out", tmp_path / "killed", executor=cluster.scheduler_address) == expected
    assert (tmp_path / "killed").exists()


def test_a_killed_sweep_keeps_its_finished_jobs_and_ends_the_same(expected, tmp_path, serial):
    code = f"import pathlib, test_sweeps; test_sweeps.sweep(pathlib.Path({str(tmp_path)!r}), workers=1)"
    first = file_of(tmp_path, next(iter(expected)))
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, stderr=subprocess.DEVNULL
    ) as process:
        while not first.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    written = first.stat().st_mtime_ns
    assert not file_of(tmp_path, "policy_0").exists()
    assert sweep(tmp_path, executor=serial) == expected
    assert first.stat().st_mtime_ns == written


def test_a_failure_stops_only_what_needs_it(tmp_path, serial):
    jobs = [
        computed("broken", lambda folder: 1 / 0),
        computed("after broken", lambda folder: {}, ["broken"]),
        computed("sound", lambda folder: {"n": 1}),
        computed("after sound", lambda folder: {"n": result_of(folder, "sound")["n"] + 1}, ["sound"]),
        Job("silent", lambda folder, output: None, trains=False),
    ]
    with pytest.raises(JobsFailed, match=r"broken \(ZeroDivisionError") as failure:
        run_jobs(jobs, tmp_path, serial, 1, independent=True)
    assert list(failure.value.errors) == ["broken", "silent"]
    assert result_of(tmp_path, "after sound") == {"n": 2}
    assert not file_of(tmp_path, "after broken").exists()


def test_a_job_that_always_kills_its_worker_or_cannot_travel_fails_alone(tmp_path):
    lock = threading.Lock()
    jobs = [
        computed("crashes", lambda folder: os._exit(1)),
        computed("beside it", lambda folder: time.sleep(0.5) or {}),
        computed("locked", lambda folder: {"held": lock.locked()}),
    ]
    with hire(2) as hired, pytest.raises(JobsFailed) as failure:
        run_jobs(jobs, tmp_path, *hired, independent=True)
    assert set(failure.value.errors) == {"crashes", "locked"}
    assert file_of(tmp_path, "beside it").exists()
