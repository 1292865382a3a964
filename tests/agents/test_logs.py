import csv
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from toy_envs import mixed_seats

from stun_agents import Log, STUNTeammate, infer, partners, read_log, record, with_partners, write_log
from stun_agents.cli import main
from stun_agents.inference import replay
from stun_agents.logs.log import COLUMNS
from stun_envs import predator_prey_v0, smac_v0

CLEAN = """episode,step,agent,action,obs_0,obs_1
0,0,a,3,0.5,-1.25
0,0,b,1,2.0,
0,1,a,0,0.25,1e-3
0,1,b,2,4.0,
1,0,a,1,0.0,7.5
"""
HEADER, *ROWS = CLEAN.splitlines()


def read(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode())
    return read_log(tmp_path / "log.csv")


def table(log):
    """The rows as plain values, whatever the order of the agents."""
    names = np.array(list(log.agents))[log.agent]
    columns = [names if name == "agent" else getattr(log, name) for name in COLUMNS]
    return dict(log.agents), sorted(zip(*(column.tolist() for column in columns), strict=True))


def run(env, episodes, seed=0):
    for episode in range(episodes):
        env.reset(seed=seed + episode)
        while env.running:
            env.step({agent: env.action_space(agent).sample() for agent in env.agents})


@pytest.mark.parametrize("suffix", [".npz", ".csv"])
def test_what_was_played_comes_back(tmp_path, suffix):
    env, expected = record(mixed_seats(), tmp_path / f"log{suffix}"), []
    for episode in range(2):
        seen, _ = env.reset(seed=episode)
        for step in range(10 - 7 * episode):
            actions = {agent: env.action_space(agent).sample() for agent in env.agents}
            expected += [(episode, step, name, [*seen[name]], [*np.ravel(actions[name])]) for name in actions]
            seen, *_ = env.step(actions)
    env.close()
    log = read_log(tmp_path / f"log{suffix}")
    assert log.agents == {"slider": (2, 1, 0), "wide": (3, 2, 0), "switch": (2, 0, 0)}
    found = [
        (episode, step, name, seen[: log.agents[name].observation], taken[: log.agents[name].action or 1])
        for episode, step, name, _, seen, taken, _ in table(log)[1]
    ]
    assert found == sorted(expected)
    assert [path.name for path in tmp_path.iterdir()] == [f"log{suffix}"]


def test_the_npz_is_plain_versioned_arrays(tmp_path):
    env = record(smac_v0.parallel_env(map_name="3m"), tmp_path / "log.npz")
    run(env, 2)
    env.close()
    arrays = dict(np.load(tmp_path / "log.npz", allow_pickle=False))
    header = json.loads(str(arrays["header"]))
    assert (header["format_version"], set(arrays["episode"]), arrays["masks"].shape[1]) == (1, {0, 1}, 9)
    for name, change, message in (
        ("header", json.dumps(header | {"format_version": 2}), "format version 2"),
        ("agent", arrays["agent"] + 1, "do not fit its header"),
        ("step", arrays["step"].astype(object), "plain arrays"),
        ("observations", arrays["observations"] * np.nan, "episode 0, step 0 of marine_0.*NaN"),
    ):
        np.savez(tmp_path / "changed.npz", **arrays | {name: change})
        with pytest.raises(ValueError, match=message):
            read_log(tmp_path / "changed.npz")


@pytest.mark.parametrize("suffix", [".npz", ".csv"])
def test_a_crash_keeps_the_finished_episodes(tmp_path, suffix):
    program = """
import os, sys
from stun_agents import record
from stun_envs import predator_prey_v0
env = record(predator_prey_v0.parallel_env(max_cycles=10), sys.argv[1])
for step in range(35):
    if not env.running:
        env.reset()
    env.step(dict.fromkeys(env.agents, 1))
os._exit(9)
"""
    path = tmp_path / f"log{suffix}"
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == 9
    assert np.bincount(read_log(path).episode).tolist() == [40, 40, 40]
    path.write_bytes(path.read_bytes()[:-30])  # As a full disk would leave it.
    if suffix == ".npz":
        assert np.bincount(read_log(path).episode).tolist() == [40, 40]
    else:
        with pytest.warns(UserWarning, match="middle of a line"):
            assert np.bincount(read_log(path).episode).tolist() == [40, 40, 39]


