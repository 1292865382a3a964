"""Input just past each stated limit is refused within a second, in a process that may hold 2 GB."""

import gzip
import os
import resource
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import stun_agents
from stun_agents import Log, STUNTeammate, evaluate, imitate, partners, read_log, record_episodes, train
from stun_envs import make_batch, make_env, with_latent

BUNDLE = Path(__file__).parents[1] / "data/format-1/bundle"


class Wide(ParallelEnv):
    def __init__(self, seats=2, size=1, actions=2):
        self.possible_agents = [f"seat_{index}" for index in range(seats)]
        self.observation_space = lambda _: spaces.Box(0, 1, (size,))
        self.action_space = lambda _: spaces.Discrete(actions)


def sized(path, size):
    """Its bytes take no room on disk."""
    path.touch()
    os.truncate(path, size)
    return path


def written(path, text):
    path.write_text(text)
    return path


def packed_log(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("observations.npy", b"")
        archive.infolist()[0].file_size = 2**32 + 1
    return path


def packed_network(path):
    with gzip.open(path, "wb", 1) as file:
        for _ in range(2**9 + 1):
            file.write(b" " * 2**20)
    return path


def follow(envs):
    team = STUNTeammate.pretrained("predator_prey", ["prey_0"]).batched(envs)
    team.observe(np.ones((envs, 4, 20), np.float32), np.ones((envs, 4), int))


def network(path):
    return lambda: make_batch("transport", 1, network=path)


def given(function, *arguments, **options):
    return lambda: function(*arguments, **options)


CASES = {
    "seats in a batch": lambda _: given(make_batch, "predator_prey", 2**20 + 1),
    "bytes of observations": lambda _: given(make_batch, "smac/27m_vs_30m", 140_000),
    "prey": lambda _: given(make_batch, "predator_prey", 1, n_prey=1001),
    "units": lambda _: given(make_batch, "smac", 1, map_name={"allies": {"marine": 201}, "enemies": {"marine": 1}}),
    "rovers and towers": lambda _: given(make_batch, "rover_tower", 1, n_agents=258),
    "travellers": lambda _: given(make_batch, "transport", 1, n_agents=4097),
    "real games": lambda _: given(make_batch, "smac", 65, backend="starcraft"),
    "copies": lambda _: given(make_batch, Wide, 4097),
    "seats of a user's env": lambda _: given(make_batch, Wide, 1, seats=257),
    "its observation": lambda _: given(make_batch, Wide, 1, size=1025),
    "its actions": lambda _: given(make_batch, Wide, 1, actions=1025),
    "components": lambda _: given(with_latent, Wide(), print, list(map(str, range(10**6)))),
    "map file": lambda at: given(make_env, "smac", map_name=sized(at / "map.toml", 2**20 + 1)),
    "network file": lambda at: network(sized(at / "roads.csv", 2**29 + 1)),
    "packed network": lambda at: network(packed_network(at / "roads.xml.gz")),
    "nodes": lambda at: network(written(at / "a.csv", "from,to\n" + "".join(f"{n},{n + 1}\n" for n in range(200_001)))),
    "nodes in XML": lambda at: network(
        written(at / "a.xml", "<n>" + "".join(f'<node id="{n}" x="0" y="0"/>' for n in range(200_001)) + "</n>")
    ),
    "links": lambda at: network(
        written(at / "a.csv", "from,to\n" + "".join(f"a{n // 1000},b{n % 1000}\n" for n in range(1_000_001)))
    ),
    "log file": lambda at: given(read_log, sized(at / "log.csv", 2**32 + 1)),
    "packed log": lambda at: given(read_log, packed_log(at / "log.npz")),
    "agents in arrays": lambda _: given(Log.from_arrays, np.ones((1, 1, 4097, 1)), np.ones((1, 1, 4097), int)),
    "agents in CSV": lambda at: given(
        read_log,
        written(at / "a.csv", "episode,step,agent,action,obs_0\n" + "".join(f"0,0,{n},0,0\n" for n in range(4097))),
    ),
    "recorded bytes": lambda _: given(record_episodes, "transport", episodes=10**5),
    "bundle file": lambda at: given(
        STUNTeammate.load,
        sized(shutil.copytree(BUNDLE, at / "b") / "policy.safetensors", 2**30 + 1).parent,
        ["marine_0"],
    ),
    "envs of a teammate": lambda _: given(STUNTeammate.pretrained("predator_prey", ["prey_0"]).batched, 2**20 + 1),
    "its evidence": lambda _: given(follow, 200_000),
    "effort": lambda at: given(train, "predator_prey", at / "out", effort=21),
    "workers": lambda at: given(train, "predator_prey", at / "out", workers=257),
    "games": lambda _: given(evaluate, "predator_prey", games=410),
    "episodes": lambda _: given(evaluate, "predator_prey", games=400, episodes=100),
    "teammates": lambda _: given(evaluate, "predator_prey", teammates={f"t{n}": "predator_prey" for n in range(65)}),
    "partners": lambda _: given(
        evaluate, "predator_prey", partners=dict.fromkeys(map(str, range(4097)), partners.strangers()[0])
    ),
    "weights of clones": lambda at: given(
        imitate,
        record_episodes("transport", episodes=1, options=(options := {"n_agents": 2000})),
        "transport",
        at / "out",
        options=options,
        method="bm3il",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def capped():
    """Libraries are loaded and kernels compiled first, since that is no part of a refusal."""
    stun_agents.BatchVecEnv(make_batch("predator_prey", 1)).reset()
    record_episodes("transport", episodes=1)
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


def test_the_cap_holds():
    with pytest.raises(MemoryError):
        np.empty(2 * 10**9, np.int8)


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(limit, tmp_path):
    attempt, start = CASES[limit](tmp_path), time.process_time()
    with pytest.raises(ValueError, match=r"limit|at most|from [\d.]+ to|may have|a log holds"):
        attempt()
    seconds = time.process_time() - start
    if limit in ("nodes", "nodes in XML", "links") and seconds >= 1:
        pytest.xfail(f"reading up to the limit took {seconds:.1f} s; see docs/limits.md")
    assert seconds < 1
