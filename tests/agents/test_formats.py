"""Bundles and logs come back as they were saved, by this release or by any earlier one."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stun_agents import Log, STUNTeammate, infer, read_log, write_log
from stun_agents.bundle import Bundle
from stun_agents.logs.log import COLUMNS, Widths
from stun_agents.networks import Network
from stun_envs.seats import natural

RELEASED = sorted(Path(__file__).parents[1].glob("data/format-*"))
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufffd"), min_size=1, max_size=8)
DISCRETE = st.builds(Widths, st.integers(1, 5), st.just(0), st.sampled_from([0, 4]))
CONTINUOUS = st.builds(Widths, st.integers(1, 5), st.integers(1, 3), st.just(0))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["log.npz", "log.csv"])
def test_the_files_of_every_released_format_mean_what_they_meant(folder, name):
    expected, log = json.loads((folder / "expected.json").read_text()), read_log(folder / name)
    assert (list(log.agents), log.actions.tolist()) == (expected["agents"], expected["actions"])
    np.testing.assert_allclose(log.observations.sum(0), expected["summed observations"], rtol=1e-5)
    np.testing.assert_allclose(infer(log, folder / "bundle").team.belief.mean, expected["belief"], atol=1e-3)
    mate = STUNTeammate.load(folder / "bundle", ["marine_2"], seed=0, goal=[0.2, 0.8]).batched(8)
    taken = mate.act(log.observations.reshape(8, 3, -1), log.masks.reshape(8, 3, -1))
    assert taken.ravel().tolist() == expected["teammate's actions"]


@given(st.dictionaries(NAMES, DISCRETE | CONTINUOUS, min_size=1, max_size=4), st.integers(0, 2**32))
def test_any_log_survives_both_formats(tmp_path_factory, agents, seed):
    rng, agents = np.random.default_rng(seed), {name: agents[name] for name in sorted(agents, key=natural)}
    episode, step, agent = np.indices((2, 3, len(agents))).reshape(3, -1)
    widths = np.array(list(agents.values()))[agent]
    seen, taken, masks = (np.arange(own.max()) < own[:, None] for own in widths.T)
    scale, choices = 10.0 ** rng.integers(-30, 30), rng.integers(4, size=len(agent))
    observations, actions = (np.float32(scale * rng.standard_normal(own.shape) * own) for own in (seen, taken))
    actions[:, :1] += (choices * (widths[:, 1] == 0))[:, None]
    columns = (episode, step, np.int32(agent), agent % 2 == 1, observations, actions if taken.size else choices)
    log = Log(agents, *columns, masks & (rng.random(masks.shape) < 0.7))
    for suffix in (".npz", ".csv"):
        write_log(log, path := tmp_path_factory.getbasetemp() / f"any{suffix}", overwrite=True)
        found = read_log(path)
        assert found.agents == agents
        for name in COLUMNS:
            np.testing.assert_array_equal(getattr(found, name), getattr(log, name), strict=True)


@given(st.lists(st.integers(1, 9), max_size=3), st.dictionaries(NAMES, NAMES | st.integers()), st.integers(0, 2**32))
def test_any_bundle_comes_back(tmp_path_factory, hidden, training, seed):
    rng, start = np.random.default_rng(seed), Bundle.load(RELEASED[-1] / "bundle")
    outputs = [*hidden, start.policy.outputs]
    weights = tuple(map(rng.standard_normal, zip([start.policy.inputs, *hidden], outputs, strict=True)))
    bundle = dataclasses.replace(
        start, policy=Network(weights, tuple(map(rng.random, outputs)), "Tanh"), training=training
    )
    bundle.save(folder := tmp_path_factory.getbasetemp() / "any")
    found = Bundle.load(folder)
    assert (found.trained_for, found.mixing, found.training) == (bundle.trained_for, bundle.mixing, training)
    np.testing.assert_equal(*((each.policy.to_tree(), each.inference.to_tree()) for each in (found, bundle)))