def test_no_file_is_overwritten_unasked(tmp_path):
    log, path = read(tmp_path, CLEAN), tmp_path / "log.csv"
    for attempt in (lambda: record(mixed_seats(), path), lambda: write_log(log, path)):
        with pytest.raises(FileExistsError, match=r"log\.csv exists"):
            attempt()
    record(mixed_seats(), path, overwrite=True).close()
    assert path.read_text() == CLEAN
    run(record(mixed_seats(), path, overwrite=True), 1)
    assert "slider" in read_log(path).agents
    with pytest.raises(ValueError, match=r"\.npz or \.csv"):
        record(mixed_seats(), tmp_path / "log.txt")


def test_a_clean_csv(tmp_path):
    log = read(tmp_path, CLEAN)
    assert log.agents == {"a": (2, 0, 0), "b": (1, 0, 0)}
    assert (log.episode.tolist(), log.step.tolist()) == ([0, 0, 0, 0, 1], [0, 0, 1, 1, 0])
    assert (log.agent.tolist(), log.actions.tolist()) == ([0, 1, 0, 1, 0], [3, 1, 0, 2, 1])
    np.testing.assert_array_equal(log.observations[:3], np.float32([[0.5, -1.25], [2, 0], [0.25, 1e-3]]))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "Title\r" + CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(HEADER, HEADER.upper()),
        CLEAN.replace(",\n", "\n"),
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace("\n", ',"a, b"\n').replace('"a, b"', "notes", 1),
        CLEAN.replace(",3,", ",3.0,"),
        'Game of 3 May, the "long one\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n".join([HEADER, *ROWS[::-1]]),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")[::-1]) for line in CLEAN.splitlines()),
    ],
)
def test_a_csv_as_people_save_it(tmp_path, text):
    found, clean = read(tmp_path, text), read(tmp_path, CLEAN)
    assert (table(found), list(found.agents)) == (table(clean), ["a", "b"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("step,", "time,", "line 2: the column step is missing"),
        ("obs_1", "obs_2", "line 2: the column obs_1 is missing"),
        ("obs_1", "OBS_0", "line 2: the column obs_0 is there twice"),
        ("1,0,a", "0,0,a", "line 8: episode 0, step 0 of a is repeated; it is first at line 3"),
        ("0.25", "NaN", "line 5: .*obs_0 is 'NaN'"),
        ("7.5", "far", "line 8: .*obs_1 is 'far'"),
        ("7.5", "", "line 8: the observation of a changes size, to 1 numbers from 2 at line 3"),
        ("0.25", "", "line 5: .*obs_0 is empty"),
        ("0.25", "0,25", "line 5: it has more cells"),
        (",3,", ",2.5,", "line 3: a whole number.*'2.5'"),
        (",3,", ",-1,", "line 3: an action is a whole number from 0"),
        (",3,", ",,", "line 3: a row needs one action"),
        ("0,1,b", "0,1,", "line 6: .*agent is empty"),
        (HEADER, "", "no header"),
    ],
)
def test_a_bad_csv_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, ("My game\n" + CLEAN.replace("\n1,0", "\n\n1,0")).replace(old, new))


