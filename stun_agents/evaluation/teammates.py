"""What can be evaluated as a teammate, and how each kind takes its seats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle
from stun_agents.partners import Partner
from stun_agents.partners.crowd import Crowd
from stun_agents.recurrent import RecurrentTeam
from stun_agents.teammate import STUNTeammate
from stun_envs import BatchEnv


@runtime_checkable
class Adaptive(Protocol):
    """A teammate that watches its partners."""

    def team(self, agents: Sequence[str], num_envs: int, seed: int) -> Any:
        """A new team in the seats `agents`, with the `act` and `observe` of a batched teammate.

        If it has a `belief`, with a `mean` [E, size] and perhaps an `interval(level)`, that is measured too.
        """


@dataclass(frozen=True)
class Told:
    """A bundle that is given its goal, or one for each env."""

    bundle: Bundle
    goals: NDArray

    def team(self, agents: Sequence[str], num_envs: int, seed: int) -> Any:
        """A batched teammate that infers nothing."""
        team = STUNTeammate(self.bundle, agents).team(agents, num_envs, seed)
        team.goal = self.goals
        return team


type Teammate = Bundle | Baseline | Partner | Adaptive


def team_of(teammate: Teammate, batch: BatchEnv, agents: Sequence[str], seed: int) -> Any:
    """Seat `teammate`, as a `Match` takes it. An adaptive one never gets the batch, which knows the latents."""
    if isinstance(teammate, Bundle):
        teammate = STUNTeammate(teammate, agents)
    if isinstance(teammate, Baseline):
        if teammate.memory is not None:
            seats, lens = [batch.agents.index(agent) for agent in agents], teammate.trained_for.lens
            return RecurrentTeam(teammate.policy, teammate.memory, lens, seats, batch.num_envs, seed)
        teammate = teammate.as_partner()
    if isinstance(teammate, Partner):
        return Crowd(batch, [teammate], agents, seed)
    return teammate.team(list(agents), batch.num_envs, seed)


def bundle_of(teammate: Teammate) -> Bundle | None:
    """The bundle that a teammate plays from, if any."""
    if isinstance(teammate, STUNTeammate):
        return teammate.bundle
    return teammate if isinstance(teammate, Bundle) else None
