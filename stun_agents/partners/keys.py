"""A person at the keyboard as a partner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.protocol import Choose, Partner, Seat
from stun_envs.smac.records import FIRST_MOVE, FIRST_TARGET, STOP

_PARTICLE_MOVES = {"left": 1, "right": 2, "down": 3, "up": 4}
_SMAC_MOVES = {name: FIRST_MOVE + way for way, name in enumerate(("up", "down", "right", "left"))}
_ATTACK = "space"


@dataclass(eq=False)
class Keyboard(Partner):
    """What `keyboard` returns."""

    keys: Mapping[str, Any] | None
    idle: Any
    latent: ArrayLike | None = None
    _held: list[str] = field(default_factory=list)
    _tapped: list[str] = field(default_factory=list)

    _needs_trial: ClassVar[bool] = False

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        space, keys, idle = seat.action_space, self.keys, self.idle
        discrete = isinstance(space, spaces.Discrete)
        if keys is None:
            if not discrete:
                raise ValueError(f'{seat.name} plays {space}; say what each key does, as in keyboard({{"up": action}})')
            usual = {str(digit): digit for digit in range(10)} | (_SMAC_MOVES if seat.unit_rows else _PARTICLE_MOVES)
            keys = {name: action for name, action in usual.items() if action in space}
        if idle is None:
            idle = STOP if seat.unit_rows else space.start if discrete else np.zeros(space.shape, space.dtype)
        for name, action in {**keys, "no key": idle}.items():
            if np.asarray(action, space.dtype) not in space:
                raise ValueError(f"{name!r} is set to the action {action!r}, but {seat.name} plays {space}")
        return partial(self._choose, seat, {name.lower(): action for name, action in keys.items()}, idle)

    def _choose(
        self, seat: Seat, keys: dict[str, Any], idle: Any, observations: Any, masks: NDArray | None, first: Any
    ) -> ArrayLike:
        pressed = self.pressed()
        return [
            _action(seat, keys, idle, pressed, seen, None if masks is None else masks[row])
            for row, seen in enumerate(observations)
        ]

    def pressed(self, peek: bool = False) -> list[str]:
        """The keys that are held, or were tapped since the last step, latest first. A `peek` uses up no tap."""
        from stun_envs.drawing import pygame

        if not pygame.display.get_init():
            raise RuntimeError('keys reach a program through its window; make the env with render_mode="human"')
        for event in pygame.event.get((pygame.KEYDOWN, pygame.KEYUP)):
            name = pygame.key.name(event.key)
            self._held = [other for other in self._held if other != name]
            if event.type == pygame.KEYDOWN:
                self._held.append(name)
                self._tapped.append(name)
        names, self._tapped = (self._held + self._tapped)[::-1], self._tapped if peek else []
        return names


def _action(seat: Seat, keys: dict[str, Any], idle: Any, pressed: list[str], seen: Any, mask: NDArray | None) -> Any:
    """The action of the latest key whose action is allowed."""
    if (rows := seat.unit_rows) and mask is not None and mask[FIRST_TARGET:].any():
        distances = seen[len(_SMAC_MOVES) + 1 :: rows.enemy_width][: rows.n_enemies]
        keys = {_ATTACK: FIRST_TARGET + np.where(mask[FIRST_TARGET:], distances, np.inf).argmin()} | keys
    wishes = [*(keys[name] for name in pressed if name in keys), idle]
    return wishes[0] if mask is None else next((action for action in wishes if mask[action]), mask.argmax())


def keyboard(keys: Mapping[str, Any] | None = None, *, idle: Any = None, latent: ArrayLike | None = None) -> Keyboard:
    """A person, whose keys come through the env's pygame window. A held key repeats, and a tap counts once.

    Args:
        keys: An action for each key, by pygame's name for it, such as "left", "a" or "space". By default the arrows
            move, as in our envs and mpe2's, a digit takes that action, and on SMAC the space bar attacks.
        idle: The action when no key is down. By default, staying put.
        latent: What the person wants.
    """
    if keys is not None and not (isinstance(keys, Mapping) and all(isinstance(name, str) for name in keys)):
        raise TypeError('keys must be a dict from a key\'s name to an action, such as {"left": 1}')
    return Keyboard(keys, idle, latent)
