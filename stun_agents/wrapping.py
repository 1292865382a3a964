"""An env in which some seats are played by the teammate, and hidden."""

from typing import TYPE_CHECKING, Any

from pettingzoo import ParallelEnv

from stun_agents.seating import SeatedEnv, Turn, layers, teammates_in

if TYPE_CHECKING:
    from stun_agents.teammate import STUNTeammate


class TeamedEnv(SeatedEnv):
    """`env` with only the partners' seats. The teammate is shown observations, masks and actions alone."""

    def __init__(self, env: ParallelEnv, teammate: STUNTeammate) -> None:
        super().__init__(env, teammate.agents)
        self.teammate = teammate
        self.teammates = teammate.agents
        for layer in layers(env):
            if hasattr(type(layer), "mark_teammates"):
                layer.mark_teammates([agent for agent in teammates_in(self) if agent in layer.possible_agents])

    def _play(self) -> dict[str, Any]:
        return self.teammate.act(self._observations, _as_infos(self._masks))

    def _witness(self, turn: Turn) -> None:
        self.teammate.observe(turn.observations, turn.actions, _as_infos(turn.masks))


def _as_infos(masks: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {agent: {"action_mask": mask} for agent, mask in masks.items()}
