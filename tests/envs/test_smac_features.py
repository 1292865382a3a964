"""SMAC's interface: against what its own class computed, and against PettingZoo's tests."""

import gzip
import json
from functools import partial
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance

from stun_envs import drawing, make_batch, smac_v0
from stun_envs.mixing import MIXINGS

GOLDEN = Path(__file__).parents[1] / "data" / "smac-golden"
PAPER_MAPS = ["3s_vs_5z", "5m_vs_6m", "6h_vs_8z", "27m_vs_30m", "corridor", "MMM2"]
# Observation, state, actions and limit, as SMAC prints them.
OTHER_MAPS = {
    "3m": (30, 48, 9, 60),
    "8m": (80, 168, 14, 120),
    "10m_vs_11m": (105, 243, 17, 150),
    "2s3z": (80, 120, 11, 120),
    "3s5z": (128, 216, 14, 150),
    "3s5z_vs_3s6z": (136, 230, 15, 170),
    "3s_vs_3z": (36, 54, 9, 150),
    "MMM": (160, 290, 16, 150),
}


def legal_actions(step, rng):
    return (rng.random(step.action_masks.shape) * step.action_masks).argmax(2)


@pytest.mark.parametrize("name", PAPER_MAPS)
def test_every_golden_case(name):
    golden = json.loads(gzip.decompress((GOLDEN / f"{name}.json.gz").read_bytes()))
    env = smac_v0.parallel_env(map_name=name, terrain="flat", position_scale=golden["max_distance"][0])
    assert env.max_cycles == golden["episode_limit"]
    for case in golden["cases"] + golden["special_cases"]:
        observations, infos = env.reset(options={"scene": case["inputs"]})
        expected, info = case["outputs"], infos[env.agents[0]]
        np.testing.assert_allclose(list(observations.values()), expected["obs"], atol=2e-6, rtol=0)
        np.testing.assert_allclose(env.state(), expected["state"], atol=2e-6, rtol=0)
        assert [each["action_mask"].tolist() for each in infos.values()] == expected["avail_actions"]
        assert info["standard_reward"] == pytest.approx(expected["reward"], abs=2e-6)
        assert {key: info[key] for key in expected["info"]} == expected["info"]

        # With nobody in reach of anybody, one more step ends just as the scene's own step did.
        apart = {
            side: [unit | {"x": x, "y": 1 + index} for index, unit in enumerate(case["inputs"][side])]
            for side, x in (("allies", 1), ("enemies", 31))
        }
        env.reset(options={"scene": apart | {"step": case["inputs"]["step"] - 1}})
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, 1))
        timeout = case.get("name") == "timeout"
        assert set(terminated.values()) == {expected["terminated"] and not timeout}
        assert set(truncated.values()) == {timeout}


@pytest.mark.parametrize("name", OTHER_MAPS)
def test_the_other_maps_have_smacs_sizes(name):
    batch = make_batch(f"smac/{name}", 1)
    step = batch.reset(seed=0)
    found = (step.observations.shape[2], batch.states().shape[1], step.action_masks.shape[2], batch.max_cycles)
    assert found == OTHER_MAPS[name]


def test_stalkers_and_zealots_swap_type_bits_between_the_sides():
    env = smac_v0.parallel_env(map_name="2s3z")
    env.reset(seed=0)
    assert env.agents == ["stalker_0", "stalker_1", "zealot_0", "zealot_1", "zealot_2"]
    allies, enemies = env.state()[:35].reshape(5, 7), env.state()[35:65].reshape(5, 6)
    assert allies[:, -2].tolist() == enemies[:, -1].tolist() == [1, 1, 0, 0, 0]


@pytest.mark.filterwarnings("ignore::UserWarning")  # On all-zero observations, which is what the dead see.
@pytest.mark.parametrize(("name", "mixing"), list(zip(PAPER_MAPS, [*MIXINGS] * 2, strict=True)))
def test_pettingzoo_conformance(name, mixing):
    aec, parallel = (partial(form, map_name=name, mixing=mixing) for form in (smac_v0.env, smac_v0.parallel_env))
    conformance.api_test(aec(), num_cycles=60)
    conformance.parallel_api_test(parallel(), num_cycles=100)
    conformance.seed_test(aec, num_cycles=10)
    conformance.parallel_seed_test(parallel, num_cycles=40)
    conformance.state_test(aec(), parallel(), num_cycles=2)
    conformance.render_test(aec)


def test_both_forms_are_registered():
    assert pettingzoo.make("parallel", "stun/smac-v0", map_name="3m").possible_agents[-1] == "marine_2"
    assert isinstance(pettingzoo.make("aec", "stun/smac-v0"), pettingzoo.AECEnv)


@pytest.mark.parametrize("name", PAPER_MAPS)
def test_random_play_keeps_every_promise(name):
    batch, single = (smac_v0.batch_env(count, map_name=name, mixing="softmax") for count in (6, 1))
    step, alone, rng, sums = batch.reset(seed=3), single.reset(seed=3), np.random.default_rng(0), np.zeros((6, 2))
    assert not np.array_equal(batch.states()[0], batch.states()[1])
    for _ in range(120):
        actions, latents = legal_actions(step, rng), batch.latents
        step, alone = batch.step(actions), single.step(actions[:1])
        np.testing.assert_array_equal(alone.observations[0], step.observations[0])
        np.testing.assert_allclose(step.rewards[:, 0], batch.mixing(latents, step.components), atol=1e-7)
        np.testing.assert_allclose(step.credits.sum(1), step.components, atol=1e-6)
        assert np.abs(step.observations).max() <= 1
        assert (step.active == step.observations.any(2)).all()
        assert (step.action_masks[~step.active] == np.eye(step.action_masks.shape[2])[0]).all()
        sums += step.components * [-1, 1]
        assert (step.components * [-1, 1] >= 0).all() and sums.max() <= 1 + 1e-5
        wiped_out = step.extras["dead_allies"] == len(batch.agents)
        np.testing.assert_allclose(sums[wiped_out, 0], 1, atol=1e-5)
        sums[step.terminated | step.truncated] = 0


def test_allies_are_sorted_by_type_then_x_and_starts_ignore_the_actions():
    starts = []
    for action in (1, 4):
        batch = smac_v0.batch_env(8, map_name="MMM2", max_cycles=3)
        batch.reset(seed=0)
        for _ in range(3):
            batch.step(np.full((8, 10), action))
        starts.append(batch.states())
    np.testing.assert_array_equal(*starts)
    xs = starts[0][:, 2:70:7]
    assert (np.diff(xs[:, :2]) >= 0).all() and (np.diff(xs[:, 2:9]) >= 0).all()


def test_rendering_shows_roles_walls_and_lost_health():
    duel = {"allies": {"zealot": 2}, "enemies": {"zealot": 1}}
    env = smac_v0.parallel_env(map_name=duel, render_mode="rgb_array")
    env.mark_teammates(["zealot_1"])
    frames = []
    for health in (100, 10):
        allies = [{"x": 4, "y": 12, "health": health}, {"x": 8, "y": 12}]
        env.reset(options={"scene": {"allies": allies, "enemies": [{"x": 28, "y": 12}]}})
        frames.append(env.render())
    found = [
        tuple(frames[0][12 + 15 * (32 - y), 12 + 15 * x]) for x, y in ((4, 12), (8, 12), (28, 12), (4, 4), (4, 20))
    ]
    assert found[:3] == [drawing.PARTNER, drawing.TEAMMATE, drawing.FOE]
    assert found[3] != found[4]
    assert 0 < (frames[0] != frames[1]).any(2).sum() < 40
