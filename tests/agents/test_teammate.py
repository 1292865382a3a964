import copy
import subprocess
import sys

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from stun_agents import STUNTeammate
from stun_envs import predator_prey_v0

OURS = ["prey_2", "prey_3"]


def teammate(agents=OURS, **options):
    return STUNTeammate.pretrained("predator_prey", agents=agents, **{"seed": 0, **options})


def both(partner):
    return {"prey_0": partner, "prey_1": partner}


def test_scrambled_rewards_components_and_latents_change_nothing(play, leaning):
    rng = np.random.default_rng(0)

    def scramble(infos):
        noise = {key: rng.normal(size=3) for key in ("reward_components", "reward", "latent")}
        return {agent: info | noise for agent, info in infos.items()}

    mates = teammate(), teammate()
    plain = play(mates[0], both(leaning["safety"]), 150, latent=[0, 1, 0])
    scrambled = play(mates[1], both(leaning["safety"]), 150, edit_infos=scramble, latent=[1, 0, 0])
    assert [actions for _, actions, _ in plain] == [actions for _, actions, _ in scrambled]
    np.testing.assert_array_equal(mates[0].belief.weights, mates[1].belief.weights)


def test_wrapping_equals_driving_by_hand_and_hides_our_seats(play, leaning):
    by_hand, wrapped = teammate(), teammate()
    record = play(by_hand, both(leaning["greedy"]), 150)
    env = wrapped.wrap(predator_prey_v0.parallel_env())
    observations, _ = env.reset(seed=0)
    for expected, actions, _ in record:
        np.testing.assert_array_equal(observations["prey_0"], expected["prey_0"])
        observations["prey_0"][:] = 7  # What the user does with its arrays must not reach the teammate.
        results = env.step({agent: actions[agent] for agent in env.agents})
        assert all(list(each) == ["prey_0", "prey_1"] for each in results)
        observations = results[0] if env.agents else env.reset()[0]
    np.testing.assert_array_equal(wrapped.belief.mean, by_hand.belief.mean)


def test_a_wrapped_env_conforms():
    parallel_api_test(teammate().wrap(predator_prey_v0.parallel_env()), num_cycles=200)
    parallel_seed_test(lambda: teammate().wrap(predator_prey_v0.parallel_env()))


@pytest.mark.parametrize(
    ("prey", "predators", "agents"), [(2, 1, ["prey_0"]), (6, 7, ["prey_4", "prey_1"]), (9, 2, OURS)]
)
def test_any_team_size_and_any_subset_of_the_seats(prey, predators, agents):
    mate = teammate(agents)
    env = mate.wrap(predator_prey_v0.parallel_env(n_prey=prey, n_predators=predators))
    for seed in range(4):
        env.reset(seed=seed)
        while env.agents:
            env.step(dict.fromkeys(env.agents, 0))
    assert list(mate.beliefs) == env.possible_agents
    assert all(belief.mean.argmax() == 2 for belief in (mate.belief, *mate.beliefs.values()))


def test_told_a_goal_it_holds_every_seat_and_each_goal_shows_in_its_play(play):
    totals = []
    for goal in np.where(np.eye(3), 0.8, 0.1):
        mate = teammate(["prey_0", "prey_1", *OURS], goal=goal)
        record = play(mate, {}, 500)
        totals.append(sum(infos["prey_0"]["reward_components"] for *_, infos in record))
        np.testing.assert_allclose(mate.goal, goal)
        assert mate.belief.pairs == 0
    totals = np.array(totals)
    assert (totals.diagonal() > 0.6 * np.sort(totals, 0)[1]).all()  # Each penalty is cut by 40% or more.


def test_the_belief_outlives_episodes_until_it_forgets(play, leaning):
    mate = teammate()
    prior = mate.belief
    play(mate, both(leaning["safety"]), 150)
    assert mate.belief.pairs > 100  # More than the second episode has given.
    assert prior.pairs == 0
    np.testing.assert_array_equal(mate.goal, mate.belief.mean)
    mate.forget()
    np.testing.assert_array_equal(mate.belief.weights, prior.weights)
    np.testing.assert_array_equal(mate.beliefs["prey_0"].weights, prior.weights)


def test_masks_are_obeyed():
    mate, env = teammate(), predator_prey_v0.parallel_env()
    observations, _ = env.reset(seed=0)
    for allowed in range(5):
        infos = {agent: {"action_mask": np.eye(5, dtype=np.int8)[allowed]} for agent in observations}
        assert mate.act(observations, infos) == dict.fromkeys(OURS, allowed)


def test_a_batched_teammate_believes_what_single_ones_do(play, leaning):
    singles = [teammate() for _ in leaning]
    records = [play(mate, both(partner), 120) for mate, partner in zip(singles, leaning.values(), strict=True)]
    team = teammate().batched(3)
    for moment in zip(*records, strict=True):
        observations = np.array([list(seen.values()) for seen, _, _ in moment])
        team.observe(observations, np.array([list(actions.values()) for _, actions, _ in moment]))
    for env, single in enumerate(singles):
        np.testing.assert_allclose(team.goal[env], single.goal, atol=1e-4)
        np.testing.assert_allclose(team.belief[env].weights, single.belief.weights, atol=1e-4)
        np.testing.assert_allclose(team.beliefs["prey_1"].mean[env], single.beliefs["prey_1"].mean, atol=1e-4)
    assert team.act(observations).shape == (3, 2)
    team.forget([1])
    assert (team.belief.pairs > 0).tolist() == [True, False, True]


def test_a_seed_repeats_and_the_global_generators_are_left_alone(play, leaning, global_random_state):
    before = global_random_state()
    runs = [
        [actions for _, actions, _ in play(teammate(seed=seed), both(leaning["greedy"]), 100)] for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]
    assert global_random_state() == before


def test_a_copy_goes_on_alone(play, leaning):
    mate = teammate()
    play(mate, both(leaning["cost"]), 20)
    twin = copy.deepcopy(mate)
    play(twin, both(leaning["cost"]), 5)
    assert (mate.belief.pairs, twin.belief.pairs) == (40, 50)


def test_playing_needs_no_torch():
    program = """
import sys, stun_agents, stun_envs
env = stun_agents.STUNTeammate.pretrained("predator_prey", ["prey_3"]).wrap(stun_envs.predator_prey_v0.parallel_env())
env.reset()
env.step(dict.fromkeys(env.agents, 0))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
