"""What SMAC tells its users: seats, spaces, mixing, and the rows of an observation."""

import dataclasses
from collections import Counter

import numpy as np
from gymnasium import spaces

from stun_envs.batch import Layout, UnitRows
from stun_envs.mixing import make_mixing
from stun_envs.smac.config import COMPONENTS, SmacConfig
from stun_envs.smac.records import FIRST_TARGET
from stun_envs.smac.tables import shipped

# Roughly each component's mean and deviation per step, over a fight of some 30 steps.
_CENTRES, _SCALES = (-0.02, 0.02), (0.03, 0.03)


def describe(config: SmacConfig) -> Layout:
    """The layout of the game with these options. It is the same on both backends."""
    battlefield = config.map
    n_allies, n_enemies = battlefield.n_allies, battlefield.n_enemies
    ally_shields, enemy_shields = (
        int(any(battlefield.types[name].shield for name in side)) for side in (battlefield.allies, battlefield.enemies)
    )
    allies = battlefield.roster[:n_allies]
    healers = tuple(battlefield.bits.index(name) for name in battlefield.allies if battlefield.types[name].healing)
    rows = UnitRows(n_allies, n_enemies, ally_shields, enemy_shields, len(battlefield.bits), healers)
    agents = tuple(f"{name}_{index}" for name, count in Counter(allies).items() for index in range(count))
    actions = FIRST_TARGET + n_enemies
    state_size = n_allies * (rows.ally_width - 1 + actions) + n_enemies * (rows.enemy_width - 2)
    known = isinstance(config.map_name, str) and config.map_name in shipped("maps")
    options = {name: getattr(config, name) for name in ("mixing", "max_cycles", "terrain", "ally_ai")}
    return Layout(
        name="smac",
        version=0,
        agents=agents,
        observation_spaces={agent: spaces.Box(-1, 1, (rows.size,), np.float32) for agent in agents},
        action_spaces={agent: spaces.Discrete(actions) for agent in agents},
        # Nothing is clipped: a cooldown can exceed its scale, and a position the playable area.
        state_space=spaces.Box(-np.inf, np.inf, (state_size,), np.float32),
        mixing=make_mixing(config.mixing, COMPONENTS, _CENTRES, _SCALES),
        options={"map_name": config.map_name if known else dataclasses.asdict(battlefield), **options},
        perception=("map_name",),
        unit_rows=rows,
        masked=True,
    )
