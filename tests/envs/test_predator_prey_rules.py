import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stun_envs import predator_prey_v0
from stun_envs.predator_prey.config import COMPONENTS

STAY, LEFT, RIGHT, DOWN, UP = range(5)


def play(prey, predators, actions=None, **options):
    """One step from a scene; returns the observations, the components by name, and the positions."""
    options = {"n_prey": len(prey), "n_predators": len(predators), "components": COMPONENTS, **options}
    env = predator_prey_v0.parallel_env(**options)
    env.reset(options={"scene": {"prey": prey, "predators": predators}})
    observations, *_, infos = env.step(dict(zip(env.agents, actions or [STAY] * len(prey), strict=True)))
    components = dict(zip(env.component_names, infos["prey_0"]["reward_components"].tolist(), strict=True))
    return observations, components, (env.state().reshape(-1, 2) + 1) * 150


def test_greedy_by_hand():
    # Distances 50 (prey 0-1), 100 (0-2) and 80.62 (1-2); prey 3 is beyond the radius of 200 from all.
    _, components, _ = play([[0, 0], [30, 40], [100, 0], [300, 300]], [])
    assert components["greedy"] == pytest.approx(-2 * (1.5 + 1 + 2 * (1 - math.sqrt(6500) / 200)) / 4)
    assert components["adult_greedy"] == pytest.approx(-2 * (1 + 1) / 4)  # Prey 0 and 2, each way.
    assert components["safety"] == components["cost"] == 0


def test_safety_by_hand():
    # The wolf ends 20 from the adult, for 1.5; the lynx ends 60 from the young one, for 0.5.
    _, components, _ = play([[0, 0], [300, 300]], [[25, 0], [300, 235]])
    expected = {"safety": -1.0, "young_safety": -0.5, "wolf_safety": -1.5}
    assert components == pytest.approx(dict.fromkeys(COMPONENTS, 0) | expected)


def test_cost_by_hand_and_a_push_against_the_wall_costs_too():
    _, components, positions = play([[0, 0], [300, 295], [9, 99], [99, 9]], [], [LEFT, UP, STAY, DOWN], move_cost=0.4)
    assert components["cost"] == pytest.approx(-0.3)
    np.testing.assert_allclose(positions, [[0, 0], [300, 300], [9, 99], [99, 0]], atol=1e-4)


def test_the_papers_flat_penalties_by_hand():
    _, components, _ = play([[0, 0], [189, 0]], [[0, 84]], [STAY, RIGHT], penalty="flat")
    assert [components[name] for name in COMPONENTS[:3]] == [-1, -0.5, -0.5]


def test_predators_take_different_prey_until_all_are_taken():
    *_, positions = play([[0, 100], [300, 100]], [[50, 100], [60, 100], [70, 100], [80, 100], [2, 101]])
    np.testing.assert_allclose(positions[2:], [[45, 100], [65, 100], [65, 100], [85, 100], [0, 101]], atol=1e-4)


