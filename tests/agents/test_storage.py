import numpy as np
import pytest

from stun_agents import storage


def test_a_tree_comes_back_as_it_was(tmp_path):
    arrays = [
        np.arange(6, dtype=np.float16).reshape(2, 3).T,
        np.array(2.5),
        np.array([True]),
        np.zeros((0, 2)),
    ]
    tree = {"arrays": arrays, "nested": {"text": "é", "nothing": None, "number": 3}}
    storage.write_tree(tmp_path / "tree", "test", tree)
    loaded = storage.read_tree(tmp_path / "tree", "test")
    np.testing.assert_equal(loaded, tree)
    assert [(each.dtype, each.shape) for each in loaded["arrays"]] == [(each.dtype, each.shape) for each in arrays]
    with pytest.raises(ValueError, match="not a stun bundle"):
        storage.read_tree(tmp_path / "tree", "bundle")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), storage.replacing(path) as scratch:
        scratch.write_text("half of the n")
        raise OSError("disk full")
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]
