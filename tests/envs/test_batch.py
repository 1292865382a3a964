import copy
import dataclasses

import numpy as np
import pytest
from scipy import stats

from stun_envs import predator_prey_v0
from stun_envs.predator_prey_v0 import batch_env

SAFE, THRIFTY = [0.125, 0.75, 0.125], [0.0, 0.25, 0.75]


def episodes(num_envs, seed, action_seed=0, **options):
    """Start states and latents [episode, env, ...] of four episodes."""
    batch, rng = batch_env(num_envs, **{"max_cycles": 3, **options}), np.random.default_rng(action_seed)
    batch.reset(seed=seed)
    starts, latents = [], []
    for _ in range(4):
        starts.append(batch.states())
        latents.append(batch.latents)
        for _ in range(batch.max_cycles):
            batch.step(rng.integers(5, size=(num_envs, 4)))
    return np.array(starts), np.array(latents)


def test_an_episode_depends_only_on_the_seed_the_env_and_its_number():
    starts, latents = episodes(8, seed=1)
    other_starts, other_latents = episodes(3, seed=1, action_seed=9, max_cycles=5)
    np.testing.assert_array_equal(starts[:, :3], other_starts)
    np.testing.assert_array_equal(latents[:, :3], other_latents)
    np.testing.assert_array_equal(starts, episodes(8, seed=1, latent=SAFE)[0])


def test_no_two_seeds_envs_or_episodes_share_a_stream():
    starts = np.array([episodes(64, seed)[0] for seed in range(6)])
    assert len(np.unique(starts.reshape(-1, 2), axis=0)) == starts.size // 2
    assert stats.kstest(starts.ravel(), stats.uniform(-1, 2).cdf).pvalue > 0.01
    for axis in range(4):
        lined_up = np.moveaxis(starts, axis, 0)
        assert abs(np.corrcoef(lined_up[:-1].ravel(), lined_up[1:].ravel())[0, 1]) < 0.03


def test_the_start_says_nothing_of_the_latent():
    starts, latents = episodes(2000, seed=0)
    correlations = np.corrcoef(starts.reshape(-1, 12).T, latents.reshape(-1, 3).T)[:12, 12:]
    assert np.abs(correlations).max() < 0.05


def test_a_seed_restarts_the_sequence_and_no_seed_continues_it():
    env = predator_prey_v0.parallel_env()
    seen = [env.reset(seed=seed)[0]["prey_0"].tobytes() for seed in (3, None, 3, None)]
    assert seen[:2] == seen[2:]
    assert seen[0] != seen[1]


def test_the_latent_is_in_no_observation_state_or_info_unless_revealed():
    def visible(latent):
        env = predator_prey_v0.parallel_env(latent=latent)
        env.reset(seed=0)
        observations, *_, infos = env.step(dict.fromkeys(env.agents, 1))
        return observations, env.state(), infos

    np.testing.assert_equal(visible(SAFE), visible(THRIFTY))
    _, infos = predator_prey_v0.parallel_env(latent=SAFE, reveal_latent=True).reset()
    assert infos["prey_3"]["latent"].tolist() == SAFE


def test_a_finished_env_restarts_within_the_step_and_is_paid_by_its_old_latent():
    batch, endless = batch_env(2, max_cycles=2), batch_env(2)
    actions = np.ones((2, 4), int)
    for env in (batch, endless):
        env.reset(seed=0)
        assert not env.step(actions).truncated.any()
    last, going_on = batch.step(actions), endless.step(actions)
    assert last.truncated.all()
    assert not last.terminated.any()
    np.testing.assert_array_equal(last.rewards, going_on.rewards)
    np.testing.assert_array_equal(last.final_observations, going_on.observations)
    np.testing.assert_array_equal(last.observations, endless.reset().observations)
    np.testing.assert_array_equal(batch.latents, endless.latents)


def test_later_steps_never_overwrite_what_was_returned():
    batch = batch_env(4, max_cycles=3)
    kept = [(step := batch.reset(seed=0), copy.deepcopy(step))]
    for actions in np.random.default_rng(0).integers(5, size=(8, 4, 4)):
        kept.append((step := batch.step(actions), copy.deepcopy(step)))
    for step, snapshot in kept:
        np.testing.assert_equal(dataclasses.asdict(step), dataclasses.asdict(snapshot))


def test_a_reset_option_sets_the_latent_for_one_episode():
    env = predator_prey_v0.parallel_env(latent=SAFE)
    env.reset(options={"latent": THRIFTY})
    assert env.latent.tolist() == THRIFTY
    env.reset()
    assert env.latent.tolist() == SAFE


def test_set_latent_acts_at_once_and_holds_until_released():
    batch = batch_env(3, max_cycles=2)
    batch.reset(seed=0)
    drawn, actions = batch.latents, np.ones((3, 4), int)
    batch.set_latent([SAFE, THRIFTY], [2, 0])
    step = batch.step(actions)
    np.testing.assert_allclose(step.rewards[:, 0], (step.components * [THRIFTY, drawn[1], SAFE]).sum(1), atol=1e-6)
    batch.step(actions)
    assert batch.latents[[2, 0]].tolist() == [SAFE, THRIFTY]
    assert batch.latents[1].tolist() != drawn[1].tolist()
    batch.set_latent(None)
    batch.reset()
    assert batch.latents[2].tolist() != SAFE


def test_playing_leaves_the_global_generators_alone(global_random_state):
    before = global_random_state()
    episodes(2, seed=None)
    assert global_random_state() == before


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_any_integer_type_and_layout_of_actions_plays_alike(dtype):
    actions = np.arange(8).reshape(2, 4) % 5
    results = []
    for given in (actions, np.asfortranarray(actions, dtype), actions.tolist()):
        batch = batch_env(2)
        batch.reset(seed=0)
        results.append(batch.step(given).observations.tobytes())
    assert len(set(results)) == 1


def test_envs_that_are_alike_get_the_starts_of_a_smaller_batch():
    small, large = batch_env(2, max_cycles=1), batch_env(6, max_cycles=1)
    firsts = small.reset(3), large.reset(3, {"alike": 3})
    seconds = small.step(small.blank_actions()), large.step(large.blank_actions())
    for few, many in (firsts, seconds):
        np.testing.assert_array_equal(many.observations, few.observations.repeat(3, 0))
    np.testing.assert_array_equal(large.reset(3).observations[:2], firsts[0].observations)
