import copy

import numpy as np
import pytest
import supersuit
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from mpe2 import simple_speaker_listener_v4
from pettingzoo.test import parallel_api_test, parallel_seed_test
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from toy_envs import Toy, mixed_seats

from stun_agents import STUNTeammate, partners, to_gymnasium, with_partners
from stun_envs import predator_prey_v0, smac_v0

STRANGERS = partners.strangers(split="tuning")


def always(action, latent=None):
    return partners.from_function(lambda _: action, latent=latent)


def teammate():
    return STUNTeammate.pretrained("predator_prey", ["prey_2", "prey_3"], seed=0)


def episode(env, seed=None, actions=None):
    """Every seat's actions in each step of one episode."""
    env.reset(seed=seed)
    turns = []
    while env.running:
        env.step({agent: actions[agent] for agent in env.agents})
        turns.append(env.last_turn.actions)
    return turns


@pytest.mark.parametrize(
    "make",
    [
        lambda: with_partners(predator_prey_v0.parallel_env(), {"prey_1": STRANGERS[:3]}),
        lambda: with_partners(simple_speaker_listener_v4.parallel_env(), {"speaker_0": always(1)}),
        lambda: with_partners(mixed_seats(), {"switch": always(2), "wide": always([1, -1])}),
    ],
)
def test_the_env_that_is_left_conforms(make):
    parallel_api_test(make(), 30)
    parallel_seed_test(make)


def test_the_hidden_seats_are_played_as_by_hand():
    def chase(observation):
        return 1 + int(observation[0] < 0)

    env = with_partners(predator_prey_v0.parallel_env(), {"prey_1": partners.from_function(chase)})
    bare = predator_prey_v0.parallel_env()
    (seen, _), (whole, _) = env.reset(seed=3), bare.reset(seed=3)
    while bare.agents:
        actions = dict.fromkeys(seen, 4)
        seen, rewards, *_ = env.step(actions)
        whole, paid, *_ = bare.step(actions | {"prey_1": chase(whole["prey_1"])})
        assert rewards == {agent: paid[agent] for agent in ("prey_0", "prey_2", "prey_3")}
    np.testing.assert_array_equal(seen["prey_0"], whole["prey_0"])


def test_the_wrappers_stack_in_either_order():
    seated, mates = dict.fromkeys(["prey_0", "prey_1"], STRANGERS[0]), [teammate(), teammate()]
    inner = episode(with_partners(mates[0].wrap(predator_prey_v0.parallel_env()), seated), 0)
    outer = episode(mates[1].wrap(with_partners(predator_prey_v0.parallel_env(), seated)), 0)
    assert inner == outer
    assert mates[0].belief.pairs == mates[1].belief.pairs > 100
    np.testing.assert_array_equal(mates[0].belief.mean, mates[1].belief.mean)


def test_memory_is_kept_for_each_seat_and_copy_and_cleared_between_episodes():
    def counter(observations, hidden):
        return torch.eye(5)[hidden[:, 0].long() % 5], hidden + 1

    partner = partners.from_torch(counter, memory=1)
    env = with_partners(predator_prey_v0.parallel_env(n_prey=2, max_cycles=3), {"prey_0": partner, "prey_1": partner})
    assert episode(env) == episode(env) == [{"prey_0": count, "prey_1": count} for count in range(3)]
    env.reset()
    copy.deepcopy(env).step({})
    env.step({})
    assert env.last_turn.actions["prey_0"] == 0


def test_a_pool_is_redrawn_and_sets_the_latent():
    pool = [always(action, np.eye(3)[action]) for action in range(3)]

    def drawn(first, second, episodes):
        env = with_partners(predator_prey_v0.parallel_env(n_prey=2, max_cycles=1), {"prey_0": first, "prey_1": second})
        found = []
        for count in range(episodes):
            found.append(list(episode(env, None if count else 0)[0].values()))
            np.testing.assert_array_equal(env.unwrapped.latent, np.eye(3)[found[-1]].mean(0))
        return np.array(found).T.tolist()

    first, second = drawn(pool, list(pool), 30)
    assert first == second
    assert set(first) == {0, 1, 2}
    assert drawn(partners.Pool(pool, every=2, in_order=True), pool[1], 7) == [[0, 0, 1, 1, 2, 2, 0], [1] * 7]


