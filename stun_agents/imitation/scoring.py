"""How well a team plays on fresh episodes, beside random play and the env's scripted expert."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.evaluation import statistics
from stun_agents.networks import choose_actions
from stun_agents.partners import Partner, experts
from stun_agents.partners.crowd import Play, seat_each
from stun_agents.team_play import rewards_of
from stun_envs import BatchEnv
from stun_envs.copies import CopiesBatch

FRESH = 2**32
"""A seed that no recording by default, and no training, plays."""

_SEATS = 4096


def fresh_batch(make: Callable[[int], BatchEnv]) -> BatchEnv:
    """A batch with an env for each episode that is scored. Large teams and slow envs get fewer."""
    one = make(1)
    return make(int(np.clip(_SEATS // len(one.agents), 16, 64 if isinstance(one, CopiesBatch) else 512)))


def random_play(seed: int) -> Play:
    """Every seat takes each allowed action equally often."""
    rng = np.random.default_rng(seed)
    return lambda observations, masks, first: choose_actions(np.zeros(masks.shape, np.float32), masks, 1.0, rng)


def fresh_rewards(batch: BatchEnv, team: Mapping[str, Partner] | None) -> NDArray:
    """[E, T, N]; of random play, with no team."""
    return rewards_of(batch, random_play(0) if team is None else seat_each(team, batch, 0), FRESH)


def score(batch: BatchEnv, team: Mapping[str, Partner]) -> dict[str, Any]:
    """Mean returns per agent, each with its 95% interval. All play the same start states."""
    teams = {"clones": team, "random": None} | (
        {"expert": scripted} if len(scripted := experts(batch)) == len(team) else {}
    )
    returns = {name: fresh_rewards(batch, each).sum(1).mean(1)[None, :, None] for name, each in teams.items()}
    return {name: list(map(float, statistics.bootstrap(np.mean, each, strata=[0]))) for name, each in returns.items()}
