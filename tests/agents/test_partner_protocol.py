from collections import Counter

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from stun_agents import BatchVecEnv, partners
from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.networks import Network
from stun_agents.partners.network import Habits, NetworkPartner
from stun_agents.task import Task
from stun_envs import predator_prey_v0
from stun_envs.predator_prey.config import COMPONENTS

ENV = predator_prey_v0.parallel_env()
ROWS = predator_prey_v0.batch_env(50).reset(seed=0).observations.reshape(200, 20)
COPYCAT = Network((np.eye(20, 5),), (np.zeros(5),), "ReLU")  # Takes the action at which its observation peaks.


def vec_env():
    return BatchVecEnv(predator_prey_v0.batch_env(2))


def test_sampling_follows_the_policy_with_a_generator_for_each_seat(global_random_state):
    model = PPO("MlpPolicy", vec_env(), seed=0)
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias.copy_(torch.tensor([0.5, 0.2, 0.2, 0.05, 0.05]).log())
    before, partner, rows = global_random_state(), partners.from_sb3(model), np.tile(ROWS, (50, 1))
    first, again, other = (partner.seat(ENV, agent, seed=0).act(rows) for agent in ("prey_0", "prey_0", "prey_1"))
    np.testing.assert_allclose(np.bincount(first) / len(rows), [0.5, 0.2, 0.2, 0.05, 0.05], atol=0.02)
    assert first.tolist() == again.tolist() != other.tolist()
    assert set(partner.seat(ENV, "prey_0").act(ROWS, masks=np.tile([0, 0, 0, 1, 1], (200, 1)))) == {3, 4}
    assert global_random_state() == before


def test_a_function_plays_row_by_row():
    partner = partners.from_function(lambda observation: 1 if observation[0] > 0 else 2, latent=[1, 0, 0])
    np.testing.assert_array_equal(partner.seat(ENV, "prey_0").act(ROWS), np.where(ROWS[:, 0] > 0, 1, 2))
    assert partner.latent == [1, 0, 0]


@pytest.mark.parametrize("action", [5, -1, 0.5, None, (np.array(1), None), [1, 2], "left"])
def test_an_illegal_action_names_the_seat(action):
    with pytest.raises(ValueError, match="partner in prey_1 returned"):
        partners.from_function(lambda _: action).seat(ENV, "prey_1").act(ROWS)


def test_the_trial_leaves_no_trace_and_later_faults_are_named(global_random_state):
    def fussy(observation):
        np.random.random()  # noqa: NPY002
        return 1 // int(observation.any())

    before, player = global_random_state(), partners.from_function(fussy).seat(ENV, "prey_1")
    assert global_random_state() == before
    with pytest.raises(ValueError, match=r"partner in prey_1 failed.*ZeroDivisionError"):
        player.act(0 * ROWS)


def test_a_partner_that_does_not_fit_is_refused():
    partner = partners.from_sb3(PPO("MlpPolicy", vec_env()))
    with pytest.raises(ValueError, match=r"\(20,\).*prey_0 has \(27,\)"):
        partner.seat(predator_prey_v0.parallel_env(components=COMPONENTS), "prey_0")
    with pytest.raises(ValueError, match="unknown seat 'prey_7'"):
        partner.seat(ENV, "prey_7")
    with pytest.raises(ValueError, match=r"\[B, 20\], not \(20,\)"):
        partner.seat(ENV, "prey_0").act(ROWS[0])
    with pytest.raises(TypeError, match=r"PPO\.load"):
        partners.from_sb3(torch.nn.Linear(20, 5))


def test_a_delayed_partner_reacts_late_and_starts_each_episode_afresh():
    player = NetworkPartner(COPYCAT, Habits(temperature=0, delay=2)).seat(ENV, "prey_0")
    cues, starts = [1, 2, 3, 4, 0, 1], [True, False, False, False, True, False]
    actions = [player.act(np.eye(20)[[cue]], first=[first])[0] for cue, first in zip(cues, starts, strict=True)]
    assert actions == [1, 1, 1, 2, 0, 0]


def test_sticking_and_slipping_happen_as_often_as_stated():
    player = NetworkPartner(COPYCAT, Habits(temperature=0, stickiness=0.3)).seat(ENV, "prey_0", seed=0)
    player.act(np.eye(20)[[1] * 5000])
    assert (player.act(np.eye(20)[[2] * 5000]) == 1).mean() == pytest.approx(0.3, abs=0.02)
    player = NetworkPartner(COPYCAT, Habits(temperature=0, slips=0.25)).seat(ENV, "prey_0", seed=0)
    assert (player.act(np.eye(20)[[1] * 5000]) != 1).mean() == pytest.approx(0.2, abs=0.02)


def test_the_frozen_strangers_are_varied_and_still_earn_their_admission():
    test, tuning = partners.strangers(), partners.strangers(split="tuning")
    assert Counter(each.family for each in test) == dict.fromkeys(["ppo", "dqn", "a2c", "evolved", "person_like"], 16)
    assert {each.family for each in tuning} == {"ppo", "dqn", "a2c"}
    assert len({each.latent.tobytes() for each in test + tuning}) == 128
    task, latents = Task("predator_prey", {}), np.array([each.latent for each in test])
    floor, *returns = self_play_returns(task, [random_partner(task), *test], latents, episodes=128, seed=0)
    assert ((np.diagonal(returns) - floor) / (np.max(returns, 0) - floor)).min() >= 0.5
