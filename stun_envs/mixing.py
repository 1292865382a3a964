"""Mixings R_B(r): how a latent B turns components r into the team's reward."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_envs.checks import check_choice, check_names, check_number
from stun_envs.distances import squared_euclidean

_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Mixing(ABC):
    """A reward function with its prior and its distance d_r.

    `centres` and `scales` are the env's fixed constants that standardise each component.
    """

    name: ClassVar[str]
    components: tuple[str, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]

    @property
    def latent_names(self) -> tuple[str, ...]:
        """A label for each coordinate of the latent."""
        return self.components

    @property
    def size(self) -> int:
        """The length of a latent."""
        return len(self.latent_names)

    @abstractmethod
    def __call__(self, latents: Any, components: Any, xp: ModuleType = np) -> Any:
        """Rewards [...] of latents [..., size] and components [..., k]. With `xp=torch`, differentiable."""

    @abstractmethod
    def from_uniforms(self, uniforms: NDArray) -> NDArray:
        """Map uniform draws [n, size] to draws from the prior."""

    @abstractmethod
    def from_logits(self, logits: Any, xp: ModuleType = np) -> Any:
        """Map any real vectors [..., size] into the range, so that a network can output latents."""

    @abstractmethod
    def _check_range(self, latents: NDArray) -> None: ...

    def sample(self, rng: np.random.Generator, n: int) -> NDArray:
        """Draw n latents from the prior."""
        return self.from_uniforms(1 - rng.random((n, self.size))).astype(np.float32)

    def density(self, latents: NDArray) -> NDArray:
        """The prior's density at latents [n, size] that it can draw, up to a constant."""
        return np.ones(len(latents))

    def canonical(self, latents: NDArray) -> NDArray:
        """Of all latents with the same reward, the one that the prior would draw."""
        return latents

    def squared_distances(self, a: NDArray, b: NDArray) -> NDArray:
        """d_r squared between latents [n, size] and [m, size], as [n, m]."""
        return squared_euclidean(a, b)

    def check(self, latent: ArrayLike, rows: int | None = None) -> NDArray:
        """Return `latent` as a new float32 [size], or as [rows, size] where one for each row is allowed."""
        wanted = f"{self.size} numbers ({', '.join(self.latent_names)})"
        try:
            values = np.array(latent, dtype=np.float64)
        except TypeError, ValueError:
            raise ValueError(f"a {self.name} latent is {wanted}, not {latent!r}") from None
        if values.shape not in ((self.size,), (rows, self.size)):
            per_env = f", or one for each env, shape ({rows}, {self.size})" if rows and rows > 1 else ""
            raise ValueError(f"a {self.name} latent is {wanted}{per_env}; got shape {values.shape}")
        table = values.reshape(-1, self.size)
        _require(np.isfinite(table).all(1), table, "holds a NaN or an infinity; give finite numbers")
        self._check_range(table)
        return values.astype(np.float32)


class Linear(Mixing):
    """R = B . r, with B uniform on the simplex and the paper's cosine distance."""

    name = "linear"

    def __call__(self, latents: Any, components: Any, xp: ModuleType = np) -> Any:
        return xp.einsum("...k,...k->...", latents, components)

    def from_uniforms(self, uniforms: NDArray) -> NDArray:
        return _simplex(uniforms)

    def from_logits(self, logits: Any, xp: ModuleType = np) -> Any:
        return _softmax(logits, xp)

    def squared_distances(self, a: NDArray, b: NDArray) -> NDArray:
        a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (a, b))
        return (1 - a @ b.T) ** 2

    def _check_range(self, latents: NDArray) -> None:
        _require(_on_simplex(latents), latents, "is off the simplex; weights must be at least 0 and sum to 1")


