from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toy_envs import Toy

from stun_agents import partners, train
from stun_agents.baseline import Baseline
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.self_play import self_play_returns
from stun_agents.networks import Network
from stun_agents.random_state import private_random_state
from stun_agents.sweeps.jobs import needed_for, run_jobs
from stun_agents.task import Task
from stun_agents.training.coma import counterfactual_advantages
from stun_agents.training.company import Alone, Guesses, Surrogates, self_play_company
from stun_agents.training.config import Budget
from stun_agents.training.memory import Encoder
from stun_agents.training.methods import MULTI_TASK, method_named, methods_for
from stun_agents.training.plan import Plan, actor_in
from stun_agents.training.policy import make_learner
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import LearnerConfig, Regimen
from stun_agents.training.surrogates import KnownAgent, Surrogate
from stun_envs import smac_v0, with_latent

PREY = Task("predator_prey", {})


def cue_game():
    """`follow` pays 3 for naming the cue, and `rest` 1 for action 2. So the prior's mean wants the cue."""

    def components(env, actions, rewards, infos):
        return {agent: [3.0 * (action == (env.last_cue > 0)), 1.0 * (action == 2)] for agent, action in actions.items()}

    return with_latent(Toy(dict.fromkeys("ab", spaces.Discrete(3))), components, ("follow", "rest"))


def either_game():
    """Each component pays for its own action, so a seat must know the latent."""

    def components(env, actions, rewards, infos):
        return {agent: np.eye(2)[action] for agent, action in actions.items()}

    return with_latent(Toy(dict.fromkeys("ab", spaces.Discrete(2))), components, ("left", "right"))


def small_plan(game, steps, known=(), **regimen):
    policy = LearnerConfig(hidden=(16, 16), learning_rate=0.008, gamma=0.1, rollout_steps=4, minibatch=64)
    budget = Budget(replace(Regimen(policy, slots=32, policy_steps=10 * steps, thrift=8), **regimen), 0, 0.1)
    return Plan(Task(game, {}), budget, known)


@pytest.mark.parametrize("name", [*MULTI_TASK, "fba-follow", "fba-b", "fba-rest"])
def test_each_baseline_learns_what_its_latents_want(name, tmp_path, serial):
    plan = small_plan(cue_game, 20_000)
    method = method_named(name, plan.task.layout.mixing)
    run_jobs(needed_for(plan.legs(method)[:1], plan.jobs(method)), tmp_path, serial, 1)
    team = Surrogate(actor_in(tmp_path, plan.legs(method)[0]), plan.task.lens, None, 0).pursuing(np.zeros(2))
    follows, rests = self_play_returns(plan.task, [team], np.eye(2), 8, 0)[0] / [30, 10]
    assert (rests if name == "fba-rest" else follows) > 0.85  # Random play gets a third.


def test_the_recurrent_baseline_learns_to_do_as_its_partner_does(tmp_path, serial):
    task = Task(either_game, {})
    cast = [partners.from_function(lambda _, side=side: side, latent=np.eye(2)[side]) for side in (0, 1)]
    known = [KnownAgent.of(cast[index % 2], task.batch(1), index) for index in range(4)]
    plan = small_plan(either_game, 6000, known, streams=40, encoder_steps=200, slots=24)
    method = method_named("recurrent", task.layout.mixing)
    run_jobs(needed_for(plan.parts(method), plan.jobs(method)), tmp_path, serial, 1, independent=True)
    plan.result(tmp_path, method).save(tmp_path / "saved")
    baseline = Baseline.load(tmp_path / "saved")
    returns = Arena(task, cast, ["b"], 4).returns(baseline, 0, 5)
    assert returns[..., 2:].mean((1, 2)).min() > 9.5  # Of 10. A teammate with no memory averages 7.5.
    with pytest.raises(ValueError, match="no partner"):
        baseline.as_partner()
    replace(baseline, memory=None).save(tmp_path / "saved")
    with pytest.raises(ValueError, match="do not fit"):
        Baseline.load(tmp_path / "saved")


def test_the_memory_on_numpy_equals_torchs_gru():
    encoder, pairs = Encoder(PREY), np.random.default_rng(0).random((3 * 40, 25), np.float32)
    with torch.no_grad():
        expected, _ = encoder(encoder.standardised(pairs, 3), np.ones((3, 40), bool), torch.zeros(3, 48))
    memory, state = encoder.copy(), np.zeros((3, 48), np.float32)
    for tick, pooled in enumerate(memory.features(pairs).reshape(3, 4, 10, -1).mean(2).swapaxes(0, 1), 1):
        state = memory.next_state(pooled, state)
        np.testing.assert_allclose(memory.output(state), expected[:, tick], atol=1e-5)


@pytest.mark.parametrize("name", ["maa2c", "coma"])
def test_a_learner_with_no_clipping_goes_on_exploring(name):
    method = method_named(name, PREY.layout.mixing)
    with private_random_state():
        learner = make_learner(PREY, Regimen(slots=720), method, None, np.random.default_rng(0), ("cpu", "cpu"))
        learner.learn(250_000, 0, 0.02)
    assert (learner.model.rollout_buffer.samples.actions == 0).float().mean() < 0.9  # Resting is cheapest at first.


