import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from stun_agents import STUNTeammate, partners, train
from stun_agents.evaluation.rollouts import Match
from stun_agents.training.regimens import Regimen
from stun_envs import predator_prey_v0

OPTIONS = {"components": ("greedy", "cost"), "mixing": "softmax"}
EFFORT = 0.002
FILES = ["bundle.json", "inference.safetensors", "policy.safetensors"]

pytestmark = pytest.mark.usefixtures("workers_on_the_cpu")


def contents(folder):
    """Each file's JSON, or its header's text, which holds a checksum of the arrays."""
    from safetensors import safe_open

    assert sorted(path.name for path in folder.iterdir()) == FILES
    return [
        json.loads((folder / FILES[0]).read_text()),
        *(safe_open(folder / name, "np").metadata() for name in FILES[1:]),
    ]


def group_is_alive(leader):
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return any(int(group) == leader and "Z" not in state for group, state in map(str.split, listing.splitlines()))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train("predator_prey", tmp_path_factory.mktemp("run"), options=OPTIONS, effort=EFFORT, progress=False)


def test_a_trained_bundle_plays_and_plots(trained, play):
    mate = STUNTeammate.load(trained, ["prey_2", "prey_3"], seed=0)
    resting = partners.from_function(lambda _: 0)
    play(mate, {"prey_0": resting, "prey_1": resting}, 30, **OPTIONS)
    np.testing.assert_array_equal(mate.goal, mate.belief.unbiased)
    assert mate.goal.sum() == pytest.approx(0, abs=1e-5)
    assert [label.get_text() for label in mate.belief.plot().axes[0].get_yticklabels()] == ["greedy", "cost"]


@pytest.mark.skipif(os.name != "posix", reason="lists a process group")
def test_a_killed_run_leaves_no_worker_and_resumes_to_the_same_bundle(trained, tmp_path, global_random_state):
    command = [
        sys.executable,
        "-c",
        "import sys, stun_agents.cli as cli; sys.exit(cli.main())",
        "train",
        "predator_prey",
    ]
    command += [
        "--out",
        str(tmp_path),
        "--effort",
        str(EFFORT),
        "--set",
        "components=greedy,cost",
        "--set",
        "mixing=softmax",
    ]
    done = tmp_path / "checkpoints" / "admitted.safetensors"
    with subprocess.Popen(command, start_new_session=True) as process:
        while not done.exists():
            assert process.poll() is None
            time.sleep(0.05)
        with pytest.raises(FileExistsError, match="another run is using"):
            train("predator_prey", tmp_path, options=OPTIONS, effort=EFFORT)
        process.kill()
    deadline = time.monotonic() + 20
    while group_is_alive(process.pid):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    with pytest.raises(FileNotFoundError, match="finished"):
        STUNTeammate.load(tmp_path, ["prey_0"])
    with pytest.raises(FileExistsError, match=r"other settings \(seed=0\)"):
        train("predator_prey", tmp_path, options=OPTIONS, effort=EFFORT, seed=1)

    written, before = done.stat().st_mtime_ns, global_random_state()
    train(
        "predator_prey",
        tmp_path,
        options=OPTIONS,
        effort=EFFORT,
        workers=1,
        progress=False,
        keep_checkpoints=True,
    )
    assert global_random_state() == before
    assert done.stat().st_mtime_ns == written
    done.parent.rename(tmp_path.with_name("kept"))
    assert contents(tmp_path) == contents(trained)


def test_known_agents_replace_the_surrogates_and_teach_the_estimator(tmp_path, monkeypatch):
    # The estimator gets its share of the effort; the policy plays no part here.
    monkeypatch.setattr("stun_agents.training.config.regimen_for", lambda _: Regimen(policy_steps=1e6, streams=1400))

    # An agent that moves less the more it minds the cost.
    def pacer(cost):
        rng = np.random.default_rng(int(1000 * cost))
        return partners.from_function(
            lambda seen: 0 if rng.random() < cost else 1 + int(seen[0] < 0), latent=[1 - cost, cost]
        )

    options = {"components": ("greedy", "cost")}
    known = [pacer(cost) for cost in np.linspace(0.02, 0.98, 24)]
    train(
        "predator_prey",
        tmp_path,
        options=options,
        known_agents=known,
        effort=0.03,
        progress=False,
        keep_checkpoints=True,
    )
    assert not list(tmp_path.glob("checkpoints/surrogates*"))
    team = STUNTeammate.load(tmp_path, ["prey_2", "prey_3"], seed=0).batched(12)
    Match(predator_prey_v0.batch_env(12, **options), team, [pacer(cost) for cost in (0.2, 0.5, 0.8)], 0).total_reward(
        150
    )
    np.testing.assert_allclose(team.belief.mean[:, 1].reshape(3, 4).mean(1), [0.2, 0.5, 0.8], atol=0.12)


def test_finished_work_and_other_files_are_never_overwritten(trained, tmp_path):
    stamps = [path.stat().st_mtime_ns for path in trained.iterdir()]
    assert train("predator_prey", trained, options=OPTIONS, effort=EFFORT) == trained
    with pytest.raises(FileExistsError, match="mixing='softmax'"):
        train("predator_prey", trained, effort=EFFORT)
    assert [path.stat().st_mtime_ns for path in trained.iterdir()] == stamps
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "mine.pt").write_text("precious")
    with pytest.raises(FileExistsError, match="holds other files"):
        train("predator_prey", tmp_path, effort=EFFORT)
    assert [path.name for path in tmp_path.rglob("*")] == ["checkpoints", "mine.pt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"efort": 1}, "unknown option 'efort'"),
        ({"effort": 0}, "effort must be a number"),
        ({"workers": 0}, "workers must be"),
        ({"options": {"n_prey": 1}}, "at least 2 seats"),
        ({"options": {"latent": [1, 0, 0]}}, "from the prior"),
        ({"known_agents": [partners.from_function(lambda _: 0)]}, "has no latent"),
        ({"known_agents": [partners.from_function(lambda _: 0, latent=[1, 0, 0])]}, "at least 8 known agents"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        train("predator_prey", tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()
