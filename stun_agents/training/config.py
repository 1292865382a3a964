"""How much training a bundle gets."""

from dataclasses import dataclass

from stun_agents.training.regimens import Regimen, regimen_for
from stun_envs.checks import check_choice, check_count, check_number

STREAM_STEPS = 300
"""The length of one demonstration."""

FOLDS = 2
"""The parts that the demonstrators are split into, so that each is read by an encoder that has not seen it."""


@dataclass(frozen=True)
class TrainConfig:
    """Each field is also a keyword of `train`."""

    seed: int = 0
    effort: float = 1.0
    """Scales the steps of the policy and, except above 1 on SMAC, the surrogates and the estimator"""
    method: str = "stun"
    """What to train: STUN's teammate, or a baseline or an ablation that gets the same steps and surrogates"""
    device: str = "auto"
    """Where the policy trains: "cpu"; "cuda", with its envs; or "auto", where the learner alone may take a GPU"""

    def __post_init__(self) -> None:
        check_choice("device", self.device, ("auto", "cpu", "cuda"))
        check_count("seed", self.seed, 0, 2**31 - 1)
        check_number("effort", self.effort, 0.001, 20)

    def budget(self, game: str) -> Budget:
        """These settings on the game with this name."""
        return Budget(regimen_for(game), self.seed, self.effort, self.device)


@dataclass(frozen=True)
class Budget:
    """What an effort buys under a game's regimen."""

    regimen: Regimen
    seed: int
    effort: float
    device: str = "auto"

    @property
    def surrogate_runs(self) -> int:
        """Training runs; each leaves two surrogates."""
        return max(8, round(self.regimen.surrogate_runs * self._estimator_effort))

    @property
    def surrogate_length(self) -> float:
        """Scales each run's steps. It shrinks only where the fewest runs would exceed the effort."""
        return self.regimen.surrogate_length * min(1.0, self.regimen.surrogate_runs * self.effort / 8)

    @property
    def policy_steps(self) -> int:
        """Agent-steps of the policy."""
        return round(self.regimen.policy_steps * self.effort)

    @property
    def legs(self) -> int:
        """Checkpoints of the policy."""
        return 2 * max(1, round(6 * self.effort))

    @property
    def self_play_legs(self) -> int:
        """The first legs, in which no surrogate is seated."""
        return min(round(self.regimen.self_play * self.legs), self.legs - 1)

    @property
    def streams(self) -> int:
        """Demonstrations."""
        return round(max(self.regimen.streams * min(self._estimator_effort**0.5, 2), 200 / min(self.regimen.thrift, 5)))

    @property
    def encoder_steps(self) -> int:
        """Gradient steps of each encoder."""
        return max(20, round(self.regimen.encoder_steps * self._estimator_effort**self.regimen.encoder_growth))

    @property
    def _estimator_effort(self) -> float:
        return self.effort if self.regimen.estimator_effort else min(self.effort, 1)
