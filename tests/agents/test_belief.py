"""The shipped bundle's inference, beside the tuning strangers."""

import numpy as np
import pytest
from scipy import stats

from stun_agents import STUNTeammate, partners
from stun_agents.evaluation.rollouts import Match
from stun_agents.inference.estimators import PAPER_BANDWIDTHS
from stun_agents.inference.kernels import gaussian
from stun_envs import predator_prey_v0

OURS = ["prey_2", "prey_3"]
POOL = partners.strangers(split="tuning")
TRUTHS = np.array([stranger.latent for stranger in POOL]).repeat(2, 0)


def teammate(**options):
    return STUNTeammate.pretrained("predator_prey", agents=OURS, seed=0, **options)


def match(**options):
    return Match(predator_prey_v0.batch_env(len(TRUTHS)), teammate(**options).batched(len(TRUTHS)), POOL, seed=0)


def width(belief):
    low, high = belief.interval(0.9)
    return (high - low).mean()


def test_before_any_evidence_the_belief_is_the_prior():
    mate = teammate()
    for belief in (mate.belief, mate.beliefs["prey_0"]):
        np.testing.assert_allclose(belief.mean, 1 / 3, atol=0.005)
        np.testing.assert_allclose(belief.map, 1 / 3, atol=0.03)
        np.testing.assert_allclose(np.transpose(belief.interval(0.9)), [stats.beta(1, 2).interval(0.9)] * 3, atol=0.015)
        assert belief.surprise == 0


def test_the_belief_narrows_and_keeps_holding_the_truth():
    game, widths = match(), []
    for steps in (1, 9, 40, 450):
        game.total_reward(steps)
        low, high = game.team.belief.interval(0.9)
        assert ((low <= TRUTHS) & (high >= TRUTHS)).mean() > 0.8
        widths.append(width(game.team.belief))
    assert widths == sorted(widths, reverse=True)
    assert 0.1 < widths[-1] < 0.65 * width(teammate().belief)
    np.testing.assert_allclose(game.team.belief.weights @ game.team.belief.candidates, game.team.goal, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "matern"}, {"kernel": lambda x: -np.sqrt(x)}, {"window": "queue"}],
    ids=["default", "matern", "own kernel", "queue"],
)
def test_every_variant_cuts_the_priors_error_by_two_fifths(options):
    game = match(**options)
    game.total_reward(150)
    assert np.abs(game.team.goal - TRUTHS).mean() < 0.6 * np.abs(1 / 3 - TRUTHS).mean()


def test_the_map_can_be_the_goal():
    game = match(estimate="map")
    game.total_reward(50)
    belief = game.team.belief
    np.testing.assert_array_equal(game.team.goal, belief.candidates[belief.weights.argmax(1)])


def test_the_papers_estimator_is_eq_3_on_the_last_300_pairs(play, leaning):
    mate = teammate(estimator="paper")
    record = play(mate, dict.fromkeys(["prey_0", "prey_1"], leaning["safety"]), 160)
    shown, candidates = mate.bundle.inference.pairs, mate.belief.candidates.astype(float)
    points, latents = shown.points.astype(float), shown.latents.astype(float)
    cosines = latents @ candidates.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (latents, candidates)))
    weights = np.exp(gaussian((1 - cosines) ** 2 / PAPER_BANDWIDTHS.latents))
    weights /= weights.sum(0)
    logs = 0
    for observations, actions, _ in record[-150:]:
        for agent in ("prey_0", "prey_1"):
            pair = np.concatenate([observations[agent], np.eye(5)[actions[agent]]])
            logs += np.log(np.exp(-((points - pair) ** 2).sum(1) / (2 * PAPER_BANDWIDTHS.points)) @ weights)
    expected = np.exp(logs - logs.max())
    np.testing.assert_allclose(mate.belief.weights, expected / expected.sum(), atol=1e-4)


def test_a_users_prior_starts_the_belief_and_bounds_it(play, leaning):
    mate = teammate(prior=lambda latents: stats.dirichlet([6, 2, 2]).pdf(latents.T / latents.sum(1)))
    np.testing.assert_allclose(mate.belief.mean, [0.6, 0.2, 0.2], atol=0.01)
    np.testing.assert_allclose(mate.belief.map, [5 / 7, 1 / 7, 1 / 7], atol=0.04)
    mate = teammate(prior=lambda latents: latents[:, 2] < 0.3)
    play(mate, dict.fromkeys(["prey_0", "prey_1"], leaning["cost"]), 100)
    assert mate.belief.interval(0.999)[1][2] < 0.3
    assert 0 < mate.belief.mean[2] < 0.3


def test_a_swap_in_mid_episode_is_noticed_long_before_a_queue_drains(leaning):
    errors = {}
    for window in ("adaptive", "queue"):
        game = Match(predator_prey_v0.batch_env(32), teammate(window=window).batched(32), [leaning["cost"]], seed=0)
        game.total_reward(330)
        game.seat([leaning["safety"]])
        game.total_reward(40)
        errors[window] = np.abs(game.team.belief.mean - leaning["safety"].latent).mean()
    assert errors["adaptive"] < 0.5 * errors["queue"]


def test_partners_who_disagree_get_a_belief_each_and_the_goal_is_their_average(play, leaning):
    mate = teammate()
    play(mate, {"prey_0": leaning["cost"], "prey_1": leaning["safety"]}, 300)
    means = np.array([mate.beliefs[agent].mean for agent in ("prey_0", "prey_1")])
    assert means.argmax(1).tolist() == [2, 1]
    np.testing.assert_allclose(mate.goal, means.mean(0), atol=0.05)
    assert width(mate.belief) > max(map(width, mate.beliefs.values()))


@pytest.mark.parametrize("kind", ["random", "left"])
def test_a_senseless_partner_surprises_leaves_the_belief_wide_and_gets_no_vote(leaning, kind):
    # The first 32 envs have two senseless partners; the others have one, and a stranger.
    rng, batch, team = np.random.default_rng(0), predator_prey_v0.batch_env(64), teammate().batched(64)
    stranger, step = leaning["cost"].seat(batch, "prey_1", seed=0), batch.reset(seed=0)
    for _ in range(200):
        actions = rng.integers(5, size=(64, 4)) if kind == "random" else np.ones((64, 4), int)
        actions[32:, 1] = stranger.act(step.observations[32:, 1])
        actions[:, team.seats] = team.act(step.observations)
        team.observe(step.observations, actions)
        step = batch.step(actions)
    low, high = team.belief.interval(0.9)
    assert (team.belief.surprise[:32] > 0.9).mean() > 0.9
    assert (high - low)[:32].mean() > 0.95 * width(teammate().belief)
    assert (np.abs(team.goal - team.beliefs["prey_1"].mean)[32:].max(1) < 0.05).mean() > 0.8


def test_the_history_stays_bounded_and_is_plotted(play, leaning):
    mate = teammate()
    play(mate, dict.fromkeys(["prey_0", "prey_1"], leaning["greedy"]), 600)
    steps = [step for step, _ in mate.belief.history]
    assert steps == list(range(0, 601, 4))
    posterior, history, *_ = mate.belief.plot(truth=leaning["greedy"].latent).axes
    assert {text.get_text() for text in posterior.texts} == {"greedy", "safety", "cost"}
    assert history.lines[0].get_ydata()[-1] == pytest.approx(mate.belief.mean[0])
