"""What predator-prey tells its users: seats, spaces, mixing, variants and symmetries."""

import dataclasses
import itertools

import numpy as np
from gymnasium import spaces

from stun_envs.batch import Layout, Symmetry
from stun_envs.mixing import make_mixing
from stun_envs.predator_prey.config import PredatorPreyConfig
from stun_envs.predator_prey.simulation import MOVES, NEIGHBOURS

# Roughly each component's mean and deviation per step, over trained and random play with the defaults.
_STANDARDS = {
    "greedy": (-0.8, 0.6),
    "safety": (-0.6, 0.4),
    "cost": (-0.4, 0.35),
    "adult_greedy": (-0.3, 0.4),
    "young_safety": (-0.6, 0.6),
    "wolf_safety": (-0.6, 0.4),
}

# (prey, predators): the corners of the range that one bundle serves, and points between them.
_TEAM_SIZES = ((2, 1), (2, 5), (3, 1), (3, 3), (4, 6), (5, 3), (5, 7), (6, 1), (6, 4), (6, 7))


def describe(config: PredatorPreyConfig) -> Layout:
    """The layout of the game with these options."""
    agents = tuple(f"prey_{index}" for index in range(config.n_prey))
    width = 3 + config.shows_kinds
    size = 2 + 2 * NEIGHBOURS * width + config.shows_kinds
    centres, scales = zip(*(_STANDARDS[name] for name in config.components), strict=True)
    options = {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}
    del options["latent"]
    return Layout(
        name="predator_prey",
        version=0,
        agents=agents,
        observation_spaces={agent: spaces.Box(-1, 1, (size,), np.float32) for agent in agents},
        action_spaces={agent: spaces.Discrete(len(MOVES)) for agent in agents},
        state_space=spaces.Box(-1, 1, (2 * (config.n_prey + config.n_predators),), np.float32),
        mixing=make_mixing(config.mixing, config.components, centres, scales),
        options=options,
        perception=("field_size", "view_radius"),
        variants=tuple({"n_prey": prey, "n_predators": predators} for prey, predators in _TEAM_SIZES),
        symmetries=_square_symmetries(size, width),
    )


def _square_symmetries(size: int, width: int) -> tuple[Symmetry, ...]:
    """The eight ways to turn and flip the field."""
    vectors = [0, *(3 + width * slot for slot in range(2 * NEIGHBOURS))]
    symmetries = []
    for axes, signs in itertools.product(([0, 1], [1, 0]), itertools.product((1, -1), repeat=2)):
        turn = np.diag(signs)[axes]
        matrix = np.eye(size, dtype=np.float32)
        for at in vectors:
            matrix[at : at + 2, at : at + 2] = turn
        actions = ((MOVES @ turn)[:, None] == MOVES).all(2).argmax(1)
        symmetries.append(Symmetry(matrix, actions))
    return tuple(symmetries)
