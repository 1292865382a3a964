"""Lemmas 3.3 and 3.4 and Theorem 3.2 of the paper, on cases small enough to work out exactly."""

import numpy as np
import pytest

from stun_agents.inference.debiasing import debias, moment_terms
from stun_agents.inference.kd_bil import KDBIL, Bandwidths, posterior
from stun_agents.training.debiaser import train_debiaser
from stun_envs.mixing import make_mixing

LINEAR, SOFTMAX = (make_mixing(name, ("a", "b"), (0, 0), (1, 1)) for name in ("linear", "softmax"))
COMPONENTS = np.float32([(1, 0), (0, 1), (2, -1)])
PRIOR = np.array([0.5, 0.5])


def posteriors(latents):
    """Two latents; the first shows signal 0 with probability 3/4, the second with 1/4. Returns [signal, latent]."""
    signals = np.array([0, 0, 0, 1, 0, 1, 1, 1])[:, None]
    model = KDBIL(signals, latents.repeat(4, 0), latents, Bandwidths(1e-3, 1e-3))
    weights = posterior(model.log_likelihoods([[0], [1]]), PRIOR)
    np.testing.assert_allclose(weights, [[0.75, 0.25], [0.25, 0.75]])
    return weights


def test_lemma_3_3_for_a_linear_reward_the_mean_is_unbiased_and_the_map_is_not():
    latents = np.array([(1.0, 0.0), (0.2, 0.8)])
    weights = posteriors(latents)[0]
    expected = [0.8, 0.2, 1.4]  # 3/4 of (1, 0, 2) and 1/4 of (0.2, 0.8, -0.4)
    np.testing.assert_allclose(LINEAR(weights @ latents, COMPONENTS), expected)
    assert np.abs(LINEAR(latents[weights.argmax()], COMPONENTS) - expected).min() > 0.19


def test_lemma_3_4_for_softmax_the_mean_is_biased_and_g_is_not():
    latents = np.log([(0.95, 0.05), (0.3, 0.7)])
    latents -= latents.mean(1, keepdims=True)
    weights = posteriors(latents)
    expected = np.array([[0.7875, 0.2125], [0.4625, 0.5375]]) @ COMPONENTS.T  # E[softmax(B) | signal] . r
    moments = (weights @ moment_terms(latents)).astype(np.float32)
    signals, truths = np.array([0, 0, 0, 1, 0, 1, 1, 1]), latents.repeat(4, 0)
    g = train_debiaser(SOFTMAX, moments[signals], truths, COMPONENTS, 600, np.random.default_rng(0))
    np.testing.assert_allclose(SOFTMAX(debias(g, SOFTMAX, moments)[:, None], COMPONENTS), expected, atol=0.03)
    assert np.abs(SOFTMAX((weights @ latents)[:, None], COMPONENTS) - expected).max() > 0.2


@pytest.mark.parametrize(("estimates", "optimal"), [(((1, 0), (0.2, 0.8)), True), (((1, 0), (0.8, 0.2)), False)])
def test_theorem_3_2_q_learning_needs_an_unbiased_reward(estimates, optimal):
    # Two states; action a leads to state a. The estimate is either of two latents, whose mean is or is not B.
    components, gamma = np.array([[(1, 0), (0, 2)], [(0.5, 0), (0, 1)]]), 0.5
    # With B = (0.6, 0.4) the rewards are [[0.6, 0.8], [0.3, 0.4]], so V = (1.267, 0.933), by alternating.
    best = np.array([[0.6, 0.8], [0.3, 0.4]]) + gamma * np.array([19 / 15, 14 / 15])
    rng, q = np.random.default_rng(0), np.zeros((2, 2))
    draws = np.array(estimates)[rng.integers(2, size=(20_000, 2, 2))]
    for visit, rewards in enumerate(LINEAR(draws, components), 1):
        q += visit**-0.8 * (rewards + gamma * q.max(1) - q)  # Eq. 4
    assert np.allclose(q, best, atol=0.03) == optimal
    assert (q.argmax(1) == best.argmax(1)).all() == optimal
