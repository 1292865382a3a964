"""The real game, through oxwhirl's `StarCraft2Env`, behind the batch protocol."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs.batch import Step, View
from stun_envs.checks import check_count
from stun_envs.devices import CPU
from stun_envs.smac.config import SmacConfig
from stun_envs.smac.game import SmacBatch
from stun_envs.smac.records import FIRST_TARGET, NO_OP, STOP
from stun_envs.smac.scoring import score

MAX_GAMES = 64
"""Each env of a batch is a running copy of the game."""

# SMAC and pysc2 ask for pygame, which has no build for this Python and would overwrite pygame-ce.
_INSTALL = (
    'pip install "protobuf<3.21" absl-py portpicker s2clientprotocol websocket-client && '
    'pip install --no-deps "git+https://github.com/oxwhirl/smac.git@d6aab33" pysc2'
)


class StarCraftBatch(SmacBatch):
    """Observations, masks and states are the game's. Rewards are ours, from the game's units."""

    def __init__(self, num_envs: int, config: SmacConfig) -> None:
        check_count("num_envs", num_envs, 1, MAX_GAMES)
        super().__init__(num_envs, config, CPU)
        self._make_game = _game_class()
        self._games: list[Any] = [None] * num_envs
        self._stepped = np.zeros(num_envs, bool)
        self._finished_one = np.zeros(num_envs, bool)
        self._seed: int | None = None

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        # A seed reaches the game only at its launch, so the games are launched again unless they just were.
        untouched = seed == self._seed and not (self._stepped | self._finished_one).any()
        if seed is not None and not untouched:
            self.close()
            self._seed = seed
        return super().reset(seed, options)

    def close(self) -> None:
        """Stop the games. A later reset launches them again."""
        for env in range(self.num_envs):
            self._stop(env)

    def _stop(self, env: int) -> None:
        game, self._games[env] = self._games[env], None
        self._stepped[env] = self._finished_one[env] = False
        if game is not None:
            game.close()

    def _start(self, envs: NDArray, scene: None) -> View:
        for env, draw in zip(envs.tolist(), self._uniforms(envs, 1)[:, 0], strict=True):
            # Until its first episode has ended, SMAC's reset launches a second game and leaves the first running.
            if self._stepped[env] and not self._finished_one[env]:
                self._stop(env)
            if self._games[env] is None:
                self._games[env] = self._launch(int(draw * 2**31))
            elif self._stepped[env]:
                self._games[env].reset()
            self._stepped[env] = False
            self._units[env] = self._fresh
            self._copy_units(env)
        return self._view(envs)

    def _launch(self, seed: int) -> Any:
        # Only with `continuing_episode` does SMAC tell a timeout from a real ending.
        game = self._make_game(map_name=self.config.map_name, seed=seed, continuing_episode=True)
        try:
            game.reset()
        except BaseException as error:
            game.close()
            if advice := _advice(error, self.config.map_name):
                raise FileNotFoundError(advice) from error
            raise
        return game

    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        if None in self._games:
            raise RuntimeError("the game was closed; call reset() before a step")
        allowed = np.take_along_axis(self._masks, actions[..., None], 2)[..., 0]
        orders = np.where(allowed, actions, np.where(self._masks[..., NO_OP], NO_OP, STOP))
        n_allies = len(self.agents)
        heals = self._stats["healing"][:n_allies] > 0
        self._units["fired"][:, :n_allies] = orders >= FIRST_TARGET
        self._units["victim"][:, :n_allies] = orders - FIRST_TARGET + n_allies * ~heals
        for env, game in enumerate(self._games):
            _, over, info = game.step(orders[env].tolist())
            self._stepped[env] = True
            self._finished_one[env] |= bool(over and info)
            if info:  # It is empty when the connection was lost, and then the units are stale.
                self._copy_units(env)
            if over and (not info or info.get("episode_limit")):
                self._ages[env] = self.max_cycles
        return self._view(np.arange(self.num_envs)), *score(self.device, self._units, self._stats, n_allies)

    def _copy_units(self, env: int) -> None:
        game = self._games[env]
        theirs = [side[index] for side in (game.agents, game.enemies) for index in range(len(side))]
        values = [(u.pos.x, u.pos.y, u.health, u.shield, u.energy, u.weapon_cooldown) for u in theirs]
        for name, column in zip(("x", "y", "health", "shield", "energy", "cooldown"), np.array(values).T, strict=True):
            self._units[name][env] = column

    def _view(self, envs: NDArray) -> View:
        games = [self._games[env] for env in envs]
        self._masks[envs] = masks = np.array([game.get_avail_actions() for game in games], np.int8)
        return View(np.array([game.get_obs() for game in games], np.float32), masks, masks[..., NO_OP] == 0)

    def _check_scene(self, scene: Any) -> None:
        raise ValueError('the real game cannot start from a scene; use backend="simulator"')

    def _states(self) -> NDArray:
        return np.array([game.get_state() for game in self._games], np.float32)


def _game_class() -> Any:
    """Imported only here, since importing SMAC parses absl's global flags."""
    try:
        return importlib.import_module("smac.env").StarCraft2Env
    except ModuleNotFoundError as error:
        if error.name == "smac":
            advice = f'backend="starcraft" needs the smac package of oxwhirl; run: {_INSTALL}'
        elif error.name == "smac.env":
            advice = f"the installed smac is the unrelated AutoML tool; run: pip uninstall smac && {_INSTALL}"
        else:
            advice = f"the smac package lacks {error.name}; run: {_INSTALL}"
        raise ImportError(advice) from error
    except TypeError as error:
        raise ImportError('pysc2 does not load with a new protobuf; run: pip install "protobuf<3.21"') from error


def _advice(error: BaseException, map_name: str) -> str | None:
    if isinstance(error, ValueError | OSError) and ".SC2Map" in str(error):
        return (
            f"StarCraft II has no map file {map_name}.SC2Map; copy the folder smac/env/starcraft2/maps/SMAC_Maps "
            f"of oxwhirl's repository to {Path('$SC2PATH', 'Maps', 'SMAC_Maps')}"
        )
    if isinstance(error, FileNotFoundError) or type(error).__name__ == "SC2LaunchError":
        return f"StarCraft II was not found or did not start ({error}); install it, and set SC2PATH to its folder"
    return None
