import math

import numpy as np
import pytest
from scipy import stats

from stun_envs import predator_prey_v0
from stun_envs.mixing import MIXINGS, make_mixing
from stun_envs.predator_prey.config import COMPONENTS


def plain_reward(mixing, latent, components):
    if mixing.name == "linear":
        return sum(b * r for b, r in zip(latent, components, strict=True))
    if mixing.name == "softmax":
        return sum(math.exp(b) * r for b, r in zip(latent, components, strict=True)) / sum(map(math.exp, latent))
    z = [(r - c) / s for r, c, s in zip(components, mixing.centres, mixing.scales, strict=True)]
    return sum(math.tanh(2 * np.dot(row, z)) for row in np.reshape(latent, (2, -1))) / 2


def mixing_of(name, k=3):
    return predator_prey_v0.batch_env(1, mixing=name, components=COMPONENTS[:k]).mixing


@pytest.mark.parametrize(
    ("name", "latent", "reward"),
    [
        ("linear", [0.25, 0.75], -2.5),
        ("softmax", [0, math.log(3)], -2.5),
        ("single_layer", [0, 1, 0.75, 0.25], (math.tanh(-1) + math.tanh(1.25)) / 2),
    ],
)
def test_worked_numbers(name, latent, reward):
    mixing = make_mixing(name, ("a", "b"), (-2, -2), (1, 2))  # z = (1, -0.5)
    assert mixing(mixing.check(latent), np.float32([-1, -3])) == pytest.approx(reward, abs=1e-6)


@pytest.mark.parametrize("k", range(2, 7))
@pytest.mark.parametrize("name", MIXINGS)
def test_the_reward_is_the_mixing_of_the_reported_components(name, k):
    env = predator_prey_v0.parallel_env(mixing=name, components=COMPONENTS[:k], max_cycles=10)
    for seed in range(3):
        env.reset(seed=seed)
        for actions in np.random.default_rng(seed).integers(5, size=(10, 4)):
            _, rewards, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
            for agent, info in infos.items():
                components = info["reward_components"]
                assert (components.dtype, components.shape, info["action_mask"].dtype) == (
                    np.float32,
                    (k,),
                    np.int8,
                )
                assert rewards[agent] == pytest.approx(plain_reward(env.mixing, env.latent, components), abs=1e-5)


def test_episodes_draw_from_the_priors():
    def draws(name):
        batch = predator_prey_v0.batch_env(4000, mixing=name)
        batch.reset(seed=0)
        return batch.mixing.check(batch.latents, 4000)

    assert stats.kstest(draws("linear")[:, 1], stats.beta(1, 2).cdf).pvalue > 0.01
    logits = draws("softmax")
    np.testing.assert_allclose(logits.mean(1), 0, atol=1e-6)
    assert stats.kstest(logits[:, 0] - logits[:, 2], stats.triang(0.5, -4, 8).cdf).pvalue > 0.01
    rows = draws("single_layer").reshape(-1, 2, 3)
    assert (rows[:, 0, 0] <= rows[:, 1, 0]).all()
    assert stats.kstest(rows[:, :, 1].ravel(), stats.beta(1, 2).cdf).pvalue > 0.01


def test_the_softmax_density_is_that_of_its_draws():
    mixing = mixing_of("softmax", 2)
    latents = mixing.sample(np.random.default_rng(0), 200_000)
    evened = np.histogram(latents[:, 0], 6, (-1.5, 1.5), weights=1 / mixing.density(latents))[0]
    np.testing.assert_allclose(evened, evened.mean(), rtol=0.03)


def test_single_layer_differs_from_its_mean_row():
    batch = predator_prey_v0.batch_env(2000, mixing="single_layer")
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(5, size=(10, 2000, 4)):
        step = batch.step(actions)
    mean_rows = np.tile(batch.latents.reshape(-1, 2, 3).mean(1), 2)
    difference = step.rewards[:, 0] - batch.mixing(mean_rows, step.components)
    assert np.sqrt(np.mean(difference**2)) > 0.15 * step.rewards.std()


def test_distances():
    a, b = np.array([[1.0, 0, 0]]), np.array([[0.5, 0.5, 0], [0, 0, 1]])
    np.testing.assert_allclose(mixing_of("linear").squared_distances(a, b), [[(1 - 0.5**0.5) ** 2, 1]])
    np.testing.assert_allclose(mixing_of("softmax").squared_distances(a, b), [[0.5, 2]])


@pytest.mark.parametrize("name", MIXINGS)
def test_torch_gives_the_same_rewards_and_any_logits_give_a_valid_latent(name):
    import torch

    mixing, rng = mixing_of(name), np.random.default_rng(0)
    logits, components = (
        5 * rng.standard_normal((50, mixing.size), np.float32),
        -rng.random((50, 3), np.float32),
    )
    latents = mixing.from_logits(torch.tensor(logits), torch)
    expected = mixing(mixing.canonical(mixing.check(latents.numpy(), 50)), components)
    np.testing.assert_allclose(mixing(latents, torch.tensor(components), torch), expected, atol=1e-5)