class Softmax(Mixing):
    """R = softmax(B) . r, with B uniform on [-2, 2]^k minus its mean."""

    name = "softmax"
    LIMIT = 2.0

    def __call__(self, latents: Any, components: Any, xp: ModuleType = np) -> Any:
        return xp.einsum("...k,...k->...", _softmax(latents, xp), components)

    def from_uniforms(self, uniforms: NDArray) -> NDArray:
        return self.canonical(self.LIMIT * (2 * uniforms - 1))

    def from_logits(self, logits: Any, xp: ModuleType = np) -> Any:
        return self.canonical(self.LIMIT * xp.tanh(logits))

    def density(self, latents: NDArray) -> NDArray:
        return 2 * self.LIMIT - np.ptp(latents, axis=1)  # The length of the shifts that stay in the cube.

    def canonical(self, latents: NDArray) -> NDArray:
        return latents - latents.mean(-1)[..., None]

    def _check_range(self, latents: NDArray) -> None:
        inside = (np.ptp(latents, axis=1) <= 2 * self.LIMIT + _TOLERANCE) & (np.abs(latents).max(1) <= 2 * self.LIMIT)
        _require(inside, latents, "is out of range; use numbers in [-2, 2], with or without their mean")


class SingleLayer(Mixing):
    """R = mean over hidden units h of tanh(2 W_h . z), z being r standardised; B is W, flat."""

    name = "single_layer"
    UNITS = 2

    @property
    def latent_names(self) -> tuple[str, ...]:
        return tuple(f"{name}_{unit}" for unit in range(self.UNITS) for name in self.components)

    def __call__(self, latents: Any, components: Any, xp: ModuleType = np) -> Any:
        centres, scales = (xp.asarray(c, dtype=xp.float32) for c in (self.centres, self.scales))
        hidden = xp.einsum("...hk,...k->...h", self._rows(latents), (components - centres) / scales)
        return xp.einsum("...h->...", xp.tanh(2 * hidden)) / self.UNITS

    def from_uniforms(self, uniforms: NDArray) -> NDArray:
        return self.canonical(_simplex(self._rows(uniforms)).reshape(uniforms.shape))

    def from_logits(self, logits: Any, xp: ModuleType = np) -> Any:
        return _softmax(self._rows(logits), xp).reshape(logits.shape)

    def canonical(self, latents: NDArray) -> NDArray:
        rows = self._rows(latents)
        gaps = rows[..., :1, :] - rows[..., 1:, :]
        unsorted = np.take_along_axis(gaps, (gaps != 0).argmax(-1)[..., None], -1) > 0
        return np.where(unsorted, rows[..., ::-1, :], rows).reshape(latents.shape)

    def _rows(self, latents: Any) -> Any:
        return latents.reshape(*latents.shape[:-1], self.UNITS, len(self.components))

    def _check_range(self, latents: NDArray) -> None:
        problem = "has a row off the simplex; in each half, weights must be at least 0 and sum to 1"
        _require(_on_simplex(self._rows(latents)).all(1), latents, problem)


MIXINGS: dict[str, type[Mixing]] = {mixing.name: mixing for mixing in (Linear, Softmax, SingleLayer)}


NO_LATENT = Linear(("reward",), (0.0,), (1.0,))
"""For a game that pays each seat its own reward. Its one component is their mean."""


def make_mixing(name: str, components: Any, centres: Any, scales: Any) -> Mixing:
    """The mixing called `name`, over an env's components."""
    check_choice("mixing", name, MIXINGS)
    names = check_names("component", components, list(map(str, components)))
    for _, centre, scale in zip(names, centres, scales, strict=True):
        check_number("a component's centre", centre, -1e30, 1e30)
        check_number("a component's scale", scale, 1e-30, 1e30)
    return MIXINGS[name](names, tuple(centres), tuple(scales))


def _softmax(logits: Any, xp: ModuleType) -> Any:
    weights = xp.exp(logits - xp.amax(logits, -1)[..., None])
    return weights / weights.sum(-1)[..., None]


def _simplex(uniforms: NDArray) -> NDArray:
    gaps = -np.log(uniforms)
    return gaps / gaps.sum(-1, keepdims=True)


def _on_simplex(rows: NDArray) -> NDArray:
    return (rows.min(-1) >= -1e-6) & (np.abs(rows.sum(-1) - 1) <= _TOLERANCE)


def _require(valid: Any, latents: NDArray, problem: str) -> None:
    if not valid.all():
        raise ValueError(f"the latent {latents[valid.argmin()].round(4).tolist()} {problem}")
