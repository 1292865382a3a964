import json
from pathlib import Path

import numpy as np
import pytest

from stun_agents import reproduce, storage
from stun_agents.cli import main
from stun_agents.reproduction import run, smac_tables
from stun_agents.reproduction.catalog import EXPERIMENTS, resolve
from stun_agents.reproduction.sweep import Sweep

COMMITTED = sorted((Path(__file__).parents[2] / "docs" / "reproduced").glob("*.json"))


def test_the_list_names_every_figure_and_table_of_the_paper(capsys):
    assert main(["reproduce", "--list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert list(listed) == list(run._STEPS)
    papers = [*(f"Figure {number}" for number in range(3, 11)), *(f"Table {number}" for number in range(1, 7))]
    assert [*resolve(papers), "baselines", *resolve("bm3il")] == list(listed)


def test_names_are_read_as_people_write_them():
    assert resolve(["Fig. 3", "figure_3a", "TABLE1"]) == ["figure-3a", "figure-3b", "figure-3c", "table-1"]
    assert resolve("all") == list(EXPERIMENTS)
    with pytest.raises(ValueError, match="unknown experiment 'figure-1'"):
        resolve("figure-1")


def test_a_quick_run_is_marked_and_never_mixed_with_a_full_one(tmp_path, serial, capsys):
    results = reproduce(["figure-3a", "figure-3b", "figure-6"], tmp_path, quick=True, executor=serial, progress=False)
    assert all(run.QUICK_MARK in (tmp_path / f"{name}.md").read_text() for name in results)
    assert run.shown(results["figure-6"]).figure.get_suptitle() == run.QUICK_MARK
    greedy, _, safe = results["figure-6"]["goals"].values()
    assert greedy["spacing"] > 1.2 * safe["spacing"]
    assert greedy["in danger"] > 1.2 * safe["in danger"]
    assert main(["reproduce", "figure-6", "--out", str(tmp_path)]) == 1
    assert "other settings (quick=True)" in capsys.readouterr().err


def test_a_table_trains_every_method_and_scores_health_left(tmp_path, serial):
    sweep = Sweep(tmp_path, (serial, 1), False, True, 1.0, 0)
    result = storage.as_json(smac_tables.measure("3s_vs_5z", sweep))
    cells = np.array(result["cells"])
    assert cells.shape == (8, 9)
    assert 0 < cells.min() <= cells.max() < 2
    np.testing.assert_allclose(np.array(result["normalised"])[:, 0], (100 * cells / cells.max(1)[:, None]).mean(0))
    assert sweep.used == {"smac/3s_vs_5z": {"seeds": [0], "effort": 0.002, "agent-steps": 36_000}}
    assert smac_tables.show(result).tables[1].rows[-1][-1] == "7.1"


@pytest.mark.parametrize("path", COMMITTED, ids=lambda path: path.stem)
def test_the_docs_tables_come_from_full_runs(path):
    result = storage.read_json(path, "result")
    assert not result["quick"]
    assert run.as_markdown(result) == path.with_suffix(".md").read_text("utf-8")
