"""How much training a bundle gets."""

from dataclasses import dataclass

from stun_envs.checks import check_count, check_number

STREAM_STEPS = 300
"""The length of one demonstration."""

FOLDS = 2
"""The parts that the demonstrators are split into, so that each is read by an encoder that has not seen it."""


@dataclass(frozen=True)
class TrainConfig:
    """Each field is also a keyword of `train`."""

    seed: int = 0
    effort: float = 1.0
    """Scales the number of surrogates, and the steps of the policy and of the estimator"""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, 2**31 - 1)
        check_number("effort", self.effort, 0.001, 20)

    @property
    def surrogate_runs(self) -> int:
        """Training runs; each leaves two surrogates."""
        return max(8, round(120 * self.effort))

    @property
    def surrogate_length(self) -> float:
        """Scales each run's steps. Below 1 only where the fewest runs would exceed the effort."""
        return min(1.0, 120 * self.effort / 8)

    @property
    def policy_steps(self) -> int:
        """Agent-steps of the policy, half in self-play and half beside surrogates."""
        return round(60e6 * self.effort)

    @property
    def policy_legs(self) -> int:
        """Checkpoints in each half."""
        return max(1, round(6 * self.effort))

    @property
    def streams(self) -> int:
        """Demonstrations."""
        return round(min(max(7000 * self.effort**0.5, 200), 14000))

    @property
    def encoder_steps(self) -> int:
        """Gradient steps of each encoder."""
        return max(20, round(3500 * self.effort))
