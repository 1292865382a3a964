import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from stun_agents import BatchVecEnv
from stun_agents.evaluation.self_play import self_play_returns
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.company import Alone
from stun_agents.training.learners import Learner
from stun_agents.training.policy import faster_device
from stun_agents.training.ppo import BatchedPPO, _Categorical
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import LearnerConfig, Regimen
from stun_agents.training.surrogates import Surrogate
from stun_agents.training.vec_env import Table, TablesVecEnv
from stun_envs.predator_prey_v0 import batch_env

TASK = Task("predator_prey", {})


def weights(model):
    return torch.cat([parameter.detach().ravel() for parameter in model.policy.parameters()]).cpu()


def alone(batch, lesson):
    return PracticeTable(TASK, batch, lesson, Alone(batch, np.random.default_rng(0)))


def learner(lesson, seed=0, **settings):
    return Learner(TASK, [alone(TASK.batch(64), lesson)], LearnerConfig(hidden=(32, 32), **settings), seed)


def test_stock_ppo_learns_to_rest_and_repeats_exactly():
    def trained(seed):
        env = VecMonitor(BatchVecEnv(batch_env(16, latent=[0, 0, 1], max_cycles=10)))
        return PPO("MlpPolicy", env, n_steps=20, batch_size=320, learning_rate=3e-3, gamma=0.1, seed=seed).learn(12_000)

    first, again, other = map(trained, (0, 0, 1))
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))
    assert np.mean([episode["r"] for episode in first.ep_info_buffer]) > -3  # Random play gets -8.


def test_a_time_limit_is_bootstrapped_from_the_last_observation():
    # No predators and one prey that must pay 1 for every step: the value is -1 / (1 - gamma) only if bootstrapped.
    class Taxed(Table):
        def step(self, actions):
            return super().step(np.ones_like(actions))

    env = TablesVecEnv([Taxed(batch_env(32, n_prey=1, n_predators=0, latent=[0, 0, 1], max_cycles=2))])
    model = PPO("MlpPolicy", env, gamma=0.8, n_steps=8, batch_size=256, learning_rate=1e-2, seed=0).learn(10_000)
    values = model.policy.predict_values(torch.tensor(env.reset(), device=model.device)).detach().cpu()
    assert values.mean() == pytest.approx(-5, abs=0.3)  # Cut off at the limit, it would be about -1.4.


def test_the_batched_bootstrap_gives_stock_ppos_rewards_and_weights():
    models = []
    for algorithm, flagged in ((PPO, True), (BatchedPPO, False)):
        env = TablesVecEnv([Table(batch_env(4, max_cycles=5))], flag_timeouts=flagged)
        models.append(algorithm("MlpPolicy", env, n_steps=16, batch_size=64, n_epochs=1, seed=0).learn(256))
    np.testing.assert_allclose(models[0].rollout_buffer.rewards, models[1].rollout_buffer.rewards, atol=1e-5)
    np.testing.assert_allclose(weights(models[0]), weights(models[1]), atol=1e-5)


def test_the_vec_env_exposes_the_batch():
    env = BatchVecEnv(batch_env(2, max_cycles=1))
    env.seed(4)
    np.testing.assert_array_equal(env.reset(), batch_env(2).reset(seed=4).observations.reshape(8, 20))
    env.env_method("set_latent", [0, 0, 1])
    _, rewards, dones, infos = env.step(np.array([0, 0, 0, 1, 1, 1, 1, 1]))
    assert rewards.tolist() == [-0.25] * 4 + [-1] * 4
    assert dones.all()
    assert all(info["TimeLimit.truncated"] for info in infos)
    assert env.get_attr("max_cycles", [0]) == [1]
    assert np.shape(env.env_method("action_masks")) == (8, 5)


