import numpy as np
import pytest

from stun_envs import make_batch, predator_prey_v0
from stun_envs.predator_prey_v0 import batch_env, parallel_env

FINE = {"prey_0": 0, "prey_1": 1, "prey_2": 2, "prey_3": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_pray": 3}, "unknown option 'n_pray'.*n_prey"),
        ({"components": ("greedy", "speed")}, "unknown component 'speed'.*safety"),
        ({"components": ("greedy", "greedy")}, "'greedy' is listed twice"),
        ({"components": "greedy"}, "list of components"),
        ({"components": ["cost"]}, "at least 2"),
        ({"mixing": "cubic"}, "unknown mixing 'cubic'.*softmax"),
        ({"penalty": "steep"}, "unknown penalty.*flat"),
        ({"render_mode": "ansi"}, "unknown render_mode.*rgb_array"),
        ({"n_prey": 0}, "n_prey must be an integer from 1"),
        ({"n_prey": 2.5}, "n_prey must be an integer"),
        ({"n_predators": 10**9}, "n_predators must be an integer from 0 to 1,000"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"view_radius": float("nan")}, "view_radius must be a number"),
        ({"prey_speed": -1}, "prey_speed must be a number from 0"),
        ({"latent": [0.5, 0.5]}, r"3 numbers \(greedy, safety, cost\)"),
        ({"latent": "safe"}, "3 numbers"),
        ({"latent": [0.5, float("nan"), 0.5]}, "NaN"),
        ({"latent": [1, 1, 1]}, "sum to 1"),
        ({"latent": [1.5, -0.5, 0]}, "at least 0"),
        ({"latent": [3, -3, 0], "mixing": "softmax"}, r"\[-2, 2\]"),
        ({"latent": [1, 0, 0], "mixing": "single_layer"}, "6 numbers"),
        ({"latent": [1, 0, 0, 1, 1, 0], "mixing": "single_layer"}, "row off the simplex"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        parallel_env(**options)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"prey_0": 0, "prey_1": 0, "prey_3": 0}, "no action for prey_2"),
        (FINE | {"prey_1": 5}, "5 of prey_1 is out of range; use 0 to 4"),
        (FINE | {"prey_1": -1}, "prey_1 is out of range"),
        (FINE | {"prey_1": 2**70}, "prey_1 must be an integer from 0 to 4"),
        (FINE | {"prey_3": 1.5}, "prey_3 must be an integer"),
        (FINE | {"prey_3": None}, "prey_3 must be an integer"),
        (FINE | {"prey_3": (np.array(1), None)}, "prey_3 must be an integer"),
        (FINE | {"wolf": 0}, "unknown seat 'wolf'.*prey_0"),
        ([0, 1, 2, 3], "dict from seat to action"),
    ],
)
def test_bad_actions_change_nothing(actions, message):
    env = parallel_env()
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match=message):
        env.step(actions)
    np.testing.assert_array_equal(env.state(), before)


def test_actions_as_libraries_return_them_are_taken():
    plain, wrapped = parallel_env(), parallel_env()
    for env, actions in ((plain, FINE), (wrapped, FINE | {"prey_1": np.array([1]), "prey_2": np.array(2)})):
        env.reset(seed=0)
        env.step(actions)
    np.testing.assert_array_equal(plain.state(), wrapped.state())


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((2, 3), int), r"shape \(2, 4\)"),
        (np.zeros((2, 4)), "integers.*float64"),
        ([[0, 0, 0, 0], [0, 0, 7, 0]], "7 of prey_2 in env 1"),
        (np.full((2, 4), 2**63, np.uint64), "out of range"),
    ],
)
def test_bad_batch_actions(actions, message):
    batch = batch_env(2)
    batch.reset()
    with pytest.raises(ValueError, match=message):
        batch.step(actions)


def test_an_aec_action_is_refused_on_its_own_turn():
    env = predator_prey_v0.env()
    env.reset()
    with pytest.raises(ValueError, match="prey_0 must be an integer from 0 to 4"):
        env.step(9)
    assert env.agent_selection == "prey_0"


def test_a_step_needs_a_running_episode():
    finished = parallel_env(max_cycles=1)
    finished.reset()
    finished.step(FINE)
    steps = [
        (parallel_env(), FINE),
        (finished, FINE),
        (batch_env(1), [[0] * 4]),
        (predator_prey_v0.raw_env(), 0),
    ]
    for env, actions in steps:
        with pytest.raises(RuntimeError, match=r"call reset\(\)"):
            env.step(actions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_batch("tag", 1), "unknown env 'tag'.*predator_prey"),
        (lambda: batch_env(0), "num_envs"),
        (lambda: batch_env(10**10), "num_envs must be an integer from 1 to 1,048,576"),
        (lambda: batch_env(3, latent=[[1, 0, 0]] * 2), r"shape \(3, 3\)"),
        (lambda: batch_env(3).set_latent([1, 0, 0], [3]), "indices from 0 to 2"),
        (lambda: parallel_env().reset(seed=-1), "seed must be"),
        (lambda: parallel_env().reset(options={"latent": [1, 0]}), "3 numbers"),
        (lambda: parallel_env().reset(options={"scene": {"prey": [[0, 0]], "predators": []}}), "4 points"),
        (lambda: parallel_env().action_space("prey_4"), "unknown seat 'prey_4'"),
    ],
)
def test_other_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
