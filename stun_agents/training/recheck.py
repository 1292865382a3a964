"""Checking that the estimator still reads the teammate's own policy once teaming has changed it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stun_agents import storage
from stun_agents.bundle import Bundle
from stun_agents.evaluation.arena import Arena
from stun_agents.evaluation.rollouts import later_half
from stun_agents.inference.model import InferenceModel
from stun_agents.networks import Network
from stun_agents.task import Task
from stun_agents.training.calibration import calibrate
from stun_agents.training.config import FOLDS, Budget
from stun_agents.training.cross_fitting import fit_encoder, fit_fold
from stun_agents.training.demonstrations import record_shard
from stun_agents.training.plan import load_model
from stun_agents.training.surrogates import Surrogate

_LEAST_COVERAGE = 0.75
"""Of 90% intervals. Above it the first estimator stays, since the policy has practised on its guesses."""

_GOALS, _GAMES, _PAIRS = 32, 2, 300
_NEW_SHARDS = 2  # About as many demonstrations as self-play's policy gave.


def recheck(task: Task, budget: Budget, bundle: Bundle, shards: Sequence[Path], output: Path) -> None:
    """Save the bundle's estimator; or, if it misreads the bundle's policy, one that has also seen that policy."""
    model = bundle.inference
    if own_coverage(task, bundle, budget.seed) < _LEAST_COVERAGE:
        with TemporaryDirectory() as scratch:
            model = _refit(task, budget, bundle.policy, shards, Path(scratch))
    storage.write_tree(output, "checkpoint", model.to_tree())


def own_coverage(task: Task, bundle: Bundle, seed: int) -> float:
    """How often the teammate's 90% interval holds the goal that copies of it were told."""
    goals = bundle.inference.candidates[:_GOALS]  # Sobol points, which cover the prior evenly.
    copies = [Surrogate(bundle.policy, task.lens, None, 0).pursuing(goal) for goal in goals]
    arena = Arena(task, copies, later_half(task.layout.agents), _GAMES)
    bounds = arena.match(bundle, seed).after_pairs([_PAIRS], lambda belief: np.hstack(belief.interval(0.9)))
    return float(arena.covered(*np.hsplit(bounds[_PAIRS], 2)).mean())


def _refit(task: Task, budget: Budget, policy: Network, shards: Sequence[Path], scratch: Path) -> InferenceModel:
    copy = Surrogate(policy, task.lens, None, budget.surrogate_runs)  # In the group of self-play's copies.
    shown = [*shards]
    for shard in range(_NEW_SHARDS):
        shown.append(scratch / f"shard_{shard}")
        record_shard(task, budget, [copy], policy, shard, shown[-1])
    folds = [scratch / f"fold_{fold}" for fold in range(FOLDS)]
    for fold, path in enumerate(folds):
        fit_fold(task, budget, shown, fold, path)
    calibrate(task, budget, shown, folds, scratch / "calibration")
    fit_encoder(task, budget, shown, scratch / "encoder")
    return load_model(scratch / "calibration", scratch / "encoder")
