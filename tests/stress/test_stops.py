"""Long commands that are killed, interrupted, or run out of disk, and are then run again."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from stun_agents import read_log, record_episodes, storage

KILLS = int(os.environ.get("KILLS", 20))
STUN = Path(sys.executable).with_name("stun")
RECORDING = """
import sys, stun_agents, stun_envs
env = stun_agents.record(stun_envs.make_env("predator_prey"), sys.argv[1])
for episode in range(150):
    env.reset(seed=episode)
    while env.agents:
        env.step(dict.fromkeys(env.agents, episode % 5))
    print(episode + 1, flush=True)
env.close()
"""
COMMANDS = {
    "train": "train predator_prey --effort 0.004 --workers 2 --out {out}",
    "evaluate": "evaluate predator_prey --partner stranger:ppo_00 --partner stranger:dqn_01 --games 2 "
    "--episodes 1 --workers 2 --out {out}",
    "imitate": "imitate {log} --env rover_tower --method ma-daac --steps 38400 --out {out}",
    "record": "record transport --episodes 300 --out {out}/log.csv",
}


@pytest.fixture(scope="module", params=COMMANDS)
def job(request, tmp_path_factory):
    """The command for a folder, how long it takes, and what it leaves when nothing stops it."""
    folder = tmp_path_factory.mktemp(request.param)
    record_episodes("rover_tower", folder / "log.npz", episodes=20)

    def command(out):
        return [STUN, *COMMANDS[request.param].format(out=out, log=folder / "log.npz").split()]

    start = time.perf_counter()
    subprocess.run(command(folder / "whole"), check=True, capture_output=True)
    return command, time.perf_counter() - start, results_in(folder / "whole")


def results_in(folder):
    def content(path):
        if path.suffix != ".safetensors":
            return hashlib.sha256(path.read_bytes()).hexdigest()
        with storage.safetensors.safe_open(path, "np") as file:  # The order of its header's keys varies.
            return file.metadata()["sha256"]

    return {path.name: content(path) for path in folder.glob("[!.]*") if path.is_file()}


def checkpoints_in(folder):
    """When each was written, once it has been read whole. Imitation keeps its last leg only, so that counts legs."""
    trees = {path: storage.read_tree(path, "checkpoint") for path in folder.glob("checkpoints/**/*.safetensors")}
    return {path: len(tree["curve"]) if "curve" in tree else path.stat().st_mtime_ns for path, tree in trees.items()}


def stopped(command, seconds, how):
    """Signal the command after so long, and see that no process of it stays. Return its status and its output."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job would pass on its deafness.
    with subprocess.Popen(command, process_group=0, preexec_fn=heed, **pipes) as run:
        family = []
        try:
            run.wait(seconds)
        except subprocess.TimeoutExpired:
            family = psutil.Process(run.pid).children(recursive=True)
            (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)  # A terminal sends Ctrl-C to them all.
        printed, complaints = run.communicate(timeout=30)
    assert not [each for each in psutil.wait_procs(family, 2)[1] if each.status() != psutil.STATUS_ZOMBIE]
    return run.returncode, printed, complaints


@contextmanager
def disk_of(size, folder):
    """A real file system of so many bytes. Mounting one needs root."""
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)
    finally:
        subprocess.run(["umount", folder], check=True)


def test_kills_lose_no_finished_work(job, tmp_path):
    (command, seconds, expected), rng, out = job, np.random.default_rng(0), tmp_path / "out"
    kills, kept = 0, {}
    reach = 1 if "record" in command(out) else 0.5  # A run that resumes gets to its end in several tries.
    while kills < KILLS:
        status, _, complaints = stopped(command(out), seconds * rng.uniform(0.1, reach), signal.SIGKILL)
        assert status in (0, -signal.SIGKILL), complaints
        kills += status != 0
        found, results = checkpoints_in(out), results_in(out)
        assert results.items() <= expected.items()
        if results == expected:
            shutil.rmtree(out)
            found = {}
        else:
            assert status
            assert all(
                found[path] == mark or (path.stem == "leg" and found[path] > mark) for path, mark in kept.items()
            )
        kept = found
    subprocess.run(command(out), check=True, capture_output=True)
    assert results_in(out) == expected


def test_ctrl_c_leaves_no_worker_and_no_traceback(job, tmp_path):
    command, seconds, _ = job
    status, _, complaints = stopped(command(tmp_path / "out"), seconds / 2, signal.SIGINT)
    assert status == 130 and "Traceback" not in complaints


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(job, tmp_path):
    (command, _, expected), out = job, tmp_path / "disk/out"
    with disk_of(4096, out.parent) as resize:
        for size in ("40k", "1g"):
            refused = subprocess.run(command(out), capture_output=True, text=True)
            assert refused.returncode == 1 and "Traceback" not in refused.stderr
            assert "No space left on device" in refused.stderr
            checkpoints_in(out)
            assert results_in(out).items() < expected.items()
            resize(size)
        subprocess.run(command(out), check=True, capture_output=True)
        assert results_in(out) == expected


@pytest.mark.filterwarnings("ignore:.*ends in the middle of a line")
def test_a_recording_env_keeps_the_episodes_that_ended(tmp_path):
    def check(path, printed):
        if ended := len(printed.split()):
            log = read_log(path)
            assert ended <= len(log) / 400 <= ended + 1
            assert (log.actions == log.episode % 5).all()
        return ended

    def command(path):
        return [sys.executable, "-c", RECORDING, path]

    start, rng, kills = time.perf_counter(), np.random.default_rng(0), 0
    assert check(tmp_path / "whole.npz", stopped(command(tmp_path / "whole.npz"), 600, signal.SIGKILL)[1]) == 150
    seconds = time.perf_counter() - start
    while kills < KILLS:
        path = tmp_path / f"{rng.integers(10**9)}{('.npz', '.csv')[kills % 2]}"
        status, printed, _ = stopped(command(path), seconds * rng.uniform(0.3, 1), signal.SIGKILL)
        check(path, printed)
        kills += status != 0
    for suffix in (".npz", ".csv"):
        with disk_of("300k", tmp_path / suffix):
            _, printed, complaints = stopped(command(path := tmp_path / suffix / f"log{suffix}"), 600, signal.SIGKILL)
            assert "No space left on device" in complaints
            assert 0 < check(path, printed) == len(read_log(path)) / 400
