"""One case for each fault that fuzzing found. `tests/stress` has the fuzzer."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from stun_agents import STUNTeammate, infer, read_log, storage
from stun_envs import make_batch

SAMPLES = Path(__file__).parent / "data/format-1"
DENSE = {"observations": np.ones((1, 2, 2, 3)), "actions": np.ones((1, 2, 2), int)}


@pytest.mark.parametrize(
    ("part", "spoil"),
    [
        ("inference", lambda tree: tree["pairs"]["latents"].fill(0)),
        ("inference", lambda tree: tree["windows"]["latents"].fill(0)),
        ("inference", lambda tree: tree["bandwidths"].clear()),
        ("inference", lambda tree: tree["encoder"]["head"]["weights"].pop()),
        ("policy", lambda tree: tree["weights"][1].fill(np.nan)),
    ],
)
def test_a_bundle_with_a_true_checksum_and_false_content(tmp_path, part, spoil):
    path = shutil.copytree(SAMPLES / "bundle", tmp_path / "bundle") / f"{part}.safetensors"
    spoil(tree := storage.read_tree(path, "bundle"))
    storage.write_tree(path, "bundle", tree)
    with pytest.raises(ValueError, match=r"do not fit its bundle\.json"):
        STUNTeammate.load(path.parent, ["marine_2"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agents": np.array(3)}, "a name of its own for each"),
        ({"actions": np.ones((1, 2, 2, 0))}, "must be numbers"),
    ],
)
def test_arrays_that_are_no_log(tmp_path, change, message):
    np.savez(tmp_path / "log.npz", **DENSE | change)
    with pytest.raises(ValueError, match=message):
        read_log(tmp_path / "log.npz")


def test_an_archive_that_lost_its_beginning(tmp_path):
    (tmp_path / "log.npz").write_bytes((SAMPLES / "log.npz").read_bytes()[9:])
    with pytest.raises(ValueError, match=r"not a whole \.npz"):
        read_log(tmp_path / "log.npz")


def test_a_negative_distance_leaves_the_belief_finite():
    log = read_log(SAMPLES / "log.npz")
    log.observations[:, 20] = -5
    assert np.isfinite(infer(log, SAMPLES / "bundle").team.belief.mean).all()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("map.toml", "limit = " + "[" * 3000, "map.toml: maximum recursion"),
        ("map.toml", f"allies.marine = 1\nenemies.marine = 1\nally_spawn = [{10**400}, 9]", "x must be a number"),
        ("network.xml", '<?xml version="1.0" encoding="utf-9"?><network/>', "network.xml: unknown encoding"),
        ("roads.csv", "from,to,capacity\na,b,1e-320\n", "the capacity from 'a' to 'b' is below"),
    ],
    ids=["nesting", "huge number", "encoding", "capacity"],
)
def test_maps_and_networks(tmp_path, name, text, message):
    (path := tmp_path / name).write_text(text)
    game, option = ("smac", "map_name") if name == "map.toml" else ("transport", "network")
    with pytest.raises(ValueError, match=message):
        make_batch(game, 1, **{option: path})
