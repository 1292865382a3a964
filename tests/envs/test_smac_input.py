import numpy as np
import pytest

from stun_envs import make_batch, smac_v0

DUEL = {"allies": {"marine": 1}, "enemies": {"zealot": 1}}
SCENE = {"allies": [{"x": 5, "y": 16}], "enemies": [{"x": 25, "y": 16}]}
TEXT = """limit = 40
terrain = [[0, 10, 31, 20]]
allies = { tank = 2 }
enemies = { zergling = 9 }

[units.tank]
health = 200
radius = 0.9
speed = 2
range = 6
damage = 30
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map_name": "5m_vs_7m"}, "unknown map '5m_vs_7m'; choose from: 3s_vs_5z, 5m_vs_6m.*MMM"),
        ({"map": "3m"}, "unknown option 'map'.*map_name"),
        ({"backend": "sc2"}, "unknown backend.*starcraft"),
        ({"terrain": "swamp"}, "unknown terrain 'swamp'.*flat"),
        ({"latent": [1, 0, 0]}, r"2 numbers \(conservative, aggressive\)"),
        ({"backend": "starcraft", "terrain": "flat"}, "terrain is an option of the simulator"),
        ({"backend": "starcraft", "map_name": DUEL}, "unknown map of the real game"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        smac_v0.parallel_env(**options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"enemies": {"ultralisk": 1}}, "enemies: unknown unit 'ultralisk'.*zergling"),
        ({"allies": {"marine": 0}}, "allies: the count of marine must be"),
        ({"allies": {"marine": 150, "zealot": 150}}, "allies: their number must be an integer from 1 to 200"),
        ({"allies": ["marine"]}, "allies: give a count"),
        ({"allies": {"medivac": 1}}, "healers alone"),
        ({"allies": {"marine": 1, "medivac": 1}}, "no fewer enemies"),
        ({"allies": {"stalker": 200}, "terrain": "island", "enemy_spawn": [15, 15]}, "units fit around ally_spawn"),
        ({"ally_spawn": [9, 2]}, r"ally_spawn \[9, 2\] is in a wall"),
        ({"enemy_spawn": [40, 16]}, "enemy_spawn's x must be"),
        ({"attack_point": 3}, "attack_point must be a point"),
        ({"terrain": [[5, 5, 4, 9]]}, "the east edge"),
        ({"units": {"marine": {"health": -1}}}, "unit 'marine': health must be"),
        ({"units": {"marine": {"sped": 1}}}, "unit 'marine': unknown stat 'sped'.*speed"),
        ({"units": {"tank": {"health": 1}}}, "unit 'tank': the stat 'radius' is missing"),
        ({"units": {"marine": {"projectile_speed": 1}}}, "must land"),
        ({"time": 3}, "unknown key 'time'.*limit"),
    ],
)
def test_a_bad_map_says_what_is_wrong(changes, message):
    with pytest.raises(ValueError, match=message):
        smac_v0.parallel_env(map_name=DUEL | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"allies": []}, "allies must be a list of 1"),
        ({"allies": [{"x": 5, "y": 2}]}, r"allies\[0\] is in a wall"),
        ({"allies": [{"x": 32, "y": 16}]}, r"x of the scene's allies\[0\]"),
        ({"allies": [{"x": float("nan"), "y": 16}]}, r"x of the scene's allies\[0\]"),
        ({"enemies": [{"x": 5, "y": 16, "type": "marine"}]}, "on this map it is zealot"),
        ({"enemies": [{"x": 5, "y": 16, "health": 101}]}, "from 0 to 100"),
        ({"last_actions": [7]}, r"last_actions\[0\]"),
        ({"previous": {"allies": {"health": [1]}}}, "previous allies"),
    ],
)
def test_a_bad_scene_changes_nothing(changes, message):
    env = smac_v0.parallel_env(map_name=DUEL)
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match=message):
        env.reset(options={"scene": SCENE | changes})
    np.testing.assert_array_equal(env.state(), before)


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n\r\n")])
def test_a_users_map_comes_from_a_file_and_travels_with_the_options(tmp_path, saved):
    path = tmp_path / "Siege.TOML"
    path.write_bytes(saved.encode())
    batch = make_batch(f"smac/{path}", 2)
    assert (batch.agents, batch.max_cycles) == (["tank_0", "tank_1"], 40)
    again = smac_v0.batch_env(2, **batch.layout.options)
    np.testing.assert_array_equal(again.reset(seed=1).observations, batch.reset(seed=1).observations)
    path.write_text("allies = {")
    with pytest.raises(ValueError, match=r"Siege\.TOML: "):
        smac_v0.parallel_env(map_name=path)


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="num_envs must be an integer from 1 to 139,"):
        smac_v0.batch_env(10**6, map_name="27m_vs_30m")