def test_the_lean_categorical_equals_torchs():
    logits = torch.randn(6, 5, generator=torch.Generator().manual_seed(0))
    ours, theirs = _Categorical(5).proba_distribution(logits), torch.distributions.Categorical(logits=logits)
    actions = torch.arange(6) % 5
    torch.testing.assert_close(ours.log_prob(actions), theirs.log_prob(actions))
    torch.testing.assert_close(ours.entropy(), theirs.entropy())
    with private_random_state():
        torch.manual_seed(0)
        draws = _Categorical(5).proba_distribution(logits[:1].repeat(20_000, 1)).sample()
    torch.testing.assert_close(draws.bincount() / 20_000, theirs.probs[0], atol=0.015, rtol=0)


def test_only_the_critic_sees_the_state_and_the_true_latent():
    model = learner(Lesson(central_critic=True)).model
    inputs = torch.tensor(model.env.reset())
    altered = torch.cat([inputs[:, :23], -inputs[:, 23:]], 1)
    logits = [model.policy.get_distribution(x).log_probs for x in (inputs, altered)]
    assert torch.equal(*logits)
    assert not torch.equal(model.policy.predict_values(inputs), model.policy.predict_values(altered))


def test_a_practice_table_bootstraps_from_the_finished_episodes_goal():
    table = alone(TASK.batch(3, max_cycles=1), Lesson())
    goals = table.reset(0, {}).observations[:, 20:]
    step = table.step(np.zeros(12, int))
    np.testing.assert_array_equal(step.final_observations[:, 20:], goals)
    assert not np.allclose(step.observations[:, 20:], goals)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_goal_conditioned_learner_rests_only_when_told_to(algorithm):
    trainee = learner(Lesson(team_share=0.0), algorithm=algorithm, learning_rate=6e-3, minibatch=512)
    trainee.learn(300_000)
    surrogate = Surrogate(trainee.actor(True), TASK.lens, None, 0, samples=False)
    teams = [surrogate.pursuing(np.float32(goal)) for goal in ([0.1, 0, 0.9], [0.5, 0.5, 0])]
    thrifty, restless = self_play_returns(TASK, teams, np.float32([[0, 0, 1]]), 16, 0)[:, 0]
    assert thrifty > 0.6 * restless


def test_the_saved_actor_equals_the_learners_on_a_goal_with_its_own_spread():
    trainee = learner(Lesson(goal_spread=4.0))
    (table,) = trainee.model.env.tables
    rows = table.reset(0, {}).observations
    assert rows[:, 20:].std() == pytest.approx(4, rel=0.2)
    raw = rows * TASK.scales.spread / np.repeat([1, 4], [20, 3]) + TASK.scales.centre
    expected = trainee.model.policy.get_distribution(torch.tensor(rows)).log_probs.T.detach()
    found = torch.tensor(trainee.actor(True)(raw.astype(np.float32))).log_softmax(1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_blind_policy_ignores_the_goal():
    actor = learner(Lesson(sees_goal=False)).actor(False)
    inputs = np.hstack([np.ones((3, 20)), np.eye(3)]).astype(np.float32)
    np.testing.assert_allclose(actor(inputs), actor(inputs)[[0, 0, 0]], atol=1e-7)


def test_a_restored_learner_has_the_weights_and_moments_that_were_saved():
    first, second = learner(Lesson()), learner(Lesson(), seed=1)
    first.learn(1)
    second.restore(first.to_tree())
    np.testing.assert_equal(second.to_tree(), first.to_tree())


@pytest.mark.parametrize(
    ("clock", "expected"), [([0, 1, 0, 2], "cpu"), ([0, 1.2, 0, 1], "cpu"), ([0, 2, 0, 1], "cpu:0")]
)
def test_another_device_is_chosen_only_if_it_is_clearly_faster(monkeypatch, clock, expected):
    monkeypatch.setattr("stun_agents.training.policy.perf_counter", iter(clock).__next__)
    assert faster_device(TASK, Regimen(), "cpu:0") == expected