def test_names_stay_text_in_a_spreadsheet_and_come_back(tmp_path):
    names = ["=1+1", "@sum", "-2", "+x", "007", "TRUE", "'quoted", 'a;=b,"c"', " spaced ", "plain_0"]
    log = Log.from_arrays(np.ones((1, 1, 10, 2)), np.zeros((1, 1, 10), int), agents=names)
    write_log(log, tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(newline="") as file:
        cells = [row["agent"] for row in csv.DictReader(file)]
    assert [cell[0] for cell in cells] == [*"'''''''a'p"]
    assert table(read_log(tmp_path / "log.csv")) == table(log)


def test_arrays_by_episode_step_and_agent(tmp_path):
    observations, actions = np.arange(48.0).reshape(2, 4, 3, 2), np.arange(18).reshape(2, 3, 3, 1)
    np.savez(tmp_path / "batch.npz", obs=observations, actions=actions, filled=[[[1], [1], [0]], [[1], [0], [0]]])
    log = read_log(tmp_path / "batch.npz")
    assert log.actions.tolist() == [0, 1, 2, 3, 4, 5, 9, 10, 11]
    assert (log.describe(7), log.observations[7].tolist()) == ("episode 1, step 0 of agent_1", [26, 27])
    with pytest.raises(ValueError, match=r"observations begin with the axes \(1, 4, 3\)"):
        Log.from_arrays(observations[:1], actions)


@pytest.fixture(scope="module")
def game(tmp_path_factory, leaning):
    """A live teammate beside partners who are swapped after 3 of 6 episodes, and the game in both formats."""
    folder = tmp_path_factory.mktemp("game")
    mate = STUNTeammate.pretrained("predator_prey", ["prey_2", "prey_3"], seed=0)
    pool = partners.Pool([leaning["cost"], leaning["safety"]], every=3, in_order=True)
    inner = record(predator_prey_v0.parallel_env(max_cycles=93), folder / "log.npz")
    env = record(with_partners(mate.wrap(inner), {"prey_0": pool, "prey_1": pool}), folder / "log.csv")
    env.reset(seed=0)
    for _ in range(6 * 93):
        if not env.running:
            env.reset()
        env.step({})
    env.close()
    return mate, folder


@pytest.mark.parametrize("name", ["log.npz", "log.csv"])
def test_infer_gives_the_belief_that_the_live_teammate_had(game, name, capsys):
    mate, folder = game
    assert main(["infer", str(folder / name), "--teammate", "predator_prey", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["components"] == ["greedy", "safety", "cost"]
    assert [own["role"] for own in result["agents"].values()] == ["partner", "partner", "teammate", "teammate"]
    for found, live in [(result["team"], mate.belief), *((result["agents"][n], b) for n, b in mate.beliefs.items())]:
        np.testing.assert_allclose([found["mean"], found["low"], found["high"]], [live.mean, *live.interval()], 0, 1e-4)
        assert (found["pairs"], len(found["changes"])) == (live.pairs, live.changes)
    assert any(abs(93 * at["episode"] + at["step"] - 279) < 30 for at in result["team"]["changes"])


def test_infer_prints_and_draws(game, tmp_path, capsys):
    command = ["infer", str(game[1] / "log.npz"), "--teammate", "predator_prey", "--out", str(tmp_path / "a.png")]
    assert main(command) == 0
    assert f"safety  {game[0].beliefs['prey_0'].mean[1]:5.2f}" in capsys.readouterr().out
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.width > 500
    assert main(command) == 1
    assert main([*command[:3], "smac/5m_vs_6m"]) == 1
    errors = capsys.readouterr().err.splitlines()
    assert "--overwrite" in errors[0]
    assert "(20,)" in errors[1]
    assert "(55,)" in errors[1]


def test_a_long_log_with_pauses_is_replayed_as_if_step_by_step(game, monkeypatch):
    short = read_log(game[1] / "log.npz")
    log = Log.join([replace(short, episode=short.episode + 6 * copy) for copy in range(5)])
    kept = (log.agent != 1) | (log.episode % 10 < 3)
    log = replace(log, **{name: getattr(log, name)[kept] for name in COLUMNS})
    mate = STUNTeammate.pretrained("predator_prey", ["prey_2", "prey_3"])
    for rows in np.split(np.arange(len(log)), (np.diff(log.step) != 0).nonzero()[0] + 1):
        names = [f"prey_{agent}" for agent in log.agent[rows]]
        mate.observe(*(dict(zip(names, each[rows], strict=True)) for each in (log.observations, log.actions)))
    monkeypatch.setattr(replay, "_STRETCH", 700)
    monkeypatch.setattr(replay, "_WARM_UP", 1500)
    found = infer(log, "predator_prey")
    for reading, live in [(found.team, mate.belief), *((found.agents[n], b) for n, b in mate.beliefs.items())]:
        np.testing.assert_allclose(reading.belief.mean, live.mean, atol=1e-3)
        assert len(reading.changes) == live.changes
    assert len(found.team.changes) >= 5
