"""The turn-by-turn (AEC) form of a parallel env."""

from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from stun_envs.parallel import LatentEnv, one_action


class LatentAECEnv(parallel_to_aec_wrapper):
    """PettingZoo's conversion, except that a bad action is refused on its own turn and changes nothing."""

    env: LatentEnv

    def step(self, action: Any) -> None:
        if not getattr(self, "agents", None):
            raise RuntimeError("no episode is running; call reset() before step()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            action = one_action({agent: action}, agent, self.env.action_spaces[agent].n)
        super().step(action)
