"""The ablation with no zero-shot adaptation: a policy that sees no goal goes on learning beside one partner."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.partners import Partner
from stun_agents.partners.crowd import Crowd
from stun_agents.partners.network import NetworkPartner
from stun_agents.random_state import private_random_state
from stun_agents.training.learners import Learner
from stun_agents.training.plan import Plan
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.surrogates import Surrogate

_ENVS = 32
_SETTINGS: dict[str, Any] = {"learning_rate": 4e-4, "rollout_steps": 25, "minibatch": 800, "epochs": 2}


class _Guest(Crowd):
    """The partner, whose team is paid by the latent that was inferred."""

    def cast(self) -> tuple[NDArray, NDArray]:
        return self.latents, self.latents


def adapt_online(
    plan: Plan,
    start: dict[str, Any],
    partner: NetworkPartner,
    agents: Sequence[str],
    latent: NDArray,
    marks: Sequence[int],
) -> list[Partner]:
    """Go on from MAPPO's checkpoint `start` in the seats `agents`. Return it as it was, and after `marks` episodes."""
    task, regimen, seed = plan.task, plan.budget.regimen.at(1), plan.budget.seed
    batch, config = task.batch(_ENVS), replace(regimen.policy, **_SETTINGS)
    guest = _Guest(
        batch, [replace(partner, latent=latent)], [each for each in batch.agents if each not in agents], seed
    )
    table = PracticeTable(task, batch, Lesson(False, True, regimen.team_share, config.gamma), guest)
    with private_random_state():
        learner = Learner(task, [table], config, seed)
        learner.restore(start["learner"])
        actors = [learner.actor(False)]
        for before, after in pairwise((0, *marks)):
            learner.learn((after - before) * batch.max_cycles * len(agents), before / marks[-1], after / marks[-1])
            actors.append(learner.actor(False))
    sharpen = regimen.sharpness * np.eye(task.lens.choices)
    return [Surrogate(actor.mixed_by(sharpen), task.lens, None, 0).pursuing(latent) for actor in actors]
