import copy

import numpy as np
import pytest
from gymnasium import spaces
from mpe2 import simple_spread_v4
from pettingzoo.test import parallel_api_test, parallel_seed_test
from toy_envs import Toy, make_pushers, mixed_seats, pushing

from stun_agents import STUNTeammate, infer, partners, record, train, with_partners
from stun_envs import make_batch, with_latent


def spread(**options):
    def components(env, actions, rewards, infos):
        return rewards["agent_0"], -sum(action != 0 for action in actions.values())

    return with_latent(simple_spread_v4.parallel_env(), components, names=("near", "calm"), **options)


@pytest.mark.parametrize("make", [spread, make_pushers])
def test_it_conforms(make):
    parallel_api_test(make(), 30)
    parallel_seed_test(make)


def test_the_reward_is_the_mixing_of_the_components():
    env, bare, actions = spread(latent=[0.25, 0.75]), simple_spread_v4.parallel_env(), [1, 0, 4]
    _, infos = env.reset(seed=0)
    bare.reset(seed=0)
    assert list(infos["agent_0"]) == ["reward_components"]
    joint = dict(zip(env.agents, actions, strict=True))
    _, rewards, _, _, infos = env.step(joint)
    near = bare.step(joint)[1]["agent_0"]
    assert infos["agent_2"]["reward_components"] == pytest.approx([near, -2])
    assert rewards == pytest.approx(dict.fromkeys(joint, 0.25 * near - 1.5))
    env.unwrapped.set_latent([0, 1])
    assert env.step(joint)[1]["agent_1"] == -2
    assert len(env.unwrapped.world.landmarks) == 3


def test_each_episode_draws_a_latent_that_the_seed_fixes():
    def latents(env, seed):
        return [(env.reset(None if count else seed), env.unwrapped.latent.tolist())[1] for count in range(3)]

    env = make_pushers()
    twin = copy.deepcopy(env)
    assert latents(env, None) != latents(twin, None)
    assert latents(env, 0) == latents(twin, 0)
    assert len({weight for weight, _ in latents(env, 0) + latents(env, 1)}) == 6
    env.reset(options={"latent": [1, 0]})
    assert env.unwrapped.latent.tolist() == [1, 0]


def test_vector_rewards_need_no_function():
    class Vectors(Toy):
        def reward_space(self, agent):
            return spaces.Box(-9, 9, (2,))

        def step(self, actions):
            seen, rewards, *rest = super().step(actions)
            return seen, {agent: np.float32([own, 1]) for agent, own in rewards.items()}, *rest

    env = with_latent(Vectors(dict.fromkeys("ab", spaces.Discrete(9))), latent=[0.5, 0.5])
    env.reset()
    assert env.unwrapped.component_names == ("objective_0", "objective_1")
    assert env.step({"a": 2, "b": 4})[1] == {"a": 2, "b": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": None}, "give the components their names"),
        ({"names": ("a",)}, "number of components"),
        ({"names": "ab"}, "list of components"),
        ({"names": ("a", "b", "c")}, r"function returned .*not 3 finite numbers \(a, b, c\)"),
        ({"components": lambda *_: [1, np.nan]}, "not 2 finite numbers"),
        ({"components": None}, "the env's reward was 0.0"),
        ({"latent": [1, 1]}, "sum to 1"),
        ({"scales": 0}, "above 0"),
    ],
)
def test_bad_input(arguments, message):
    def one_step():
        env = with_latent(mixed_seats(), **{"components": pushing, "names": ("a", "b")} | arguments)
        env.reset()
        env.step({"slider": np.float32([0]), "wide": np.float32([0, 0]), "switch": 0})

    with pytest.raises(ValueError, match=message):
        one_step()


def test_copies_follow_the_batch_protocol():
    batch = make_batch("toy_envs:make_pushers", 2, latent=[[1, 0], [0, 1]])
    step, actions = batch.reset(seed=0), batch.blank_actions()
    assert (step.observations.shape, actions.shape) == ((2, 3, 3), (2, 3, 2))
    assert step.action_masks[0].tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
    actions[:, 2, 0] = 1
    steps = [batch.step(actions) for _ in range(10)]
    assert [step.active[0, 2] for step in steps] == [True] * 5 + [False] * 4 + [True]
    assert [step.terminated.all() for step in steps] == [False] * 9 + [True]
    assert (steps[-1].final_observations[0, 0, 1], steps[-1].observations[0, 0, 1]) == (10, 0)
    np.testing.assert_allclose([step.rewards[:, 0] for step in steps], [[-1, 0]] * 10, atol=1e-6)
    np.testing.assert_allclose(steps[7].credits[0, :, 0], [-0.5, -0.5, 0])
    actions[1, 2, 0] = 0.5
    with pytest.raises(ValueError, match="switch in env 1 is not one of 0 to 2"):
        batch.step(actions)


def test_a_time_limit_of_the_env_is_a_truncation():
    batch = make_batch(spread, 1)
    batch.max_cycles = 1000
    batch.reset(seed=0)
    ends = [(step.terminated[0], step.truncated[0]) for step in map(batch.step, [batch.blank_actions()] * 25)]
    assert ends == [(False, False)] * 24 + [(False, True)]


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("nowhere:make", {}, "cannot import 'nowhere:make'"),
        ("toy_envs:mixed_seats", {}, "has no latent; return stun_envs.with_latent"),
        ("toy_envs:make_pushers", {"size": 3}, "cannot be called with.*size"),
        (lambda: with_latent(Toy({"a": spaces.Box(-np.inf, 1)}), pushing, ("x", "y")), {}, "finite bounds"),
    ],
)
def test_a_bad_factory_is_refused_before_anything_is_written(tmp_path, env, options, message):
    with pytest.raises((ValueError, ImportError), match=message):
        train(env, tmp_path / "run", options=options)
    assert not (tmp_path / "run").exists()


def test_a_continuous_task_with_unlike_seats_is_learned(tmp_path):
    bundle = train("toy_envs:make_pushers", tmp_path / "run", effort=0.05, progress=False)
    believed, pushed = [], []
    for weight in (0.1, 0.9):
        mate = STUNTeammate.load(bundle, ["wide", "switch"], seed=0)
        best = partners.from_function(lambda seen, w=weight: np.clip(w * seen[:1], -1, 1), latent=[weight, 1 - weight])
        env = record(with_partners(mate.wrap(make_pushers()), {"slider": best}), path := tmp_path / f"{weight}.csv")
        pushes = []
        for episode in range(20):
            env.reset(seed=episode)
            while env.running:
                env.step({})
                pushes.append(env.last_turn.actions["wide"][0] * env.unwrapped.last_cue)
        believed.append(mate.belief.mean[0])
        pushed.append(np.mean(pushes[100:]))
        np.testing.assert_allclose(infer(path, bundle).team.belief.mean, mate.belief.mean, atol=1e-4)
    np.testing.assert_allclose([believed, pushed], [[0.1, 0.9]] * 2, atol=0.27)
    with pytest.raises(ValueError, match="unknown seat 'agent_0'"):
        mate.wrap(spread())