def test_a_partner_gets_its_mask_from_either_place_and_stops_when_it_leaves():
    lowest = partners.from_function(lambda observation, mask: mask.argmax(), masked=True)
    toy = Toy(dict.fromkeys("ab", spaces.Discrete(3)), lives={"a": 3, "b": 4}, masked=True)
    assert [turn.get("a") for turn in episode(with_partners(toy, {"a": lowest}), 0, {"b": 2})] == [1, 0, 1, None]
    battle = smac_v0.parallel_env(map_name="3m", strict=True, ally_ai="closest")
    turns = episode(with_partners(battle, dict.fromkeys(battle.possible_agents, lowest)), 0)
    assert {action for turn in turns for action in turn.values()} == {0, 1}


@pytest.mark.parametrize(
    ("seated", "error", "message"),
    [
        ({"wolf": always(0)}, ValueError, "unknown seat 'wolf'"),
        ({"prey_0": min}, TypeError, "from_function"),
        ({"prey_0": []}, ValueError, "at least one partner"),
        ({"prey_0": [always(0), always(9)]}, ValueError, "prey_0 returned 9"),
        ({"prey_0": always(0, [1, 0])}, ValueError, "prey_0 does not fit.*3 numbers"),
        ([always(0)], TypeError, "dict by seat"),
    ],
)
def test_bad_partners_are_refused_at_once(seated, error, message):
    with pytest.raises(error, match=message):
        with_partners(predator_prey_v0.parallel_env(), seated)


@pytest.mark.filterwarnings("ignore:.*spec")
def test_the_last_seat_is_a_gymnasium_env_that_can_be_learned():
    game = predator_prey_v0.parallel_env(n_prey=2, max_cycles=20)
    with pytest.raises(ValueError, match=r"exactly one seat.*prey_1"):
        to_gymnasium(game)
    check_env(to_gymnasium(with_partners(game, {"prey_1": STRANGERS[:4]})))
    env = to_gymnasium(with_partners(game, {"prey_1": always(0, [0, 0, 1])}))
    model = PPO("MlpPolicy", env, n_steps=256, learning_rate=3e-3, gamma=0.5, n_epochs=4, seed=0).learn(1024)
    assert {int(model.predict(env.reset()[0], deterministic=True)[0]) for _ in range(20)} == {0}


def test_maskable_ppo_finds_the_masks():
    battle = smac_v0.parallel_env(map_name="3m", strict=True)
    mates = dict.fromkeys(battle.possible_agents[1:], partners.from_torch(torch.nn.Linear(30, 9), False))
    model = MaskablePPO("MlpPolicy", to_gymnasium(with_partners(battle, mates)), n_steps=128, n_epochs=1).learn(128)
    assert not model.rollout_buffer.action_masks.all()


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(
    ("make", "slots"),
    [
        (predator_prey_v0.parallel_env, 8),
        (smac_v0.parallel_env, 10),
        (lambda: with_partners(teammate().wrap(predator_prey_v0.parallel_env()), {"prey_0": STRANGERS[:2]}), 2),
    ],
)
def test_supersuits_route_to_sb3(make, slots):
    env = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(supersuit.pad_observations_v0(make())), 2)
    copies = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2, 0, "stable_baselines3")
    starts = copies.reset()
    assert len(starts) == slots
    assert not np.array_equal(starts[0], starts[slots // 2])
    assert PPO("MlpPolicy", copies, n_steps=128, n_epochs=1).learn(1).num_timesteps == 128 * slots
