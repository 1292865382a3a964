from functools import partial

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance

from stun_envs import rover_tower_v0, transport_v0


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo frowns on seats that differ, and on open bounds.
@pytest.mark.parametrize(("module", "options"), [(rover_tower_v0, {"n_agents": 8}), (transport_v0, {"n_agents": 7})])
def test_pettingzoo_conformance(module, options):
    aec, parallel = partial(module.env, **options), partial(module.parallel_env, **options)
    conformance.api_test(aec(), num_cycles=60)
    conformance.parallel_api_test(parallel(), num_cycles=60)
    conformance.parallel_seed_test(parallel)
    conformance.state_test(aec(), parallel(), num_cycles=3)
    conformance.render_test(aec)
    name = module.__name__.removeprefix("stun_envs.").replace("_v0", "-v0")
    assert pettingzoo.make("parallel", f"stun/{name}", **options).possible_agents == parallel().possible_agents


def test_three_pushes_give_the_worked_numbers():
    env = rover_tower_v0.parallel_env()
    start = env.reset(seed=0)[0]["rover_0"][7]
    seen = [env.step(dict.fromkeys(env.agents, 1))[0]["rover_0"] for _ in range(3)]
    np.testing.assert_allclose([each[9] for each in seen], [0.225, 0.39375, 0.5203125], rtol=1e-6)
    np.testing.assert_allclose([each[7] - start for each in seen], [0.0225, 0.061875, 0.11390625], atol=1e-6)


@pytest.mark.parametrize(("n_agents", "sizes"), [(4, (11, 6)), (8, (13, 8))])
def test_play_follows_a_plain_reference(n_agents, sizes):
    env, pairs, rng = rover_tower_v0.parallel_env(n_agents=n_agents), n_agents // 2, np.random.default_rng(0)
    pushes, bonuses = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]), 0
    for seed in range(8):
        seen, _ = env.reset(seed=seed)
        assert (len(seen["rover_0"]), len(seen["tower_0"])) == sizes
        assert not seen["rover_0"][pairs : pairs + 5].any()
        for time in range(25):
            actions = {agent: int(rng.integers(5)) for agent in env.agents}
            after, rewards, terminations, truncations, _ = env.step(actions)
            for index in range(pairs):
                rover = f"rover_{index}"
                tower = f"tower_{seen[rover][:pairs].argmax()}"
                velocity = 0.75 * seen[rover][-2:] + 0.225 * pushes[actions[rover]]
                place, goal = seen[rover][-4:-2] + 0.1 * velocity, seen[tower][-2:]
                expected = [*seen[rover][:pairs], *np.eye(5)[actions[tower]], *place, *velocity]
                np.testing.assert_allclose(after[rover], expected, atol=1e-6)
                np.testing.assert_allclose(after[tower], [*np.eye(pairs)[index], *place, *goal], atol=1e-6)
                squared = np.square(place - goal).sum()
                assert rewards[rover] == rewards[tower] == pytest.approx(10 * (squared < 0.1725) - squared, abs=1e-5)
                bonuses += squared < 0.1725
            assert (terminations["rover_0"], truncations["rover_0"]) == (False, time == 24)
            seen = after
    assert bonuses > 10


@pytest.mark.parametrize(("scripted", "expected"), [(True, 121), (False, -7.4)])
def test_the_expert_and_random_play_score_as_published(scripted, expected):
    batch, rng = rover_tower_v0.batch_env(10_000), np.random.default_rng(0)
    step, total = batch.reset(seed=0), 0
    assert step.observations[:, 0, 0].mean() == pytest.approx(0.5, abs=0.02)  # The pairing is random.
    for _ in range(25):
        actions = np.column_stack(
            [batch.expert(agent)(step.observations[:, i]) for i, agent in enumerate(batch.agents)]
        )
        step = batch.step(actions if scripted else rng.integers(5, size=actions.shape))
        total += step.rewards.mean()
    assert total == pytest.approx(expected, abs=3)


def test_an_odd_team_is_refused():
    with pytest.raises(ValueError, match="must be even"):
        rover_tower_v0.parallel_env(n_agents=5)
