from functools import partial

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


def test_the_interquartile_mean_is_scipys_trimmed_mean():
    values = np.random.default_rng(0).exponential(size=(23, 3))
    np.testing.assert_allclose(statistics.interquartile_mean(values), stats.trim_mean(values, 0.25))


@pytest.mark.parametrize("over", ["partners", "games"])
def test_the_stratified_interval_is_scipys(over):
    # SciPy resamples each of several samples apart. The strata differ so much that ignoring them would show.
    samples = np.random.default_rng(0).exponential(size=(3, 80)) + np.array([[0], [1], [9]])
    table, strata = (samples.reshape(-1, 1, 1), np.repeat(list("abc"), 80))
    if over == "games":
        table, strata = samples[..., None], list("abc")
    for ours, theirs in (
        (np.mean, np.mean),
        (statistics.interquartile_mean, partial(stats.trim_mean, proportiontocut=0.25)),
    ):
        expected = stats.bootstrap(
            samples,
            lambda *parts, axis, f=theirs: f(np.concatenate(parts, axis), axis=axis),
            method="percentile",
            rng=0,
        )
        found = statistics.bootstrap(lambda drawn, f=ours: f(drawn.ravel()), table, strata=strata)
        assert found == pytest.approx((theirs(samples.ravel()), *expected.confidence_interval), abs=0.015)


@pytest.mark.parametrize(
    ("strata", "runs", "partner_spread", "run_spread"),
    [(np.arange(40) // 8, 1, 1, 0), ([0] * 8, 1, 1, 0), (np.arange(8), 1, 0, 0), (np.arange(40) // 8, 3, 1, 0.1)],
    ids=["families", "few partners", "fixed partners", "three runs"],
)
def test_intervals_cover_as_often_as_they_claim(strata, runs, partner_spread, run_spread):
    rng, count, worlds = np.random.default_rng(0), len(strata), 600
    offsets = 3.0 * np.array(strata)[:, None, None, None]
    table = offsets + rng.standard_normal((count, 4, runs, worlds))
    table += partner_spread * rng.standard_normal((count, 1, 1, worlds)) + run_spread * rng.standard_normal(
        (runs, worlds)
    )
    _, low, high = statistics.bootstrap(lambda drawn: drawn.mean((0, 1, 2)), table.astype(np.float32), strata=strata)
    assert 0.925 <= np.mean((low <= offsets.mean()) & (offsets.mean() <= high)) <= 0.98


def test_runs_that_disagree_widen_the_interval():
    table = np.broadcast_to([0.0, 1.0], (8, 4, 2))
    assert statistics.bootstrap(np.mean, table, strata=[0] * 8) == (0.5, 0, 1)


def test_normalised_scores_are_those_of_the_papers_first_table():
    stun = [1.10, 2.38, 3.73, 2.43, 2.25, 2.12, 2.22, 2.08]
    aggressive = [0.99, 2.19, 3.88, 2.08, 2.19, 1.95, 2.05, 1.87]
    coma = [0.84, 1.83, 2.68, 1.80, 2.06, 2.18, 1.79, 1.55]
    scores = statistics.normalised_scores(np.column_stack([stun, aggressive, coma])).mean(0)
    assert scores[:2].round(1).tolist() == [99.2, 92.1]
    assert statistics.normalised_scores(np.array([[-2.0, -6.0], [-10.0, -10.0]]), -10).tolist() == [
        [100, 50],
        [100, 100],
    ]


def test_intervals_of_normalised_scores_cover_where_teammates_nearly_tie():
    def score(cells):
        return statistics.normalised_scores(cells)[:, 0].mean(0)

    truth = np.tile(np.linspace(1, 0.96, 5)[[1, 0, 2, 3, 4], None], (4, 1, 1))
    table = truth[:, None, None] + 0.1 * np.random.default_rng(0).standard_normal((4, 32, 1, 5, 300), np.float32)
    plain = np.stack(statistics.bootstrap(lambda drawn: score(drawn.mean((1, 2))), table, strata=range(4)), -1)
    covered = [
        np.mean((each[:, 1] <= score(truth)) & (score(truth) <= each[:, 2]))
        for each in (plain, statistics.mirrored_upwards(plain))
    ]
    assert covered[0] < 0.925 <= covered[1] <= 0.99
