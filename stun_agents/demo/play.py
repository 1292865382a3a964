"""A person at the keyboard beside the teammate, with its belief drawn next to the field."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from stun_agents.bundle import Bundle
from stun_agents.demo.animation import compose_frame
from stun_agents.logs.recording import record
from stun_agents.partners import Partner, keyboard
from stun_agents.partners.keys import Keyboard
from stun_agents.partners.seated import with_partners
from stun_agents.teammate import STUNTeammate
from stun_envs import make_env
from stun_envs.checks import check_names
from stun_envs.drawing import Window


class Session:
    """The person holds `seat`, `partners` hold theirs, and the teammate holds the rest."""

    def __init__(
        self,
        env: str,
        options: Mapping[str, Any],
        teammate: str | None,
        seat: str | None,
        partners: Mapping[str, Partner],
        seed: int,
    ) -> None:
        if teammate is None and ":" in env:
            raise ValueError(f"no teammate ships for {env}; make one with `stun train`, and give it as --teammate DIR")
        game = make_env(env, **{"render_mode": "rgb_array", **options})
        if game.render_mode != "rgb_array":
            raise ValueError(f'to be drawn, {env} must pass render_mode="rgb_array" on to its env')
        people = [agent for agent, partner in partners.items() if isinstance(partner, Keyboard)]
        others = [agent for agent in partners if agent not in people]
        free = [agent for agent in game.possible_agents if agent not in others]
        self.seat = seat or (people or free or others)[0]
        taken = check_names("seat", [self.seat, *others], game.possible_agents)
        if set(people) - {self.seat}:
            raise ValueError("the keyboard plays one seat; name it with --seat")
        ours = [agent for agent in game.possible_agents if agent not in taken]
        self.teammate = STUNTeammate(Bundle.named(teammate or env), ours, seed)
        self._keys, self._seed = keyboard(), seed
        self._env = with_partners(self.teammate.wrap(game), {**partners, self.seat: self._keys})

    def play(self, log: Path, overwrite: bool, episodes: int, fps: int) -> int:
        """Play and record until the episodes are over, or the person leaves. Return the number of steps."""
        steps = 0
        with closing(record(self._env, log, overwrite=overwrite)) as env, closing(Window("stun play", fps)) as window:
            for episode in range(episodes):
                env.reset(seed=None if episode else self._seed)
                while env.running:
                    status = f"episode {episode + 1} of {episodes}, step {steps}"
                    belief = self.teammate.beliefs[self.seat]
                    window.show(np.asarray(compose_frame(env.render(), f"You are {self.seat}", status, belief, None)))
                    if not window.is_open or "escape" in self._keys.pressed(peek=True):
                        return steps
                    env.step({})
                    steps += 1
        return steps
