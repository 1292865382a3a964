"""What a step was worth, and whether it ended the battle. The simulator and the real game share this."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stun_envs.compiling import each, inlined, kernel
from stun_envs.devices import Device

_KILL, _WIN, _FULL_RETURN = 10, 200, 20


class Score(NamedTuple):
    """One step of E envs."""

    components: NDArray
    credits: NDArray
    terminated: NDArray
    extras: dict[str, NDArray]


def score(device: Device, units: NDArray, stats: NDArray, n_allies: int) -> Score:
    """Compare UNIT [E, units] with how they stood when they were last scored."""
    count, xp = len(units), device.xp
    components, credits = xp.empty((count, 2), np.float32), xp.empty((count, n_allies, 2), np.float32)
    flags, rewards, dead = xp.empty((2, count), bool), xp.empty(count, np.float32), xp.empty((2, count), np.int64)
    device.run(_score_envs, count, units, stats, components, credits, flags, rewards, dead)
    extras = {"battle_won": flags[1], "standard_reward": rewards, "dead_allies": dead[0], "dead_enemies": dead[1]}
    return Score(components, credits, flags[0], extras)


@inlined
def _total(stats: NDArray) -> float:
    total = 0.0
    for index in range(len(stats)):
        total += stats[index].health + stats[index].shield
    return total


@inlined
def _score_side(units: NDArray, stats: NDArray, falls: NDArray) -> tuple[float, float, int, bool]:
    """The fall of the lowest values, the drop that SMAC pays for, the dead, and whether any unit can fight."""
    fall = drop = 0.0
    dead, fights = 0, False
    for index in range(len(units)):
        unit = units[index]
        alive = unit.health > 0
        now = unit.health + unit.shield if alive else np.float32(0)  # In the game, the dead keep their shield.
        own = max(unit.lowest - now, np.float32(0))
        if len(falls):
            falls[index] = own
        fall += float(own)
        drop += (unit.before - now + _KILL * (not alive)) * (unit.before > 0)
        unit.before, unit.lowest = now, min(unit.lowest, now)
        dead += not alive
        fights |= alive & (stats[index].healing == 0)
    return fall, drop, dead, fights


@kernel
def _score_envs(
    units: NDArray,
    stats: NDArray,
    components: NDArray,
    credits: NDArray,
    flags: NDArray,
    rewards: NDArray,
    dead: NDArray,
) -> None:
    n_allies = credits.shape[1]
    allies, enemies = stats[:n_allies], stats[n_allies:]
    ours, theirs = _total(allies), _total(enemies)
    for env in each(len(units)):
        own = credits[env]
        lost, _, dead[0, env], we_fight = _score_side(units[env, :n_allies], allies, own[:, 0])
        dealt, drop, dead[1, env], they_fight = _score_side(units[env, n_allies:], enemies, own[:0, 0])
        components[env, 0], components[env, 1] = 0.0 - lost / ours, dealt / theirs
        won = we_fight and not they_fight
        flags[0, env], flags[1, env] = not (we_fight and they_fight), won
        # SMAC's absolute value pays for regeneration too. It stays, so that returns compare with published ones.
        rewards[env] = (abs(drop) + _WIN * won) * _FULL_RETURN / (_KILL * len(enemies) + _WIN + theirs)
        by_all = 0.0
        for seat in range(n_allies):
            by_all += units[env, seat].dealt
        for seat in range(n_allies):
            share = units[env, seat].dealt / by_all if by_all else 1 / n_allies
            own[seat, 0], own[seat, 1] = -own[seat, 0] / ours, share * components[env, 1]
