"""The shipped SMAC teammates, through the public interface. benchmarks.smac_teaming has their full figures."""

import json

import numpy as np
import pytest

from stun_agents import STUNTeammate
from stun_agents.bundle import Bundle, shipped_names
from stun_agents.cli import main
from stun_agents.task import Task
from stun_agents.training.recheck import own_coverage
from stun_envs import make_batch, smac_v0

MAPS = [name for name in shipped_names() if name.startswith("smac/")]


def told(name, goal, battles=24):
    """The mean health lost and damage dealt in the first battles, with no masked action."""
    batch = make_batch(name, battles, strict=True)
    team = STUNTeammate.pretrained(name, batch.agents, seed=0, goal=goal).batched(battles)
    step, running, sums = batch.reset(seed=0), np.ones(battles, bool), np.zeros(2)
    while running.any():
        step = batch.step(team.act(step.observations, step.action_masks))
        sums += step.components[running].sum(0) * [-1, 1] / battles
        running &= ~(step.terminated | step.truncated)
    return sums


@pytest.mark.parametrize("name", MAPS)
def test_the_goal_decides_the_style(name):
    (careful_loss, _), (bold_loss, dealt) = told(name, [1, 0]), told(name, [0, 1])
    assert dealt > 0.7
    assert careful_loss < 0.5 * bold_loss


@pytest.mark.parametrize("name", MAPS)
def test_the_teammate_reads_copies_of_itself(name):
    assert own_coverage(Task(name, {}), Bundle.shipped(name), 0) >= 0.75


def test_a_teammate_is_refused_on_another_map():
    with pytest.raises(ValueError, match="map_name='5m_vs_6m', but the env has map_name='8m'"):
        STUNTeammate.pretrained("smac/5m_vs_6m", ["marine_4"]).wrap(smac_v0.parallel_env(map_name="8m"))


def test_the_demo_tells_a_cautious_stranger_from_a_bold_one(tmp_path, capsys):
    assert main(["demo", "smac/5m_vs_6m", "--out", str(tmp_path), "--json"]) == 0
    cautious, bold = json.loads(capsys.readouterr().out)["meetings"]
    assert cautious["inferred"][1] < 0.5 < bold["inferred"][1]
