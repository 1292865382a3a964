"""What holds in every game, for drawn options and actions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stun_envs import make_batch, make_env
from stun_envs.smac.tables import shipped

FIGHTERS = [name for name, stats in shipped("units").items() if "healing" not in stats]
MIXINGS = st.sampled_from(["linear", "softmax", "single_layer"])
SIDES = st.dictionaries(st.sampled_from(FIGHTERS), st.integers(1, 4), min_size=1, max_size=3)
MAPS = st.sampled_from(["MMM2", "corridor", "6h_vs_8z"]) | st.fixed_dictionaries(
    {"allies": SIDES, "enemies": SIDES, "enemy_spawn": st.tuples(st.floats(9, 20), st.floats(12, 20))}
)
OPTIONS = {
    "predator_prey": {"n_prey": st.integers(1, 9), "n_predators": st.integers(0, 9), "mixing": MIXINGS},
    "smac": {"map_name": MAPS, "mixing": MIXINGS},
    "rover_tower": {"n_agents": st.sampled_from([2, 4, 10])},
    "transport": {"n_agents": st.integers(5, 20), "capacity": st.floats(0.2, 3)},
}
GAMES = st.one_of(*(st.tuples(st.just(name), st.fixed_dictionaries(options)) for name, options in OPTIONS.items()))
SEEDS = st.integers(0, 2**32)


def legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(-1)


@given(GAMES, SEEDS, st.integers(2, 5))
def test_a_single_env_is_the_first_of_a_batch_and_stays_in_its_spaces(game, seed, num_envs):
    (name, options), rng = game, np.random.default_rng(seed)
    batch, env = make_batch(name, num_envs, max_cycles=12, **options), make_env(name, max_cycles=12, **options)
    step, (observations, infos) = batch.reset(seed), env.reset(seed)
    for _ in range(20):
        assert step.action_masks.any(2).all()
        assert env.state_space.contains(env.state())
        for seat, agent in enumerate(env.possible_agents):
            assert env.observation_space(agent).contains(observations[agent])
            assert (observations[agent] == step.observations[0, seat, : len(observations[agent])]).all()
            assert (infos[agent]["action_mask"] == step.action_masks[0, seat]).all()
        actions = legal(step.action_masks, rng)
        step = batch.step(actions)
        observations, rewards, _, _, infos = env.step(dict(zip(env.agents, actions[0], strict=True)))
        np.testing.assert_allclose(list(rewards.values()), step.rewards[0], atol=1e-6)
        assert (not env.agents) == (step.terminated | step.truncated)[0]
        if not env.agents:
            observations, infos = env.reset()


@given(SIDES, SIDES, SEEDS)
def test_health_that_is_lost_is_health_that_was_dealt(allies, enemies, seed):
    lasting = {name: {"regeneration": 0, "shield": 0} for name in FIGHTERS}
    battlefield = {"allies": allies, "enemies": enemies, "units": lasting, "enemy_spawn": [14, 16]}
    batch, rng, seats = make_batch("smac", 1, map_name=battlefield), np.random.default_rng(seed), sum(allies.values())
    step, units, components = batch.reset(seed), batch._units[0], 0
    full = units["health"].copy()
    while not (step.terminated | step.truncated)[0]:
        before, step = units["health"].copy(), batch.advance(legal(step.action_masks, rng))
        lost, dealt, components = before - units["health"], units["dealt"], components + step.components[0]
        assert (lost >= 0).all() and (units["health"] >= 0).all()
        assert np.allclose([lost[:seats].sum(), lost[seats:].sum()], [dealt[seats:].sum(), dealt[:seats].sum()])
        assert (step.action_masks[0, :, 0] == (units["health"][:seats] == 0)).all()
    ours, theirs = (1 - units["health"][side].sum() / full[side].sum() for side in (slice(seats), slice(seats, None)))
    np.testing.assert_allclose(components, [-ours, theirs], atol=1e-5)
