import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from stun_agents import BatchVecEnv
from stun_agents.bundle import Bundle
from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.lenses import lens_for
from stun_agents.networks import as_rows
from stun_agents.task import Task
from stun_agents.training.company import Alone
from stun_agents.training.learners import Learner
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import LearnerConfig
from stun_agents.training.surrogates import Surrogate
from stun_envs import smac_v0

AWAY, NEAREST, SECOND, WEAKEST = 5, 6, 7, 8


def look(battlefield, allies, enemies):
    batch = smac_v0.batch_env(1, map_name=battlefield, terrain="flat")
    sides = {"allies": allies, "enemies": enemies}
    scene = {side: [dict(zip(("x", "y", "health"), u, strict=False)) for u in units] for side, units in sides.items()}
    step, viewer = batch.reset(0, {"scene": scene}), lens_for(batch.layout).viewer([0])
    features, _ = viewer.look(step.observations[0], step.action_masks[0])
    return features, lambda choice: viewer.choose(np.full(len(allies), choice)).tolist()


def test_choices_name_the_nearest_the_weakest_and_the_way_out():
    _, action = look("3m", [(10, 10), (9, 10), (0, 0, 0)], [(10, 15.5, 5), (10, 13), (11, 14, 30)])
    assert [action(choice)[0] for choice in (NEAREST, SECOND, WEAKEST, AWAY)] == [7, 8, 6, 3]
    assert action(NEAREST)[2] == 0


def test_a_healer_before_its_patients_in_seat_order_names_the_right_one():
    battlefield = {"allies": {"marine": 1, "medivac": 1, "zergling": 1}, "enemies": {"marine": 3}}
    far = [(30, y) for y in (10, 12, 14)]
    assert look(battlefield, [(9, 10), (10, 10), (11, 10, 9)], far)[1](WEAKEST)[1] == 6 + 2
    assert look(battlefield, [(9, 10, 4), (10, 10), (11, 10)], far)[1](WEAKEST)[1] == 6 + 0


def test_a_turned_and_reordered_battle_looks_the_same_but_for_its_frame():
    allies, enemies = [(15, 16), (14, 17, 20), (13, 14)], [(19, 17, 9), (20, 15), (21, 19, 30)]
    first, _ = look("3m", allies, enemies)
    second, _ = look("3m", *([(y, 32 - x, *rest) for x, y, *rest in side] for side in (allies, enemies[::-1])))
    frame = np.arange(8, 12)
    np.testing.assert_allclose(np.delete(first, frame, 1), np.delete(second, frame, 1), atol=1e-5)
    assert not np.array_equal(first[:, frame], second[:, frame])


@pytest.mark.parametrize("name", ["corridor", "MMM2", "2s3z"])
def test_allowed_choices_are_legal_and_are_read_back_as_the_same_action(name):
    batch, rng = smac_v0.batch_env(16, map_name=name, strict=True), np.random.default_rng(0)
    step, lens = batch.reset(seed=0), lens_for(batch.layout)
    viewer, attacks = lens.viewer([0]), 0
    for _ in range(60):
        features, allowed = viewer.look(as_rows(step.observations), as_rows(step.action_masks))
        actions = viewer.choose((rng.random(allowed.shape) * allowed).argmax(1))
        described, kinds = lens.pairs(as_rows(step.observations), actions, 0 * actions)
        np.testing.assert_array_equal(described, features[:, : described.shape[1]])
        np.testing.assert_array_equal(viewer.choose(kinds), actions)
        step, attacks = batch.step(actions.reshape(16, -1)), attacks + (actions >= 6).sum()
    assert attacks > 100


def test_stock_maskable_ppo_takes_no_illegal_action():
    env = BatchVecEnv(smac_v0.batch_env(16, map_name="5m_vs_6m", strict=True))
    model = MaskablePPO("MlpPolicy", env, n_steps=40, batch_size=800, n_epochs=1, seed=0).learn(6400)
    assert (model.rollout_buffer.actions == 0).any() and (model.rollout_buffer.actions >= 6).any()


def test_our_learner_learns_to_fight_under_masks():
    task, goal = Task("smac/3m", {"strict": True}), np.float32([0, 1])
    batch = task.batch(128)
    table = PracticeTable(task, batch, Lesson(central_critic=True), Alone(batch, np.random.default_rng(0), goal))
    learner = Learner(task, [table], LearnerConfig(hidden=(32, 32), learning_rate=6e-3, minibatch=512), 0)
    learner.learn(120_000)
    teams = [random_partner(task), Surrogate(learner.actor(True), task.lens, None, 0).pursuing(goal)]
    floor, trained = self_play_returns(task, teams, goal[None], 64, 0)[:, 0]
    assert floor < 0.3 < 0.7 < trained


def test_a_loaded_lens_equals_the_envs_own():
    assert Bundle.named("smac/MMM2").trained_for.lens == Task("smac/MMM2", {}).lens
