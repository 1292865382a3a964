"""The settings of training that differ between games. All of a game's maps and options share one set."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class LearnerConfig:
    """Settings of one learner. DQN ignores those that only PPO has."""

    algorithm: str = "ppo"
    hidden: tuple[int, ...] = (64, 64)
    activation: str = "ReLU"
    learning_rate: float = 2e-3
    gamma: float = 0.97
    gae_lambda: float = 0.85
    entropy: float = 0.01
    entropy_fade: float = 0.0
    """The share of the entropy bonus that is gone by the end of the run"""
    rollout_steps: int = 16
    minibatch: int = 2048
    epochs: int = 1
    max_drift: float | None = None
    """A2C and COMA, which have no clipping, leave a rollout once the policy is this far from it, in KL divergence"""
    halved: bool = False
    """Use bfloat16 where it is faster"""


@dataclass(frozen=True)
class Regimen:
    """Counts are for effort 1. The defaults suit predator-prey."""

    policy: LearnerConfig = LearnerConfig(hidden=(96, 96), learning_rate=3e-3, entropy=0.004, minibatch=4096)
    team_share: float = 0.2
    """How much a seat is paid of the reward that the other seats cause"""
    solidarity: float = 0.0
    """How much that share has grown by the middle of training"""
    late_gamma: float | None = None
    """The policy's discount in the second half of training, if it is another"""
    sharpness: float = 1.0
    """Multiplies the trained logits, to take back the noise that a large entropy bonus leaves"""
    goal_spread: float = 1.0
    """The standard deviation of the goal as the policy's input. That of each feature is 1"""
    favoured: str | None = None
    """A component that takes far more practice than the others, so that self-play mostly draws latents that weigh it"""
    slots: int = 2880
    """Seats that learn at once"""
    policy_steps: float = 60e6
    self_play: float = 0.5
    """The share of those steps before any surrogate is seated"""
    surrogate_runs: int = 120
    surrogate_length: float = 1.0
    raw_share: float = 0.0
    """The share of those runs that do without the lens, whose habits all other surrogates have in common"""
    thrift: int = 1
    """Above 1, surrogates learn more from each step, in fewer slots, and are judged on fewer episodes"""
    admission: float = 0.5
    """An agent serves a latent if it gets this far from random play to the best that we have"""
    own_copies: int = 0
    """Copies of the self-play policy among the surrogates, for games where short runs never become strong"""
    rechecks: bool = False
    """Whether the estimator is fitted again if it misreads the finished policy"""
    streams: int = 7000
    encoder_steps: int = 3500
    encoder_growth: float = 1.0
    """The power of the effort by which those steps are scaled"""
    estimator_effort: bool = True
    """Whether effort above 1 also goes to the surrogates and the estimator, or to the policy alone"""

    def at(self, progress: float) -> Regimen:
        """With the team share and the discount that hold once this part of training is done."""
        policy = replace(self.policy, gamma=self.late_gamma) if self.late_gamma and progress > 0.5 else self.policy
        return replace(self, policy=policy, team_share=self.team_share + self.solidarity * min(2 * progress, 1))


_SMAC = Regimen(
    policy=LearnerConfig(
        hidden=(96, 96),
        activation="LeakyReLU",  # At this rate, most plain ReLUs of the second layer die.
        learning_rate=2e-3,
        gamma=0.985,
        gae_lambda=0.9,
        entropy=0.07,  # With less, a team settles on the first way of focusing fire that it finds.
        entropy_fade=0.9,
        rollout_steps=16,
        minibatch=2048,
        max_drift=0.01,  # All fights are at one stage in a rollout. Taken whole, a bad stage ends all attacks.
        halved=True,
    ),
    team_share=0.05,
    solidarity=0.65,  # Units that mind only their own health lead the enemy to each other.
    late_gamma=0.9925,  # At 0.985 a quick defeat is worth more than a slow victory. At 0.997 a team runs out of time.
    sharpness=4.0,
    goal_spread=4.0,  # At 1 the goal is lost among the features, and one way of playing is learned for all goals.
    favoured="aggressive",
    slots=1280,
    policy_steps=36e6,
    self_play=5 / 6,
    surrogate_runs=54,
    raw_share=0.26,
    surrogate_length=0.6,
    admission=0.3,
    own_copies=4,
    rechecks=True,
    streams=2000,
    encoder_steps=800,
    estimator_effort=False,
)

# A user's env is some thousand times slower than ours, so each of its steps is learned from many times.
_COPIES = Regimen(
    policy=LearnerConfig(gamma=0.95, learning_rate=2e-3, entropy=0.02, entropy_fade=0.8, minibatch=384, epochs=4),
    slots=96,
    policy_steps=2e6,
    self_play=5 / 6,
    surrogate_runs=20,
    surrogate_length=0.06,
    thrift=8,
    own_copies=2,
    streams=500,
    encoder_steps=600,
    encoder_growth=0.5,
)


def regimen_for(game: str) -> Regimen:
    """The regimen of the game with this name."""
    return {"predator_prey": Regimen(), "smac": _SMAC}.get(game, _COPIES)
