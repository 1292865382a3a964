"""Which agents demonstrate: surrogates that serve their latent, and senseless ones that serve none."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stun_agents.evaluation.self_play import random_partner, self_play_returns
from stun_agents.networks import Network
from stun_agents.task import Task
from stun_agents.training.config import Budget
from stun_agents.training.surrogates import Surrogate, load_surrogates, save_surrogates

_REFERENCES, _TRIALS, _EPISODES = 32, 4, 16
_SENSELESS_GROUPS = 10**6


def admit(task: Task, budget: Budget, runs: Sequence[Path], policy: Network, output: Path) -> None:
    """Save the surrogates of `runs` that pass, followed by senseless agents."""
    rng = np.random.default_rng([budget.seed, 2])
    episodes = _EPISODES // min(budget.regimen.thrift, 2)
    references = task.layout.mixing.sample(rng, _REFERENCES)
    experts = [Surrogate(policy, task.lens, None, 0).pursuing(goal) for goal in references]
    trained = [surrogate for run in runs for surrogate in load_surrogates(run)]
    latents = np.array([*references, *(references[0] if s.latent is None else s.latent for s in trained)])
    floor, *tops = self_play_returns(task, [random_partner(task), *experts], latents, episodes, budget.seed)
    span = np.maximum(np.max(tops, 0) - floor, 1e-6)

    def scores(surrogate: Surrogate, goal: int, judged: Sequence[int]) -> NDArray:
        team = [surrogate.pursuing(latents[goal])]
        returns = self_play_returns(task, team, latents[list(judged)], episodes, budget.seed)[0]
        return (returns - floor[list(judged)]) / span[list(judged)]

    skills = [
        np.mean([scores(s, goal, [goal]) for goal in (range(_TRIALS) if s.latent is None else [_REFERENCES + i])])
        for i, s in enumerate(trained)
    ]
    # Where runs are too short to teach much, the better half stands in. Those without the lens are weaker, as
    # users' agents are, so they have a half of their own.
    mark, raw = budget.regimen.admission, np.array([each.lens == task.lens.raw for each in trained])
    bars = {kind: min(mark, np.median(np.compress(raw == kind, skills))) for kind in set(raw)}
    admitted = [each for each, skill, kind in zip(trained, skills, raw, strict=True) if skill >= bars[kind]]
    oddities = [_oddity(task, policy, index, rng) for index in range(budget.streams // 16)]
    senseless = [odd for odd in oddities if scores(odd, 0, range(_REFERENCES)).max() < mark]
    own_copies = budget.regimen.own_copies if runs else 0
    save_surrogates(output, admitted + [Surrogate(policy, task.lens, None, len(runs))] * own_copies + senseless)


def _oddity(task: Task, policy: Network, index: int, rng: np.random.Generator) -> Surrogate:
    """A blind policy, a random network, or a good policy with its actions mixed up."""
    inputs, actions = policy.inputs, policy.outputs
    kind = index % 5
    if kind < 2:
        logits = rng.choice([0, 0.3, 1, 3, 100, 100]) * rng.standard_normal(actions)
        network = Network((np.zeros((inputs, actions)),), (logits,), "ReLU")
    elif kind == 2:
        widths = (inputs, 16, actions)
        weights = tuple(rng.choice([1, 4]) * rng.standard_normal(shape) / shape[0] ** 0.5 for shape in pairwise(widths))
        network = Network(weights, tuple(map(np.zeros, widths[1:])), "Tanh")
        network = network.on_raw_inputs(task.scales.centre, task.scales.spread)
    else:
        mix_up = np.eye(actions)[rng.permutation(actions)] * (-1 if kind == 3 and rng.random() < 0.5 else 1)
        network = policy.mixed_by(mix_up)
    # It is judged once, so it must play alike whatever goal it is given.
    fixed = Surrogate(network, task.lens, None, 0).pursuing(task.layout.mixing.sample(rng, 1)[0]).network
    deaf = np.pad(fixed.weights[0], [(0, inputs - fixed.inputs), (0, 0)])
    network = replace(fixed, weights=(deaf, *fixed.weights[1:]))
    return Surrogate(network, task.lens, None, _SENSELESS_GROUPS + index, senseless=True)
