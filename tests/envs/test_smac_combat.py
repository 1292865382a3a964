"""Duels worked by hand from the game's stats. A step is 8 loops, or half a game second."""

import numpy as np
import pytest

from benchmarks.smac_simulator import outcomes
from stun_envs import smac_v0
from stun_envs.smac.terrain import rectangles, walkable_cells

STOP, NORTH, SOUTH, EAST, WEST, FIRST = 1, 2, 3, 4, 5, 6
DUMMY = {"speed": 0, "range": 0.1}
"""Changes a unit so that it stands still and cannot shoot back."""


class Duel:
    def __init__(self, allies, enemies, seed=0, options=None, **keys):
        """Each side is a list of (type, x, y) or (type, x, y, {more keys})."""
        sides = {"allies": allies, "enemies": enemies}
        counts = {side: {u[0]: [v[0] for v in units].count(u[0]) for u in units} for side, units in sides.items()}
        battlefield = counts | {"terrain": "flat", "limit": 1000, "attack_point": enemies[0][1:3]} | keys
        self.batch = smac_v0.batch_env(1, map_name=battlefield, **options or {})
        scene = {side: [{"x": x, "y": y, **dict(*more)} for _, x, y, *more in units] for side, units in sides.items()}
        self.last = self.batch.reset(seed, {"scene": scene})
        self.units = self.batch._units[0]

    def step(self, *actions):
        self.last = self.batch.advance([actions])
        return self.last

    def hits_on(self, index, *actions):
        """The fall of a unit's health plus shield in each step, to the end of the battle."""
        left = [self.units["health"][index] + self.units["shield"][index]]
        while not (self.last.terminated | self.last.truncated):
            self.step(*actions)
            left.append(self.units["health"][index] + self.units["shield"][index])
        return -np.diff(left)


@pytest.mark.parametrize(
    ("shooter", "victim", "blows", "period"),
    [
        ("marine", "marine", [6] * 7 + [3], 0.8608),
        ("marine", "marauder", [5] * 25, 0.8608),  # Armour 1.
        ("marauder", "marauder", [19] * 6 + [11], 1.5),  # 10 + 10 against armoured, less 1.
        ("stalker", "zealot", [10] * 5 + [9] * 11 + [1], 1.44),  # The shield has no armour.
        ("stalker", "stalker", [14] * 5 + [13] * 6 + [12], 1.44),  # The sixth shot breaks the shield and meets armour.
        ("hydralisk", "marine", [12] * 3 + [9], 0.83),
    ],
)
def test_shots_and_time_to_kill(shooter, victim, blows, period):
    target = {"target": {**smac_v0.batch_env(1).config.map.types[victim].__dict__, **DUMMY, "projectile_speed": 0}}
    steps = []
    for seed in range(12):
        duel = Duel([(shooter, 10, 16)], [("target", 14, 16)], seed, units=target)
        falls = duel.hits_on(1, FIRST)
        assert falls[falls > 0].tolist() == blows
        assert duel.last.extras["battle_won"]
        steps.append(len(falls))
    # Each wait is the period plus a delay of 1/32 s on average, and the last shot lands within a step.
    assert np.mean(steps) == pytest.approx(2 * (len(blows) - 1) * (period + 1 / 32) + 0.9, abs=0.7)


def test_a_zealot_pays_armour_on_both_hits():
    duel = Duel([("zealot", 10, 16)], [("marauder", 11.1, 16)], units={"marauder": DUMMY | {"damage": 0.01}})
    duel.step(FIRST)
    assert duel.units["health"][1] == 125 - 2 * (8 - 1)


def test_a_move_covers_the_units_speed_and_stop_never_fires():
    duel = Duel([("marine", 10, 10), ("stalker", 10, 14)], [("zealot", 14, 12)], units={"zealot": DUMMY})
    duel.step(EAST, NORTH)
    np.testing.assert_allclose(duel.units[["x", "y"]][:2].tolist(), [(11.125, 10), (10, 15.47655)], atol=1e-4)
    assert not any(duel.step(STOP, STOP).components.any() for _ in range(10))


def test_an_attack_walks_into_the_weapons_range_first():
    duel = Duel([("zealot", 10, 16)], [("marauder", 15.9, 16)], units={"marauder": DUMMY})
    dealt = [duel.step(FIRST).components[0, 1] > 0 for _ in range(5)]
    assert dealt == [False] * 4 + [True]  # (5.9 - 0.5 - 0.5625 - 0.1) / 1.125 = 4.2 steps.


def test_a_stalker_that_kites_kills_a_zealot_unhurt_and_one_that_stands_dies():
    def fight(kites):
        duel, ways = Duel([("stalker", 16, 4)], [("zealot", 8, 4)], attack_point=(16, 4)), (EAST, NORTH, WEST, SOUTH)
        way, lost = 0, 0.0
        while not (duel.last.terminated | duel.last.truncated):
            (x, y), (zx, zy) = duel.units[["x", "y"]].tolist()
            way = (way + (x > 27, y > 27, x < 5, y < 5)[way]) % 4
            lost -= duel.step(ways[way] if kites and np.hypot(x - zx, y - zy) < 4.5 else FIRST).components[0, 0]
        return bool(duel.last.extras["battle_won"][0]), round(lost, 4)

    assert (fight(True), fight(False)) == ((True, 0), (False, 1))


