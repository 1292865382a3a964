"""Feeds each reader damaged files for FUZZ_SECONDS of processor time. Each must work, or be refused in our words."""

import copy
import gzip
import json
import linecache
import os
import shutil
import signal
import time
import tomllib
import traceback
from pathlib import Path

import numpy as np
import pytest

from stun_agents import STUNTeammate, infer, read_log, storage
from stun_envs import make_batch, make_env

SAMPLES = Path(__file__).parents[1] / "data/format-1"
SECONDS, SEED = float(os.environ.get("FUZZ_SECONDS", 600)), int(os.environ.get("FUZZ_SEED", 0))
SLOW, HUNG = 5, 60
WORDS = [
    *b"0 -1 1e39 1e308 1e-320 nan inf 4294967296 0.5 true null [] {} [[ ]] ' \" , ; < > & = # \\ . \0 \xff".split(),
    *(b"", b" ", b"\t", b"\n", b"\r", b"\xef\xbb\xbf", b"9" * 400, b"9" * 5000, b"[" * 3000, "²٣".encode()),
]
VALUES = [None, True, "", "marine", -1, 0, 1, 2, 3, 0.5, 31.9, 200, 2**63, 10**400, 1e300, np.nan, [], {}, [1], [[0]]]
MAP = """limit = 40
terrain = [[0, 8, 31, 14], [12, 0, 14, 31]]
ally_spawn = [9, 12]
enemy_spawn = [15.5, 12]
attack_point = [13, 3]
enemy_bits = ["zealot", "marine", "medivac", "ogre"]
allies = { marine = 2, medivac = 1 }
enemies = { zealot = 2, ogre = 1 }
units = { marine = { range = 6, speed = 3 }, ogre = { health = 90, radius = 1, speed = 2, range = 2, damage = 9 } }
"""
EDGES = 'Roads\nfrom;to;capacity;oneway\na;b;2,5;no\nb;c;1;\nc;d;;yes\nd;a;3;true\n"e f";a;1;0\n'
MATSIM = """<?xml version="1.0" encoding="utf-8"?><network><nodes>
<node id="1" x="0" y="0"/><node id="2" x="10.5" y="0"/><node id="3" x="5" y="-7"/></nodes><links>
<link id="a" from="1" to="2" capacity="600"/><link id="b" from="2" to="3" capacity="1200"/>
<link id="c" from="3" to="1" capacity="600"/></links></network>"""


def pick(choices, rng):
    return choices[rng.integers(len(choices))]


def damaged_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.geometric(0.5)):
        at, other = (int(len(content) * rng.random() ** pick([1, 4], rng)) for _ in range(2))
        new = pick([pick(WORDS, rng), rng.bytes(1), content[other : other + rng.geometric(0.05)]], rng)
        content[at : at + pick([0, len(new), rng.geometric(0.3)], rng)] = new
    return bytes(content[: rng.integers(len(content) + 1)] if rng.random() < 0.05 else content)


def damaged_array(array, rng):
    if not array.size or not array.ndim or array.dtype.kind not in "fiub":
        return np.array(pick(VALUES[1:12], rng))
    spoilt = array.astype(np.float64)
    spoilt.flat[rng.integers(array.size)] = pick([np.nan, np.inf, -1, 0, 1e9, 3e38], rng)
    shapes = [array[1:], array[:0], array[..., 1:], array.T, array[None], array.ravel(), np.array(array.flat[0])]
    typed = array.astype(pick(["f2", "f8", "i1", "u8", "?"], rng))
    return pick([pick(shapes, rng), spoilt.astype(array.dtype), typed, np.zeros_like(array)], rng)


def damaged_tree(node, rng):
    """A valid document with one part replaced, dropped or doubled."""
    if isinstance(node, np.ndarray) and rng.random() < 0.9:
        return damaged_array(node, rng)
    if not isinstance(node, dict | list) or not node or rng.random() < 0.08:
        return copy.deepcopy(pick(VALUES, rng))
    node, key = copy.copy(node), pick(list(node) if isinstance(node, dict) else range(len(node)), rng)
    if (lot := rng.random()) < 0.08:
        del node[key]
    elif lot < 0.16 and isinstance(node, list):
        node.append(node[key])
    else:
        node[key] = damaged_tree(node[key], rng)
    return node


def play(batch, rng, steps=6):
    step = batch.reset(0)
    for _ in range(steps):
        step = batch.step((rng.random(step.action_masks.shape) * step.action_masks).argmax(2))
        assert np.isfinite(step.observations).all() and np.isfinite(step.rewards).all()


