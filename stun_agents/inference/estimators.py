"""The two estimators: Eq. 3 on raw pairs, and Eq. 3 on one embedded window."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.bandwidths import choose_bandwidths
from stun_agents.inference.config import InferenceConfig
from stun_agents.inference.debiasing import moment_terms
from stun_agents.inference.kd_bil import KDBIL, Bandwidths, posterior
from stun_agents.inference.model import InferenceModel
from stun_agents.inference.windows import AdaptiveWindow, Queue, Window
from stun_envs.compiling import kernel
from stun_envs.mixing import Mixing

PAPER_BANDWIDTHS = Bandwidths(0.03, 0.03)

_AGREEMENT = 1.5
"""Partners agree while their predicted means, give or take this many deviations, overlap."""

_SENSIBLE, _SENSELESS = 0.25, 0.9
"""Partners also disagree if one's surprise is below the first and another's above the second."""


class Estimator(ABC):
    """Turns pairs into features, a window's sums into a summary, and a summary into a posterior.

    A summary ends with the surprise and the count of pairs.
    """

    width: int
    """The number of features of a pair"""
    reads_raw_pairs = False
    """Whether it takes pairs as the env gives them, and not through the bundle's lens"""

    def __init__(self, model: InferenceModel, mixing: Mixing, config: InferenceConfig) -> None:
        self.model, self.mixing, self.config = model, mixing, config
        self.candidates = model.candidates
        self.prior = _prior_weights(self.candidates, mixing, config)
        self._terms = moment_terms(self.candidates.astype(np.float64))

    @cached_property
    def orders(self) -> NDArray:
        """[size, G]: the candidates in rising order of each coordinate."""
        return self.candidates.T.argsort(1)

    def window(self, num_envs: int) -> Window:
        """An empty window of the configured kind."""
        if self.config.window == "queue":
            return Queue(num_envs, self.width)
        return AdaptiveWindow(num_envs, self.width, self.model.encoder.change_odds, self.model.change_threshold)

    @abstractmethod
    def features(self, pairs: NDArray) -> NDArray:
        """Encoded pairs [B, D + A] to features [B, width]."""

    @abstractmethod
    def summarise(self, sums: NDArray) -> NDArray:
        """Sums [B, width + 1] to summaries [B, S], in a new array."""

    @abstractmethod
    def posterior(self, summaries: NDArray) -> NDArray:
        """Summaries [B, S] to weights [B, G] on the candidates."""

    def moments(self, summaries: NDArray) -> NDArray:
        """Summaries [B, S] to the posterior's mean and mean square, [B, 2 size]."""
        return self.posterior(summaries) @ self._terms

    def shares(self, summaries: NDArray) -> NDArray:
        """[E, tracks]: how much each track's posterior counts in the team's. Here, the pooled track alone."""
        shares = np.zeros(summaries.shape[:2], np.float32)
        shares[:, 0] = 1
        return shares


class PaperEstimator(Estimator):
    """Eq. 3 as printed: Euclidean distances between raw pairs, which count as independent."""

    reads_raw_pairs = True

    def __init__(self, model: InferenceModel, mixing: Mixing, config: InferenceConfig) -> None:
        super().__init__(model, mixing, config)
        self.width = len(self.candidates)
        shown, log_kernel = model.pairs, config.log_kernel
        self._density = KDBIL(
            shown.points, shown.latents, self.candidates, PAPER_BANDWIDTHS, log_kernel, mixing.squared_distances
        )

    def features(self, pairs: NDArray) -> NDArray:
        log_likelihoods = self._density.log_likelihoods(pairs)
        return (log_likelihoods - log_likelihoods.max(1, keepdims=True)).astype(np.float32)

    def summarise(self, sums: NDArray) -> NDArray:
        return np.insert(sums, -1, 0, axis=1)  # The paper has no measure of surprise.

    def posterior(self, summaries: NDArray) -> NDArray:
        return posterior(summaries[:, :-2], self.prior)