def test_observation_by_hand():
    observations, *_ = play([[0, 150], [0, 250], [30, 110], [290, 150]], [[155, 150]], components=COMPONENTS[:3])
    herd, pack = [0.75, 0.45, -0.6, 0.5, 0, 0.5, 0, 0, 0], [0.25, 0.25, 0, 0, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(observations["prey_0"], [-1, 0, *herd, *pack], atol=1e-6)


def test_what_is_out_of_view_leaves_no_trace():
    scenes = ([[100, 100], [290, 290]], [[0, 0]]), ([[100, 100], [0, 20]], [[280, 100]])
    first, second = (play(*scene, view_radius=50)[0]["prey_0"] for scene in scenes)
    assert first.tobytes() == second.tobytes()


def reference_step(config, prey, predators, actions):
    """The rules in plain Python, written from the docs."""
    moves = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
    prey = [np.clip(p + config.prey_speed * np.array(moves[a]), 0, 300) for p, a in zip(prey, actions, strict=True)]
    free, hunters = [], []
    for predator in predators:
        free = free or list(range(len(prey)))
        target = min(free, key=lambda index: math.dist(predator, prey[index]))
        free.remove(target)
        gap = prey[target] - predator
        axis = int(abs(gap[1]) > abs(gap[0]))
        hunters.append(predator + np.eye(2)[axis] * np.clip(gap[axis], -config.predator_speed, config.predator_speed))

    def penalty(a, b, radius):
        distance = math.dist(a, b)
        return float(distance < radius) if config.penalty == "flat" else 2 * max(0, 1 - distance / radius)

    totals, observations = dict.fromkeys(COMPONENTS, 0.0), []
    for i, me in enumerate(prey):
        others = [(j, other) for j, other in enumerate(prey) if j != i]
        for j, other in others:
            totals["greedy"] += penalty(me, other, config.resource_radius)
            totals["adult_greedy"] += 2 * penalty(me, other, config.resource_radius) * (i % 2 == j % 2 == 0)
        for j, hunter in enumerate(hunters):
            danger = penalty(me, hunter, config.predation_radius)
            totals["safety"] += danger
            totals["young_safety"] += 2 * danger * (i % 2 == 1)
            totals["wolf_safety"] += 2 * danger * (j % 2 == 0)
        totals["cost"] += config.move_cost * (actions[i] != STAY)
        row = list(me / 150 - 1)
        for group in (others, list(enumerate(hunters))):
            nearest = sorted(group, key=lambda entry: math.dist(me, entry[1]))[:3]
            for j, other in nearest:
                distance = math.dist(me, other)
                closeness = max(0, 1 - distance / config.view_radius)
                row += [closeness, *(closeness * (other - me) / (distance or 1)), closeness * (-1) ** j]
            row += [0] * 4 * (3 - len(nearest))
        observations.append([*row, (-1) ** i])
    return observations, [-totals[name] / len(prey) for name in config.components]


@given(
    st.integers(1, 9),
    st.integers(0, 9),
    st.sampled_from(["graded", "flat"]),
    st.permutations(COMPONENTS),
    st.integers(0, 999),
)
def test_the_simulator_matches_plain_loops(n_prey, n_predators, penalty, components, seed):
    rng = np.random.default_rng(seed)
    lengths = dict(zip(("view_radius", "resource_radius", "predation_radius"), rng.uniform(30, 300, 3), strict=True))
    speeds = dict(zip(("prey_speed", "predator_speed", "move_cost"), rng.uniform(0, 20, 3), strict=True))
    batch = predator_prey_v0.batch_env(
        1,
        n_prey=n_prey,
        n_predators=n_predators,
        penalty=penalty,
        components=components[:4],
        **lengths,
        **speeds,
    )
    prey, predators = rng.uniform(0, 300, (n_prey, 2)), rng.uniform(0, 300, (n_predators, 2))
    batch.reset(options={"scene": {"prey": prey.tolist(), "predators": predators.tolist()}})
    actions = rng.integers(5, size=n_prey)
    step = batch.step(actions[None])
    observations, expected = reference_step(batch.config, prey, predators, actions)
    np.testing.assert_allclose(step.observations[0], observations, atol=1e-4)
    np.testing.assert_allclose(step.components[0], expected, atol=1e-4)


@given(st.integers(1, 12), st.integers(0, 12), st.sampled_from([3, 6]), st.sampled_from([0.7, 300, 1234.5]))
def test_observations_and_states_stay_inside_spaces_of_one_size(n_prey, n_predators, k, field_size):
    batch = predator_prey_v0.batch_env(
        8,
        n_prey=n_prey,
        n_predators=n_predators,
        components=COMPONENTS[:k],
        field_size=field_size,
        max_cycles=40,
    )
    batch.reset(seed=0)
    space = batch.observation_spaces["prey_0"]
    assert space.shape == {3: (20,), 6: (27,)}[k]
    for actions in np.random.default_rng(0).integers(5, size=(60, 8, n_prey)):
        observations = batch.step(actions).observations
        assert observations.dtype == space.dtype
        assert ((space.low <= observations) & (observations <= space.high)).all()
        assert batch.layout.state_space.contains(batch.states()[0])


def test_a_credit_is_what_the_team_would_be_spared_without_that_prey():
    crowded = [[0, 0], [30, 40], [100, 0]]
    batch = predator_prey_v0.batch_env(1, n_prey=3, n_predators=0)
    batch.reset(options={"scene": {"prey": crowded, "predators": []}})
    step = batch.step([[STAY, STAY, DOWN]])
    # Without prey 2, the one pair at 50 is left, 1.5 each way, and nobody moves.
    np.testing.assert_allclose(step.components[0] - step.credits[0, 2], [-1, 0, 0], atol=1e-6)


@pytest.mark.parametrize("k", [3, 6])
def test_each_symmetry_maps_play_to_play(k):
    rng = np.random.default_rng(1)
    points, actions = rng.uniform(0, 300, (6, 2)), [LEFT, UP, STAY, RIGHT]
    original, components, _ = play(points[:4], points[4:], actions, components=COMPONENTS[:k])
    symmetries = predator_prey_v0.batch_env(1, components=COMPONENTS[:k]).layout.symmetries
    assert len({symmetry.observations.tobytes() for symmetry in symmetries}) == 8
    for matrix, mapping in symmetries:
        turned = (points - 150) @ matrix[:2, :2] + 150
        mirrored, same, _ = play(turned[:4], turned[4:], mapping[actions].tolist(), components=COMPONENTS[:k])
        np.testing.assert_allclose(list(mirrored.values()), list(original.values()) @ matrix, atol=1e-5)
        assert same == pytest.approx(components, abs=1e-5)