@pytest.mark.parametrize("name", ["maa2c", "coma"])
@pytest.mark.parametrize(("max_drift", "steps"), [(None, {4}), (10, {4}), (1e-9, {1, 2})])
def test_a_learner_with_no_clipping_leaves_a_rollout_that_it_has_drifted_from(name, max_drift, steps):
    method = method_named(name, PREY.layout.mixing)
    regimen = Regimen(LearnerConfig(minibatch=192, max_drift=max_drift), slots=48)
    with private_random_state():
        learner = make_learner(PREY, regimen, method, None, np.random.default_rng(0), ("cpu", "cpu"))
        learner.learn(1)
    optimizer = learner.model.policy.optimizer
    (taken,) = {int(state["step"]) for state in optimizer.state.values()}
    assert taken in steps  # COMA's first step has no advantage.


@pytest.mark.parametrize(
    ("name", "progress", "bold"),
    [("mappo", 0.3, 1), ("mappo", 0.5, 0.5), ("mappo", 0.7, 0), ("fba-b", 0.3, 1), ("fba-b", 0.7, 0), ("fba-c", 0, 0)],
)
def test_a_policy_that_sees_no_goal_is_weaned_from_the_favoured_corner(name, progress, bold):
    batch = smac_v0.batch_env(400, map_name="3m")
    company = self_play_company(
        batch, np.random.default_rng(0), method_named(name, batch.mixing), "aggressive", progress
    )
    assert (company.cast()[0][:, 1] == 1).mean() == pytest.approx(bold, abs=0.06)


def test_comas_advantage_is_counterfactual():
    values, policy = torch.tensor([[1.0, 2.0, 4.0]] * 2), torch.tensor([[0.5, 0.25, 0.25]] * 2)
    assert counterfactual_advantages(values, policy.log(), torch.tensor([2, 0])).tolist() == pytest.approx([2, -1])


def test_comas_critic_is_shown_the_other_seats_actions():
    batch = PREY.batch(1)
    table = PracticeTable(PREY, batch, Lesson(False, True, shows_actions=True), Alone(batch, np.random.default_rng(0)))
    table.reset(0, {})
    shown = table.step(np.array([0, 1, 1, 4])).observations[:, table.action_columns]
    np.testing.assert_allclose(3 * shown[:2], [[0, 2, 0, 0, 1], [1, 1, 0, 0, 1]], atol=1e-6)
    assert table.action_columns.start >= table.actor_inputs


@pytest.mark.parametrize(
    ("name", "styles", "paid_by"),
    [
        ("stun", {0, 1}, "partner"),
        ("fba-cost", {0, 1}, "own"),
        ("fixed-style", {1}, "prior"),
        ("random-style", {0, 1}, "prior"),
    ],
)
def test_a_method_decides_who_is_seated_and_which_latent_pays(name, styles, paid_by):
    latents, batch = np.float32([[0.9, 0.1, 0], [0.3, 0.3, 0.4]]), PREY.batch(4)
    known = [KnownAgent(partners.from_function(lambda _, i=i: i), latents[i], i) for i in range(2)]
    guesses, method = Guesses(np.arange(2), latents, latents), method_named(name, batch.mixing)
    company, step, seen = (
        Surrogates(batch, [0], known, guesses, method, np.random.default_rng(0)),
        batch.reset(0),
        set(),
    )
    for _ in range(12):
        paid, style = company.cast()[0], company.act(step).item(0)
        seen.add(style)
        found = {
            "partner": (paid == latents[style]).all(),
            "own": (paid == [0, 0, 1]).all(),
            "prior": paid.std(0).all(),
        }
        assert [kind for kind, holds in found.items() if holds] == [paid_by]
    assert seen == styles


def test_the_fixed_behaviours_are_the_papers_on_smac_and_the_corners_and_centre_elsewhere():
    def latents(task):
        return {each.label: each.latent for each in methods_for(task.layout.mixing).values() if each.latent}

    assert latents(Task("smac/3m", {})) == {"FBA-C": (1, 0), "FBA-B": (0.5, 0.5), "FBA-A": (0, 1)}
    np.testing.assert_allclose(list(latents(PREY).values()), [[1, 0, 0], [1 / 3] * 3, [0, 1, 0], [0, 0, 1]])


def test_fixing_a_networks_last_inputs_changes_no_output():
    rng = np.random.default_rng(0)
    network, rows = Network((rng.random((5, 2)),), (rng.random(2),), "ReLU"), rng.random((1, 5), np.float32)
    np.testing.assert_allclose(network.given(rows[0, 3:])(rows[:, :3]), network(rows), rtol=1e-6)


@pytest.mark.parametrize(
    ("env", "method", "message"),
    [("predator_prey", "qmix", "unknown method 'qmix'.*mappo"), ("toy_envs:make_pushers", "COMA", "discrete actions")],
)
def test_a_method_that_cannot_run_is_refused_before_anything_is_written(tmp_path, env, method, message):
    with pytest.raises(ValueError, match=message):
        train(env, tmp_path / "run", method=method)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("name", "while_alive"), [("ippo", False), ("ia2c", False), ("mappo", True)])
def test_a_local_critic_is_shown_the_state_only_once_its_seat_is_dead(name, while_alive):
    task, rng = Task("smac/3m", {}), np.random.default_rng(0)
    with private_random_state():
        learner = make_learner(task, Regimen(slots=48), method_named(name, task.layout.mixing), None, rng, ("cpu",) * 2)
    (table,) = learner.model.env.tables
    table.reset(0, {})
    rows = np.vstack([table.step(np.zeros(table.size, int)).observations for _ in range(40)])
    dead = rows[:, -task.lens.choices :].sum(1) == 1
    shown = rows[:, table.actor_inputs : -task.lens.choices].any(1)
    assert (set(shown[dead]), set(shown[~dead])) == ({True}, {while_alive})
