"""The learned distance d_s: a window of pairs becomes one point, and points are compared by Euclid.

A window is the sum of its pairs' features, with their count as the last number. Its point is the mean
and the deviation that a network predicts for the latent, so the distance between two windows is the
2-Wasserstein distance between those two Gaussians.

The functions that take `xp` serve training in torch as well as play in NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stun_agents.networks import Network

FULL_WINDOW = 600
"""The most pairs that the networks are trained on. More sharpen the features, but claim no more certainty."""

_LARGEST_FEATURE = 100
"""Far above any feature of real play. It keeps one wild observation from drowning a window."""


def encode_pairs(observations: NDArray, actions: NDArray, action_count: int) -> NDArray:
    """Pairs as float32 [B, D + A]: the observation, then the action, one-hot."""
    pairs = np.zeros((len(actions), observations.shape[1] + action_count), np.float32)
    pairs[:, :-action_count] = observations
    pairs[np.arange(len(actions)), observations.shape[1] + actions] = 1
    return pairs


def describe(windows: Any, xp: ModuleType = np) -> Any:
    """Windows [B, F + 1] as the logarithms of their mean features and of their length.

    Logarithms, because ratios of rare events (which way a resting partner moves, when it does) tell most.
    """
    counts = windows[:, -1:].clip(min=1)
    means = (windows[:, :-1] / counts).clip(min=0)  # A difference of sums may round to below 0.
    return xp.concatenate([xp.log(means + 0.003) / 2 + 0.5, xp.log(counts.clip(max=FULL_WINDOW)) / 2 - 1.5], 1)


def summarise(head: Callable[[Any], Any], described: Any, xp: ModuleType = np) -> tuple[Any, Any, Any]:
    """The predicted mean [B, k] and deviation [B, k], and the log-odds [B] that no latent explains it."""
    outputs = head(described)
    size = outputs.shape[1] // 2
    return outputs[:, :size], xp.exp(outputs[:, size:-1].clip(-4, 1)), outputs[:, -1]


def contrast(head: Callable[[Any], Any], before: Any, after: Any, xp: ModuleType = np) -> Any:
    """What the change detector is shown of two described windows."""
    mean_a, spread_a, _ = summarise(head, before, xp)
    mean_b, spread_b, _ = summarise(head, after, xp)
    shift = mean_b - mean_a
    evidence = xp.abs(shift) / xp.sqrt(spread_a**2 + spread_b**2)
    return xp.concatenate([before, after, mean_a, shift, evidence], 1)


@dataclass(frozen=True)
class Encoder:
    """The three networks that read play."""

    pair: Network
    head: Network
    detector: Network

    def features(self, pairs: NDArray) -> NDArray:
        """Encoded pairs [B, D + A] to features [B, F]."""
        features = self.pair(pairs)
        return features.clip(0, _LARGEST_FEATURE, out=features)

    def embed(self, windows: NDArray) -> tuple[NDArray, NDArray]:
        """Windows [B, F + 1] to points [B, 2k] and surprise [B]."""
        mean, spread, odds = summarise(self.head, describe(windows))
        # The odds are squared: training overweights senseless play, which leaves a trace of it in every window.
        return np.concatenate([mean, spread], 1), 0.5 + 0.5 * np.tanh(odds)

    def change_odds(self, before: NDArray, after: NDArray) -> NDArray:
        """Log-odds [B] that two successive windows come from partners who want different things."""
        return self.detector(contrast(self.head, describe(before), describe(after)))[:, 0]

    def to_tree(self) -> dict[str, Any]:
        """The form that `storage` saves."""
        return {name: network.to_tree() for name, network in vars(self).items()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """Restore what `to_tree` gave."""
        return cls(**{name: Network(**network) for name, network in tree.items()})
