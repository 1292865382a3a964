import numpy as np
import pytest
from scipy import stats

from stun_agents.evaluation import statistics


def test_with_one_seed_each_the_interval_is_scipys():
    values = np.random.default_rng(0).exponential(size=60)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert statistics.mean(values[:, None]) == pytest.approx((values.mean(), *expected), abs=0.02)


def test_many_seeds_do_not_hide_that_the_partners_are_few():
    table = np.array([0.0, 1.0, 2.0, 3.0])[:, None].repeat(500, 1)
    estimate = statistics.mean(table)
    assert estimate.high - estimate.low > 1.5


def test_gap_closed_pools_returns_and_is_undefined_without_a_gap():
    fixed = np.zeros((2, 1))
    assert statistics.gap_closed(np.array([[1.0], [0.0]]), np.array([[1.0], [3.0]]), fixed).value == 0.25
    assert statistics.gap_closed(fixed, np.array([[1.0], [-1.0]]), fixed) is None


@pytest.mark.parametrize(("curve", "steps"), [([0.3, 0.1, 0.2, 0.1, 0.1], 4), ([0.1, 0.1], 1), ([0.1, 0.3], np.inf)])
def test_recovery_counts_until_the_mean_error_stays_low(curve, steps):
    assert statistics.recovery(np.array([curve]) + np.array([[0.05], [-0.05]])) == steps