class LearnedEstimator(Estimator):
    """Eq. 3 with a whole window as its one point. Where no latent explains the window, the prior stands."""

    def __init__(self, model: InferenceModel, mixing: Mixing, config: InferenceConfig) -> None:
        super().__init__(model, mixing, config)
        self.width = model.encoder.pair.outputs
        shown, log_kernel, distance = model.windows, config.log_kernel, mixing.squared_distances
        if isinstance(config.kernel, str):
            bandwidths = model.bandwidths[config.kernel]
        else:
            bandwidths = choose_bandwidths(shown, self.candidates, log_kernel, distance)
        self._density = KDBIL(shown.points, shown.latents, self.candidates, bandwidths, log_kernel, distance)
        self._expect = self._density.expectation(self.prior, self._terms)
        self._prior_moments = self.prior @ self._terms

    def features(self, pairs: NDArray) -> NDArray:
        return self.model.encoder.features(pairs)

    def summarise(self, sums: NDArray) -> NDArray:
        points, surprise = self.model.encoder.embed(sums.astype(np.float32, copy=False))
        summaries = np.empty((len(sums), points.shape[1] + 2), np.float32)
        summaries[:, :-2], summaries[:, -2], summaries[:, -1] = (
            points,
            surprise * (sums[:, -1] > 0),
            sums[:, -1],
        )
        return summaries

    def posterior(self, summaries: NDArray) -> NDArray:
        explained = posterior(self._density.log_likelihoods(summaries[:, :-2]), self.prior)
        return self.prior + _trust(summaries)[:, None] * (explained - self.prior)

    def moments(self, summaries: NDArray) -> NDArray:
        explained = self._expect(summaries[:, :-2])
        return self._prior_moments + _trust(summaries)[:, None] * (explained - self._prior_moments)

    def shares(self, summaries: NDArray) -> NDArray:
        """Partners that agree are pooled. Otherwise each counts as far as some latent explains it."""
        shares = super().shares(summaries)
        _part_if_apart(summaries, _trust(summaries), shares)
        return shares


@kernel
def _part_if_apart(summaries: NDArray, trusts: NDArray, shares: NDArray) -> None:
    """Where partners disagree, move the pooled track's share to theirs. In NumPy this took a tenth of a step."""
    size, partners = (summaries.shape[2] - 2) // 2, range(1, summaries.shape[1])
    for env in range(len(summaries)):
        own, total, most_trust, most_surprise = summaries[env], 0.0, 0.0, 0.0
        for track in partners:
            trust = trusts[env, track]
            total, most_trust, most_surprise = total + trust, max(most_trust, trust), max(most_surprise, own[track, -2])
        apart = most_trust > 1 - _SENSIBLE and most_surprise > _SENSELESS
        for axis in range(size):
            low, high = -np.inf, np.inf
            for track in partners:
                # What is predicted of a senseless partner means nothing, so it cannot disagree in that way.
                if own[track, -1] > 0 and own[track, -2] < 0.5:
                    reach = _AGREEMENT * own[track, size + axis]
                    low, high = max(low, own[track, axis] - reach), min(high, own[track, axis] + reach)
            apart |= low > high
        if apart:
            shares[env, 0] = 0
            for track in partners:
                shares[env, track] = trusts[env, track] / total


def make_estimator(model: InferenceModel, mixing: Mixing, config: InferenceConfig) -> Estimator:
    """The estimator that `config` names."""
    return (PaperEstimator if config.estimator == "paper" else LearnedEstimator)(model, mixing, config)


def _trust(summaries: NDArray) -> NDArray:
    return (1 - summaries[..., -2]) * (summaries[..., -1] > 0)


def _prior_weights(candidates: NDArray, mixing: Mixing, config: InferenceConfig) -> NDArray:
    if config.prior is None:
        return np.full(len(candidates), 1 / len(candidates))
    density = np.asarray(config.prior(candidates.astype(np.float64)), np.float64)
    if density.shape != (len(candidates),) or not np.isfinite(density).all() or density.min() < 0:
        raise ValueError(
            f"the prior must map latents {candidates.shape} to {len(candidates)} finite densities "
            "of at least 0, not to their logarithms"
        )
    if not density.any():
        raise ValueError("the prior is 0 at every candidate latent; make it wider")
    weights = density / mixing.density(candidates)  # The candidates are draws from the mixing's prior.
    return weights / weights.sum()
