import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from stun_agents.inference.bandwidths import Demonstrations, choose_bandwidths
from stun_agents.inference.kd_bil import KDBIL, Bandwidths, posterior
from stun_agents.inference.kernels import gaussian, matern
from stun_envs.distances import squared_euclidean

POINTS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
LATENTS = np.array([(1, 0), (1, 0), (0, 1), (0.5, 0.5)])
CANDIDATES = np.array([(1, 0), (0.5, 0.5), (0, 1)])


@pytest.mark.parametrize(
    ("bandwidths", "expected"),
    [
        ((0.1, 0.4), [-3.7679977926, -4.9748245006, -8.1934590303]),
        ((0.03, 0.03), [-6.5795599981, -21.1618717989, -51.1604234240]),
    ],
)
def test_worked_vector(bandwidths, expected):
    model = KDBIL(POINTS, LATENTS, CANDIDATES, Bandwidths(*bandwidths))
    logs = model.log_likelihoods([(0, 0), (0.9, 0.1), (1, 0.5)])
    np.testing.assert_allclose(logs.sum(0), expected, rtol=0, atol=1e-9)


def test_a_point_far_from_every_demonstration_does_not_underflow():
    model = KDBIL(POINTS, LATENTS, CANDIDATES, Bandwidths(0.03, 0.03))
    assert model.log_likelihoods([(8, 1)])[0, 0] == pytest.approx(-825.6930270175, abs=1e-9)


@given(
    st.integers(0, 99),
    st.sampled_from([1e-5, 1e-3, 0.1]),
    st.sampled_from([1e-5, 0.3]),
    st.sampled_from([gaussian, matern]),
)
def test_it_matches_the_equation_term_by_term_at_any_bandwidth(seed, h, h_latent, kernel):
    points, latents, candidates, observed = np.random.default_rng(seed).random((4, 7, 3))
    points[5] = points[2]
    found = KDBIL(points, latents, candidates, Bandwidths(h, h_latent), kernel).log_likelihoods(observed)
    for i, y in enumerate(observed):
        for g, candidate in enumerate(candidates):
            near = kernel(np.array([math.dist(y, x) ** 2 / h for x in points]))
            alike = kernel(np.array([math.dist(candidate, latent) ** 2 / h_latent for latent in latents]))
            assert found[i, g] == pytest.approx(special.logsumexp(near + alike) - special.logsumexp(alike), abs=1e-7)


def test_matern_matches_its_bessel_form():
    distances, h, nu = np.linspace(0.1, 3, 9), 0.7, 2.5
    r = math.sqrt(2 * nu) * distances / math.sqrt(h)
    np.testing.assert_allclose(
        np.exp(matern(distances**2 / h)), 2 ** (1 - nu) / math.gamma(nu) * r**nu * special.kv(nu, r)
    )


def test_the_posterior_is_prior_times_likelihood_even_where_the_prior_is_zero():
    np.testing.assert_allclose(posterior(np.log([1, 2, 3]) - 9000, np.array([0.5, 0.25, 0.25])), [2 / 7, 2 / 7, 3 / 7])
    np.testing.assert_allclose(posterior(np.array([0.0, -9000]), np.array([0, 1.0])), [0, 1])


@pytest.mark.parametrize("kernel", [gaussian, matern])
def test_the_fast_expectation_equals_that_of_the_full_posterior(kernel):
    rng = np.random.default_rng(0)
    points, latents, candidates, observed = rng.random((4, 100, 3), np.float32)
    model, prior = KDBIL(points, latents, candidates, Bandwidths(0.02, 0.01), kernel), rng.random(100)
    full = posterior(model.log_likelihoods(observed), prior) @ candidates
    np.testing.assert_allclose(model.expectation(prior, candidates)(observed), full, atol=1e-4)


@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_chosen_bandwidths_recover_a_known_posterior(noise):
    # Each group has one latent and one bias, so bandwidths that were not chosen on other groups would be tiny.
    rng = np.random.default_rng(0)
    groups = np.arange(400).repeat(3)
    latents = rng.normal(size=(400, 1))
    points = (latents + noise * rng.normal(size=(400, 1)))[groups]
    candidates = rng.normal(size=(1000, 1))
    shown = Demonstrations(points, latents[groups], groups)
    bandwidths = choose_bandwidths(shown, candidates, gaussian, squared_euclidean)
    weights = posterior(KDBIL(points, shown.latents, candidates, bandwidths).log_likelihoods([[0.3]]), np.ones(1000))[0]
    mean = weights @ candidates[:, 0]
    deviation = math.sqrt(weights @ (candidates[:, 0] - mean) ** 2)
    assert mean == pytest.approx(0.3 / (1 + noise**2), abs=noise / 2)
    assert 0.8 < deviation / (noise / math.sqrt(1 + noise**2)) < 1.8
