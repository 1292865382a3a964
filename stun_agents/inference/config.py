"""The choices that a user has about inference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stun_agents.inference.kernels import KERNELS, Kernel
from stun_envs.checks import check_choice


@dataclass(frozen=True)
class InferenceConfig:
    """Each field is also a keyword of `STUNTeammate.load` and `STUNTeammate.pretrained`."""

    estimator: str = "learned"
    """"learned" is KD-BIL with a learned distance; "paper" is Eq. 3 as printed"""
    window: str | None = None
    """"adaptive" detects changes and "queue" keeps 300 pairs; by default, "queue" for "paper" alone"""
    kernel: str | Kernel = "gaussian"
    """"gaussian", "matern", or a function from an array of d^2 / h to log K"""
    prior: Callable[[NDArray], NDArray] | None = None
    """A function from latents [n, size] to densities [n], up to a constant; by default, the mixing's"""
    estimate: str = "unbiased"
    """The goal: "mean", "map", or "unbiased", which is the mean for `linear` and g of Eq. 5 otherwise"""

    def __post_init__(self) -> None:
        check_choice("estimator", self.estimator, ("learned", "paper"))
        check_choice("estimate", self.estimate, ("unbiased", "mean", "map"))
        if self.window is None:
            object.__setattr__(self, "window", "queue" if self.estimator == "paper" else "adaptive")
        check_choice("window", self.window, ("adaptive", "queue"))
        if (self.estimator, self.window) == ("paper", "adaptive"):
            raise ValueError('change detection needs estimator="learned"; use window="queue" with "paper"')
        if self.prior is not None and not callable(self.prior):
            raise ValueError("prior must be a function from latents [n, size] to densities [n]")
        probe = np.array([[0.0, 1.0, 1e6]])
        logs = self.log_kernel(probe.copy())
        if np.shape(logs) != probe.shape or not np.isfinite(logs).all() or not logs[0, 0] > logs[0, 2]:
            raise ValueError("a kernel must map an array of d^2 / h to finite values of log K that fall with d")

    @property
    def log_kernel(self) -> Kernel:
        """The kernel as a function."""
        if callable(self.kernel):
            return self.kernel
        check_choice("kernel", self.kernel, KERNELS)
        return KERNELS[self.kernel]