def bundles(folder, rng):
    shutil.copytree(SAMPLES / "bundle", folder, dirs_exist_ok=True)
    path = pick(sorted(folder.iterdir()), rng)
    if rng.random() < 0.3:
        path.write_bytes(damaged_bytes(path.read_bytes(), rng))
    elif path.suffix == ".json":
        path.write_text(json.dumps(damaged_tree(json.loads(path.read_text()), rng)))
    else:  # With a checksum that matches.
        tree = damaged_tree(storage.read_tree(path, "bundle"), rng)
        storage.write_tree(path, "bundle", tree if isinstance(tree, dict) else {})
    yield
    mate = STUNTeammate.load(folder, ["marine_2"], seed=0, estimator=pick(["learned", "paper"], rng))
    env = mate.wrap(make_env("smac/3m"))
    env.reset(0)
    for _ in range(6):
        env.step(dict.fromkeys(env.agents, 1))
    assert np.isfinite([mate.goal, *mate.belief.interval(), mate.belief.map]).all()


def logs(folder, rng):
    path = folder / pick(["log.csv", "log.csv", "log.npz"], rng)
    if path.suffix == ".csv" or rng.random() < 0.3:
        path.write_bytes(damaged_bytes((SAMPLES / path.name).read_bytes(), rng))
    else:
        arrays = dict(np.load(SAMPLES / path.name))
        if (lot := rng.random()) < 0.3:
            arrays["header"] = json.dumps(damaged_tree(json.loads(str(arrays["header"])), rng))
        else:
            if lot < 0.6:
                arrays = {name: arrays[name].reshape(2, 4, 3, -1) for name in ("observations", "actions", "masks")}
                arrays |= {"active": np.ones((2, 4), bool), "agents": np.array(list("abc"))}
            arrays[name] = damaged_array(arrays[name := pick(list(arrays), rng)], rng)
        np.savez(path, **arrays)
    yield
    log = read_log(path)
    if rng.random() < 0.3:
        assert np.isfinite(infer(log, SAMPLES / "bundle").team.belief.mean).all()


def maps(folder, rng):
    if rng.random() < 0.5:
        (source := folder / "map.toml").write_bytes(damaged_bytes(MAP.encode(), rng))
    else:
        source = damaged_tree(tomllib.loads(MAP), rng)
    yield
    play(make_batch("smac", 2, map_name=source), rng, 20)


def networks(folder, rng):
    name, text = pick([("roads.csv", EDGES), ("network.xml", MATSIM)], rng)
    content = damaged_bytes(text.encode(), rng)
    if rng.random() < 0.2:
        name, content = f"{name}.gz", pick([gzip.compress(content), damaged_bytes(gzip.compress(content), rng)], rng)
    (folder / name).write_bytes(content)
    yield
    batch = make_batch("transport", 2, network=folder / name, n_agents=4, n_types=2, largest_part=rng.random() < 0.5)
    batch.expert(batch.agents[0])
    play(batch, rng)


def fault_in(error):
    """None if `error` is a refusal that our own code raised."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    ours = not {"stun_envs", "stun_agents"}.isdisjoint(Path(place.filename).parts)
    raised = linecache.getline(place.filename, place.lineno).strip().startswith("raise ")
    if not (ours and raised and isinstance(error, ValueError | OSError)):
        return f"{type(error).__name__} at {place.filename}:{place.lineno}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reader", [bundles, logs, maps, networks], ids=lambda reader: reader.__name__)
def test_damaged_files_work_or_are_refused(reader, tmp_path):
    signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"case {cases} does not end"))
    faults, cases, accepted, stop = {}, 0, 0, time.process_time() + SECONDS
    while (start := time.process_time()) < stop:
        cases += 1
        trial = reader(tmp_path, np.random.default_rng([SEED, cases]))
        next(trial)
        signal.setitimer(signal.ITIMER_PROF, HUNG)
        try:
            next(trial, None)
            accepted += 1
        except Exception as error:
            if fault := fault_in(error):
                faults.setdefault(fault, f"case {cases}: {error!s:.200}")
        signal.setitimer(signal.ITIMER_PROF, 0)
        if time.process_time() > start + SLOW and accepted > 1:  # The first to be accepted may compile.
            faults.setdefault("slow", f"case {cases}")
    print(f"{reader.__name__}: {cases:,} files, of which {accepted:,} were accepted")
    assert accepted and not faults, json.dumps(faults, indent=1)
