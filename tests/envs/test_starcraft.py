"""The real game's adapter, on a small fake of `StarCraft2Env` that has its traps."""

import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from stun_envs import smac_v0


class FakeGame:
    """3s_vs_3z, in which an attack takes 75 from an enemy's health and leaves its shield."""

    failure = None
    running: list = []  # noqa: RUF012

    def __init__(self, map_name, seed, continuing_episode):
        self.seed, self.marks_timeouts, self.episodes, self.drops = seed, continuing_episode, 0, False

    def reset(self):
        if not self.episodes:
            self.running.append(self)
        if self.failure:
            raise self.failure
        self.agents, self.enemies = ({i: self.unit(*stats) for i in range(3)} for stats in ((80, 80), (100, 50)))
        self.steps = 0

    def unit(self, health, shield):
        return SimpleNamespace(health=health, shield=shield, energy=0, weapon_cooldown=0, pos=SimpleNamespace(x=9, y=9))

    def step(self, actions):
        assert all(mask[action] for mask, action in zip(self.get_avail_actions(), actions, strict=True))
        self.steps, self.actions = self.steps + 1, actions
        for enemy in (self.enemies[action - 6] for action in actions if action >= 6):
            enemy.health = max(enemy.health - 75, 0)
        if self.drops:
            return 0, True, {}
        won = not any(enemy.health for enemy in self.enemies.values())
        timeout = {"episode_limit": True} if self.steps == 5 and self.marks_timeouts else {}
        self.episodes += won or self.steps == 5
        return 99, won or self.steps == 5, {"battle_won": won} | timeout

    def get_avail_actions(self):
        alive = [0, 1, 1, 1, 1, 0, *(enemy.health > 0 for enemy in self.enemies.values())]
        return [alive if agent.health else [1] + [0] * 8 for agent in self.agents.values()]

    def get_obs(self):
        return [np.full(36, 0.5)] * 3

    def get_state(self):
        return np.full(54, 0.25)

    def close(self):
        if self in self.running:
            self.running.remove(self)


@pytest.fixture
def env(monkeypatch):
    monkeypatch.setitem(sys.modules, "smac.env", SimpleNamespace(StarCraft2Env=FakeGame))
    monkeypatch.setattr(FakeGame, "running", [])
    return smac_v0.parallel_env(map_name="3s_vs_3z", backend="starcraft", latent=[0, 1], render_mode="rgb_array")


def step(env, *actions):
    _, rewards, terminated, truncated, infos = env.step(dict(zip(env.agents, actions, strict=True)))
    return rewards["stalker_0"], terminated["stalker_0"], truncated["stalker_0"], infos["stalker_0"]


def test_it_looks_like_the_simulator(env):
    simulated = smac_v0.parallel_env(map_name="3s_vs_3z")
    (observations, infos), (_, expected) = env.reset(seed=0), simulated.reset(seed=0)
    assert infos.keys() == expected.keys() and infos["stalker_0"].keys() == expected["stalker_0"].keys()
    assert env.unwrapped.layout.options == simulated.unwrapped.layout.options
    assert simulated.observation_space("stalker_0").contains(observations["stalker_0"])
    assert simulated.state_space.contains(env.state())
    assert env.render().ndim == 3


def test_a_win_counts_the_shields_that_the_dead_keep(env):
    env.reset(seed=0)
    first, last = step(env, 6, 7, 8), step(env, 6, 7, 8)
    assert (first[:3], last[:3]) == ((0.5, False, False), (0.5, True, False))
    assert last[3]["battle_won"]
    assert first[3]["standard_reward"] + last[3]["standard_reward"] == pytest.approx(20)


def test_masked_actions_never_reach_the_game_and_a_timeout_truncates(env):
    env.reset(seed=0)
    step(env, 1, 1, 1)
    FakeGame.running[0].agents[2].health = 0
    env.unwrapped._batch._view([0])  # As if it had died in that step.
    endings = [step(env, 5, 0, 4)[1:3] for _ in range(4)]
    assert FakeGame.running[0].actions == [1, 1, 0]
    assert endings == [(False, False)] * 3 + [(False, True)]


def test_a_lost_connection_truncates_with_no_reward(env):
    env.reset(seed=0)
    FakeGame.running[0].drops = True
    assert step(env, 6, 6, 6)[:3] == (0, False, True)


def test_resets_never_leave_a_second_game_running_and_a_seed_relaunches(env):
    seeds = []
    for seed, steps in ((0, 0), (None, 1), (None, 5), (None, 0), (1, 0), (0, 0)):
        env.reset(seed=seed)
        (game,) = FakeGame.running
        seeds.append(game.seed)
        for _ in range(steps):
            step(env, 1, 1, 1)
    assert seeds[0] == seeds[1] == seeds[5] != seeds[4]
    assert seeds[2] == seeds[3]
    env.close()
    assert not FakeGame.running


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (FileNotFoundError(2, "No such file or directory", "StarCraftII/Versions"), "install it, and set SC2PATH"),
        (ValueError("Map 'SMAC_Maps/3s_vs_3z.SC2Map' not found."), "no map file 3s_vs_3z.SC2Map; copy the folder"),
    ],
)
def test_a_missing_game_and_a_missing_map_are_told_apart(env, monkeypatch, failure, message):
    monkeypatch.setattr(FakeGame, "failure", failure)
    with pytest.raises(FileNotFoundError, match=message):
        env.reset()
    assert not FakeGame.running


def test_no_package_and_the_automl_package_are_told_apart(monkeypatch):
    with pytest.raises(ImportError, match=r"smac package of oxwhirl; run: pip install .*--no-deps .git\+https"):
        smac_v0.parallel_env(backend="starcraft")
    automl = ModuleType("smac")
    automl.__path__ = []
    monkeypatch.setitem(sys.modules, "smac", automl)
    with pytest.raises(ImportError, match="AutoML tool; run: pip uninstall smac"):
        smac_v0.parallel_env(backend="starcraft")