def test_a_medivac_heals_for_energy_and_a_marauder_cannot_hit_it():
    allies = [("marauder", 10, 16, {"health": 100}), ("medivac", 8, 16)]
    duel = Duel(allies, [("medivac", 15, 16), ("zealot", 31, 31)], units={"zealot": DUMMY, "medivac": {"speed": 0}})
    assert duel.last.action_masks[0, :, FIRST:].tolist() == [[1, 0], [1, 0]]
    for _ in range(2):
        duel.step(FIRST, FIRST)
    assert duel.units["health"].tolist() == [109, 150, 150, 100]
    assert duel.units["energy"][1] == pytest.approx(50 + 2 * 0.28125 - 9 * 0.33, abs=1e-4)
    for _ in range(8):
        duel.step(STOP, FIRST)
    assert duel.units["health"][0] == 125


def test_shields_return_after_ten_seconds_and_earn_nothing_twice():
    duel = Duel([("marine", 10, 16)], [("zealot", 14, 16)], units={"zealot": DUMMY})
    assert duel.step(FIRST).components[0, 1] == pytest.approx(6 / 150)
    waited = [(duel.step(STOP), duel.units["shield"][1]) for _ in range(30)]
    assert [shield for _, shield in waited] == [44] * 20 + [45, 46, 47, 48, 49] + [50] * 5
    assert not any(step.components.any() for step, _ in waited)
    assert waited[20][0].extras["standard_reward"] == pytest.approx(20 / 360)  # SMAC's own pays for it.
    again = [duel.step(FIRST).components[0, 1] for _ in range(3)]  # Two shots: the first only undoes the regrowth.
    assert (again[0], sum(again)) == (0, pytest.approx(6 / 150))


def test_farming_a_healed_enemy_earns_only_its_deepest_wound():
    enemies = [("marauder", 14, 16), ("medivac", 17, 16, {"energy": 200})]
    duel = Duel([("marine", 10, 16)], enemies, units={"marauder": DUMMY})
    steps = [duel.step(FIRST) for _ in range(60)]
    assert sum(step.components[0, 1] for step in steps) == pytest.approx(5 / 275)
    assert sum(step.extras["standard_reward"] for step in steps) > 1


def test_a_zergling_regenerates():
    duel = Duel([("zergling", 2, 2, {"health": 20})], [("marine", 30, 30)])
    for _ in range(20):
        duel.step(STOP)
    assert duel.units["health"][0] == pytest.approx(20 + 2.734, abs=1e-3)


def test_a_hurt_enemy_calls_friends_within_four():
    enemies = [("zealot", 15.5, 16), ("zealot", 19, 16), ("zealot", 23, 16)]
    duel = Duel([("stalker", 10, 16)], enemies, units={"zealot": {"speed": 0.01}})
    duel.step(FIRST)
    assert duel.units["target"][1:].tolist() == [0, 0, -1]


def test_a_masked_action_is_a_stop_unless_strict():
    duel = Duel([("marine", 0.5, 0.5)], [("marine", 30, 30)])
    duel.step(FIRST)
    assert (duel.units["x"][0], duel.batch.states()[0, -7:].argmax()) == (0.5, STOP)
    strict = Duel([("marine", 0.5, 0.5)], [("marine", 30, 30)], options={"strict": True})
    with pytest.raises(ValueError, match=r"action 6 of marine_0 is masked; use \[1, 2, 3, 4, 5\]"):
        strict.step(FIRST)


@pytest.mark.parametrize("start", [(11.5, 20.5), (25.5, 13.5), (30.5, 18.5), (20.5, 30.5), (13.5, 15.5)])
@pytest.mark.parametrize("goal", [(2.5, 12.5), (12.5, 1.5)])
def test_enemies_find_their_way_through_the_corridor(start, goal):
    keys = {"terrain": "corridor", "ally_spawn": (29, 29), "enemy_spawn": (20, 20), "attack_point": goal}
    duel = Duel([("marine", 30, 29)], [("zealot", *start)], **keys)
    walkable = walkable_cells(rectangles("corridor"))
    for _ in range(32):  # The longest route is about 33, at 1.125 a step.
        duel.step(STOP)
        assert walkable[int(duel.units["x"][1]), int(duel.units["y"][1])]
    assert np.hypot(duel.units["x"][1] - goal[0], duel.units["y"][1] - goal[1]) < 0.6


def test_three_zealots_hold_the_corridors_gap():
    guards = [("zealot", 13 + offset, 13 - offset) for offset in (-0.68, 0, 0.68)]
    swarm = [("zergling", 17 + index % 4, 17 + index // 4) for index in range(16)]
    keys = {"terrain": "corridor", "ally_spawn": (5, 5), "enemy_spawn": (20, 20), "attack_point": (4, 4)}
    duel = Duel(guards, swarm, units={"zealot": {"health": 5000}}, **keys)
    for _ in range(40):
        duel.step(STOP, STOP, STOP)
    assert (duel.units["x"] + duel.units["y"])[3:].min() > 26
    assert duel.units["health"][:3].max() < 5000


@pytest.mark.parametrize("name", ["3s_vs_5z", "5m_vs_6m", "6h_vs_8z", "27m_vs_30m", "corridor", "MMM2", "3m", "8m"])
def test_attacking_the_closest_wins_only_on_easy_maps(name):
    won = outcomes(name, "closest", 200, seed=0)["won"]
    assert won > 0.2 if name in ("3m", "8m") else won <= 0.2


@pytest.mark.parametrize("name", ["3m", "8m", "2s3z", "3s5z", "MMM"])
def test_mirror_matches_are_decided_and_fair(name):
    won, lost = outcomes(name, "attack_move", 400, seed=0).values()
    assert won + lost >= 0.8
    assert max(won, lost) <= 0.6
