"""The posterior over the latent, at one moment."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.debiasing import debias
from stun_agents.inference.estimators import Estimator
from stun_envs.checks import check_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Belief:
    """What a partner, or the team, seems to want. It never changes: later evidence makes a new one.

    The belief of a batched teammate has a leading axis of envs on every value.
    """

    def __init__(
        self,
        estimator: Estimator,
        summaries: NDArray,
        shares: NDArray,
        changes: NDArray,
        single: bool = False,
        history: Sequence[tuple[int, Belief]] = (),
    ) -> None:
        self._estimator, self._summaries, self._shares = estimator, summaries, shares
        self._changes, self._single = changes, single
        self.history = history
        """(step, belief) since the teammate last forgot, thinned evenly to at most 256"""

    @classmethod
    def join(cls, beliefs: Sequence[Belief]) -> Belief:
        """One belief for a batch, from those of its envs, which may be of different moments."""
        arrays = (
            np.concatenate([getattr(each, name) for each in beliefs]) for name in ("_summaries", "_shares", "_changes")
        )
        summaries, shares, changes = arrays
        return cls(beliefs[0]._estimator, summaries, shares, changes)

    @property
    def names(self) -> tuple[str, ...]:
        """A label for each coordinate of the latent."""
        return self._estimator.mixing.latent_names

    @property
    def mean(self) -> NDArray:
        """The posterior mean."""
        return self._out(self._moments[:, : len(self.names)].astype(np.float32))

    @property
    def map(self) -> NDArray:
        """The candidate of highest density; on a plateau, the one nearest to the mean."""
        candidates, mixing = self.candidates, self._estimator.mixing
        density = self._weights * mixing.density(candidates)
        on_top = density >= density.max(1, keepdims=True) * (1 - 1e-9)
        off_centre = mixing.squared_distances(self._moments[:, : mixing.size], candidates)
        return self._out(candidates[np.where(on_top, off_centre, np.inf).argmin(1)])

    @property
    def unbiased(self) -> NDArray:
        """The latent whose reward has the least bias: the mean, or g of Eq. 5 for a non-linear mixing."""
        debiaser, mixing = self._estimator.model.debiaser, self._estimator.mixing
        if debiaser is None:
            return self.mean
        return self._out(mixing.canonical(debias(debiaser, mixing, self._moments.astype(np.float32))))

    def interval(self, level: float = 0.9) -> tuple[NDArray, NDArray]:
        """(low, high): for each coordinate, the central interval that holds `level` of the belief."""
        check_number("level", level, 0, 1)
        bounds = np.empty((2, len(self._weights), len(self.names)), np.float32)
        for coordinate, order in enumerate(self._estimator.orders):
            below = self._weights[:, order].cumsum(1)
            for side, mass in enumerate(((1 - level) / 2, (1 + level) / 2)):
                places = (below[:, :-1] < mass).sum(1)
                bounds[side, :, coordinate] = self.candidates[order[places], coordinate]
        return self._out(bounds[0]), self._out(bounds[1])

    @property
    def surprise(self) -> Any:
        """From 0 to 1: how unlike every surrogate the play is. Of partners who disagree, the largest."""
        each = self._summaries[..., -2]
        return self._out(np.where(self._shares[:, 0] > 0, each[:, 0], each[:, 1:].max(1, initial=0)))

    @property
    def pairs(self) -> Any:
        """How many pairs the belief rests on."""
        return self._out(((self._shares > 0) * self._summaries[..., -1]).sum(1).round().astype(int))

    @property
    def changes(self) -> Any:
        """How many changes of partner were detected since the teammate last forgot."""
        return self._out(self._changes.copy())

    @property
    def candidates(self) -> NDArray:
        """[G, size]: the latents on which the posterior is held."""
        view = self._estimator.candidates.view()
        view.flags.writeable = False
        return view

    @property
    def weights(self) -> NDArray:
        """[G]: the posterior probability of each candidate."""
        return self._out(self._weights.copy())

    def plot(self, truth: Any = None) -> "Figure":  # noqa: UP037 (unquoted, inspect.signature raises NameError)
        """Draw the posterior, on the simplex or as marginals, and its history. `truth` marks a known latent."""
        from stun_agents.inference.plotting import plot_belief  # matplotlib takes half a second to load.

        if not self._single:
            raise ValueError("this belief covers a batch; plot one env's, as in belief[0].plot()")
        return plot_belief(self, None if truth is None else self._estimator.mixing.check(truth))

    def __getitem__(self, env: int) -> Belief:
        """The belief in one env of a batch."""
        if self._single:
            raise TypeError("this is one env's belief; read its .mean, .map or .interval()")
        return Belief(self._estimator, self._summaries[[env]], self._shares[[env]], self._changes[[env]], True)

    def __repr__(self) -> str:
        if not self._single:
            return f"Belief({len(self._shares)} envs)"
        means = ", ".join(f"{name}={value:.2f}" for name, value in zip(self.names, self.mean, strict=True))
        return f"Belief({means}, surprise={self.surprise:.2f}, pairs={self.pairs})"

    @cached_property
    def _moments(self) -> NDArray:
        return self._blend(self._estimator.moments)

    @cached_property
    def _weights(self) -> NDArray:
        return self._blend(self._estimator.posterior)

    def _blend(self, of_summaries: Any) -> NDArray:
        envs, tracks = self._shares.nonzero()
        values = of_summaries(self._summaries[envs, tracks])
        if len(envs) == len(self._shares):
            return values
        firsts = np.searchsorted(envs, np.arange(len(self._shares)))
        return np.add.reduceat(values * self._shares[envs, tracks, None], firsts)

    def _out(self, values: NDArray) -> Any:
        if not self._single:
            return values
        return values.item() if values.ndim == 1 else values[0]
