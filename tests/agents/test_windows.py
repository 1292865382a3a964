import numpy as np
import pytest

from stun_agents.inference.windows import MEMORY_PAIRS, AdaptiveWindow, Queue


def shifted(before, after):
    """Log-odds that pass 0 when the two means are 0.5 apart."""
    return np.abs(before[:, 0] / before[:, 1].clip(1) - after[:, 0] / after[:, 1].clip(1)) - 0.5


def feed(window, values, steps):
    """One pair per env and partner, whose only feature is `values`."""
    window.widen(np.shape(values)[1])
    for _ in range(steps):
        window.add(np.stack([values, np.ones_like(values)], 2).astype(np.float32))


def test_the_queue_holds_the_last_300_pairs_of_each_track():
    rng, queue = np.random.default_rng(0), Queue(2, 1)
    queue.widen(3)
    kept = [[[] for _ in range(4)] for _ in range(2)]
    for _ in range(500):
        present = rng.random((2, 3)) < (0.9, 0.5, 0.1)
        pairs = (np.stack([rng.random((2, 3)), np.ones((2, 3))], 2) * present[..., None]).astype(np.float32)
        queue.add(pairs)
        for env, partner in np.argwhere(present):
            for track in (0, 1 + partner):
                kept[env][track].append(pairs[env, partner])
    expected = [[np.sum(track[-300:], 0) for track in env] for env in kept]
    np.testing.assert_allclose(queue.sums, expected, rtol=1e-5)


def test_a_change_drops_the_old_evidence_of_that_partner_in_that_env_alone():
    window = AdaptiveWindow(2, 1, shifted, threshold=0.4)
    feed(window, [[0, 0], [0, 0]], 100)
    feed(window, [[0, 1], [0, 0]], 30)
    assert window.changes.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert window.sums[0].tolist() == [[30, 260], [0, 130], [30, 30]]


def test_doubt_short_of_a_change_fades_the_old_evidence():
    window = AdaptiveWindow(1, 1, shifted, threshold=0.5 + np.log(4))
    feed(window, [[0]], 100)
    feed(window, [[1]], 10)
    assert not window.changes.any()
    np.testing.assert_allclose(window.sums[0, 1], [10, 10 + 75], rtol=1e-5)


def test_old_evidence_fades_so_that_a_slow_drift_is_followed():
    window = AdaptiveWindow(1, 1, shifted, threshold=np.inf)
    feed(window, [[0, 0]], 3000)
    feed(window, [[1, 1]], 4000)
    total, count = window.sums[0, 0]
    assert count == pytest.approx(MEMORY_PAIRS, abs=10)
    assert total / count == pytest.approx(1, abs=0.03)


def test_too_many_envs_are_refused_before_memory_is_taken():
    with pytest.raises(ValueError, match="limit is 2 GiB; use fewer envs"):
        Queue(100_000, 1024)
