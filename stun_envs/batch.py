"""The batched env protocol: episodes, latents, rewards and auto-reset, shared by every game."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from stun_envs.checks import check_count
from stun_envs.compiling import each, kernel
from stun_envs.devices import CPU, Device
from stun_envs.mixing import NO_LATENT, Mixing
from stun_envs.seats import SeatShape
from stun_envs.streams import Purpose, Streams

MAX_SEATS = 2**22
"""The most seats in one batch: envs times agents."""

MAX_OBSERVATION_BYTES = 2**32
"""The largest array of observations that one step may return."""

Script = Callable[[NDArray], NDArray]
"""One seat's actions [B], from its observations [B, D]."""


@dataclass(slots=True)
class Step:
    """One step of E envs with N seats. No later step overwrites these arrays, which are CuPy's on a GPU.

    Observations, masks and `active` are for the next step; the rest describes the step just taken.
    """

    observations: NDArray
    """float32 [E, N, D]"""
    action_masks: NDArray
    """int8 [E, N, A]"""
    active: NDArray
    """bool [E, N]: the seats that act next"""
    rewards: NDArray
    """float32 [E, N]"""
    terminated: NDArray
    """bool [E]"""
    truncated: NDArray
    """bool [E]"""
    components: NDArray
    """float32 [E, k]"""
    credits: NDArray
    """float32 [E, N, k]: the part of the components that each seat causes"""
    extras: dict[str, NDArray]
    """Each [E]: a game's further results"""
    _replaced: tuple[NDArray, NDArray] | None = field(default=None, repr=False)
    """The envs that restarted, and what they showed before"""
    _final: NDArray | None = field(default=None, repr=False)

    @property
    def final_observations(self) -> NDArray:
        """float32 [E, N, D]: what a finished env showed last; for the others, the same as `observations`."""
        if self._replaced is None:
            return self.observations
        if self._final is None:  # Copied only when asked for: with large armies, that is a seventh of a step's time.
            self._final, (envs, shown) = self.observations.copy(), self._replaced
            self._final[envs] = shown
        return self._final


class View(NamedTuple):
    """What the seats of some envs see."""

    observations: NDArray
    action_masks: NDArray
    active: NDArray


class Symmetry(NamedTuple):
    """A mirror image of play: an observation o becomes `o @ observations`, an action a `actions[a]`."""

    observations: NDArray
    actions: NDArray


class UnitRows(NamedTuple):
    """An observation in SMAC's form: 4 moves, a row for each enemy, a row for each other ally, and the unit itself.

    A row is a flag, the distance, dx, dy, health, any shield, and the type bits. The unit's own starts at health.
    """

    n_allies: int
    n_enemies: int
    ally_shields: int
    enemy_shields: int
    type_bits: int
    healers: Sequence[int]
    """The type bits of the units whose actions name allies"""

    @property
    def enemy_width(self) -> int:
        """The length of an enemy's row."""
        return 5 + self.enemy_shields + self.type_bits

    @property
    def ally_width(self) -> int:
        """The length of an ally's row."""
        return 5 + self.ally_shields + self.type_bits

    @property
    def size(self) -> int:
        """The length of an observation."""
        return self.n_enemies * self.enemy_width + self.n_allies * self.ally_width


@dataclass(frozen=True)
class Layout:
    """What a game tells its users about itself."""

    name: str
    version: int
    agents: tuple[str, ...]
    observation_spaces: dict[str, spaces.Box]
    action_spaces: dict[str, Any]
    state_space: spaces.Box
    mixing: Mixing
    options: dict[str, Any]
    """The options that the game was made with and that bear on play, except the latent"""
    perception: tuple[str, ...] = ()
    """The options that decide what an observation means"""
    variants: tuple[dict[str, Any], ...] = ()
    """Other options, with the same observations, that a teammate should also be trained for"""
    symmetries: tuple[Symmetry, ...] = ()
    unit_rows: UnitRows | None = None
    masked: bool = False
    """Whether a mask may forbid an action"""
    seat_shapes: tuple[SeatShape, ...] | None = None
    """Given where seats may differ or act continuously, or observations are of any size"""

    @property
    def has_latent(self) -> bool:
        """Otherwise each seat is paid its own reward."""
        return self.mixing != NO_LATENT


class BatchEnv(ABC):
    """E copies of a game, stepped together. A finished env restarts within the same step."""

    def __init__(
        self, num_envs: int, layout: Layout, max_cycles: int, latent: ArrayLike | None, device: Device = CPU
    ) -> None:
        widest = max(space.shape[0] for space in layout.observation_spaces.values())
        check_count(
            "num_envs", num_envs, 1, min(MAX_SEATS, MAX_OBSERVATION_BYTES // (4 * widest)) // len(layout.agents)
        )
        self.num_envs, self.device, xp = num_envs, device, device.xp
        self._own_rewards = not layout.has_latent
        self.layout = layout
        self.agents = list(layout.agents)
        self.observation_spaces = layout.observation_spaces
        self.action_spaces = layout.action_spaces
        self.mixing = layout.mixing
        self.component_names = layout.mixing.components
        self.max_cycles = max_cycles
        self._action_counts = xp.array([getattr(space, "n", 0) for space in layout.action_spaces.values()], np.int64)
        self._fault = xp.full(1, -1)
        self._streams: Streams | None = None  # Made at the first reset, so that copies of an env differ.
        self._alike = 1
        self._episodes = xp.zeros(num_envs, np.int64)
        self._ages = xp.zeros(num_envs, np.int64)
        self._latents = xp.zeros((num_envs, self.mixing.size), np.float32)
        self._held_latents = self._latents.copy()
        self._held = xp.zeros(num_envs, bool)
        self.set_latent(latent)

    @property
    def max_cycles(self) -> int:
        """The steps after which an episode is truncated."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, value: int) -> None:
        check_count("max_cycles", value, 1, 10**12)
        self._max_cycles = int(value)

    @property
    def latents(self) -> NDArray:
        """float32 [E, size]: the latents of the episodes now running."""
        if not self._held.all():
            self._require_reset("the latent is drawn")
        return self._latents.copy()

    def set_latent(self, latent: ArrayLike | None, envs: ArrayLike | None = None) -> None:
        """Change the latent of `envs` (default: all) at once, and for their later episodes.

        None lets the later episodes draw from the prior again.
        """
        chosen = self.device.put(select_envs(self.device.get(envs), self.num_envs))
        if latent is not None:
            self._latents[chosen] = self._held_latents[chosen] = self._check_latent(latent, len(chosen))
        self._held[chosen] = latent is not None

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every env's next episode or, with a seed, its first.

        `options` may hold this episode's "latent", a "scene" to start from, and "alike": until the next reset,
        so many envs in a row get the same starts. Other keys are ignored, as PettingZoo requires.
        """
        check_count("alike", alike := options.get("alike", 1) if options else 1, 1, self.num_envs)
        latent, scene = (options.get("latent"), options.get("scene")) if options else (None, None)
        latents = None if latent is None else self._check_latent(latent, self.num_envs)
        scene = None if scene is None else self._check_scene(scene)
        if seed is not None or self._streams is None:
            self._streams = Streams(seed, self.device)
            self._episodes[:] = 0
        self._alike, xp = alike, self.device.xp
        view = self._restart(xp.arange(self.num_envs), scene)
        if latents is not None:
            self._latents[:] = latents
        credits = xp.zeros((*view.active.shape, len(self.component_names)), np.float32)
        terminated, truncated = xp.zeros((2, self.num_envs), bool)
        rewards, components, extras = credits.sum(2), credits.sum(1), self._first_extras()
        return Step(*view, rewards, terminated, truncated, components, credits, extras)

    def step(self, actions: ArrayLike) -> Step:
        """Take actions shaped as `blank_actions()`, and restart the envs that finish."""
        return self.restart_finished(self.advance(actions))

    def blank_actions(self) -> NDArray:
        """Zeros to fill: int [E, N] or, if any seat is continuous, float [E, N, A] with a discrete choice first."""
        return self.device.xp.zeros((self.num_envs, len(self.agents)), np.int64)

    def advance(self, actions: ArrayLike) -> Step:
        """The first half of `step`: finished envs keep their last state and latent."""
        self._require_reset("a step")
        view, components, credits, terminated, extras = self._simulate(self._check_actions(actions))
        xp = self.device.xp
        rewards, truncated = xp.empty(credits.shape[:2], np.float32), xp.empty(self.num_envs, bool)
        team_rewards = self.mixing(self._latents, components, xp)
        self.device.run(
            _settle, self.num_envs, team_rewards, terminated, self._max_cycles, self._ages, rewards, truncated
        )
        if self._own_rewards:
            rewards = credits[..., 0] * len(self.agents)
        return Step(*view, rewards, terminated, truncated, components, credits, extras)

    def restart_finished(self, step: Step) -> Step:
        """The second half of `step`: start the next episode of every env that `step` finished."""
        finished = (step.terminated | step.truncated).nonzero()[0]
        if len(finished):
            step._replaced = finished, step.observations[finished]
            view = self._restart(finished, None)
            step.observations[finished], step.action_masks[finished], step.active[finished] = view
        return step

    def states(self) -> NDArray:
        """float32 [E, S]: the global state of the episodes now running, without the latent."""
        self._require_reset("there is a state")
        return self._states()

    def overviews(self) -> NDArray:
        """float32 [E, N, S]: what a critic should know of the state, for each seat. By default, all of it."""
        return self.states()[:, None].repeat(len(self.agents), 1)

    def expert(self, agent: str) -> Script | None:
        """How the game's scripted expert plays this seat, if it has one."""
        return None

    def masks_of(self, observations: NDArray) -> NDArray | None:
        """The masks [B, A] that go with observations [B, D], in a game where those decide them."""
        return None

    def close(self) -> None:  # noqa: B027  Most games hold nothing.
        """Release what the game holds outside this process."""

    def draw(self, env: int = 0, teammates: Collection[str] = ()) -> NDArray:
        """A picture of one env, uint8 [height, width, 3], with the seats in `teammates` marked."""
        self._require_reset("rendering")
        check_count("env", env, 0, self.num_envs - 1)
        return self._draw(env, [agent in teammates for agent in self.agents])

    @abstractmethod
    def _start(self, envs: NDArray, scene: Any) -> View:
        """Begin an episode in `envs`, from `_uniforms` or from a checked scene."""

    @abstractmethod
    def _simulate(self, actions: NDArray) -> tuple[View, NDArray, NDArray, NDArray, dict[str, NDArray]]:
        """Apply checked actions; return the view, components, credits, terminated and extras, all new."""

    @abstractmethod
    def _states(self) -> NDArray: ...

    @abstractmethod
    def _draw(self, env: int, is_teammate: Sequence[bool]) -> NDArray: ...

    def _check_scene(self, scene: Any) -> Any:
        raise ValueError(f"{self.layout.name} cannot start from a scene")

    def _first_extras(self) -> dict[str, NDArray]:
        return {}

    def _uniforms(self, envs: NDArray, size: int, purpose: Purpose = Purpose.START) -> NDArray:
        assert self._streams is not None
        moments = self._episodes[envs] if purpose != Purpose.STEP else (self._episodes[envs] << 32) + self._ages[envs]
        return self._streams.uniforms(purpose, envs // self._alike, moments, size)

    def _restart(self, envs: NDArray, scene: Any) -> View:
        drawn = self.mixing.from_uniforms(self._uniforms(envs, self.mixing.size, Purpose.LATENT))
        self._latents[envs] = np.where(self._held[envs, None], self._held_latents[envs], drawn)
        self._ages[envs] = 0
        view = self._start(envs, scene)
        self._episodes[envs] += 1
        return view

    def _require_reset(self, what: str) -> None:
        if self._streams is None:
            raise RuntimeError(f"call reset() before {what}")

    def _check_latent(self, latent: ArrayLike, rows: int) -> NDArray:
        return self.device.put(self.mixing.check(self.device.get(latent), rows))

    def _check_actions(self, actions: ArrayLike) -> NDArray:
        given = self.device.put(actions)
        if given.shape != (self.num_envs, len(self.agents)) or given.dtype.kind not in "iu":
            wanted = f"integers of shape ({self.num_envs}, {len(self.agents)}), one per env and seat"
            raise ValueError(f"actions must be {wanted}; got {given.dtype} of shape {given.shape}")
        checked = self.device.xp.ascontiguousarray(given, np.int64)
        self.device.run(_find_fault, self.num_envs, checked, self._action_counts, self._fault)
        if (position := self._fault.item()) >= 0:
            self._fault[0] = -1
            env, seat = divmod(position, len(self.agents))
            wanted = f"0 to {self._action_counts[seat] - 1}"
            raise ValueError(f"the action {given[env, seat]} of {self._place(env, seat)} is out of range; use {wanted}")
        return checked

    def _place(self, env: int, seat: int) -> str:
        return self.agents[seat] + (f" in env {env}" if self.num_envs > 1 else "")


def select_envs(envs: ArrayLike | None, num_envs: int) -> NDArray:
    """The indices that an index, a list of them or a mask picks out of a batch. None picks all."""
    everything = np.arange(num_envs)
    if envs is None:
        return everything
    try:
        return np.atleast_1d(everything[np.asarray(envs) if np.size(envs) else []])
    except IndexError:
        wanted = f"indices from 0 to {num_envs - 1}, or a mask of that many envs"
        raise ValueError(f"envs must be {wanted}, not {envs!r}") from None


@kernel
def _find_fault(actions: NDArray, counts: NDArray, fault: NDArray) -> None:
    """Replace the -1 in `fault` with the flat index of an action that is out of range."""
    for env in each(len(actions)):
        for seat in range(actions.shape[1]):
            if not 0 <= actions[env, seat] < counts[seat] and fault[0] < 0:
                fault[0] = env * actions.shape[1] + seat


@kernel
def _settle(
    team_rewards: NDArray,
    terminated: NDArray,
    max_cycles: int,
    ages: NDArray,
    rewards: NDArray,
    truncated: NDArray,
) -> None:
    """Give every seat the team's reward and move the clocks; one call, as a single env pays for each."""
    for env in each(len(ages)):
        ages[env] += 1
        truncated[env] = ages[env] >= max_cycles and not terminated[env]
        for seat in range(rewards.shape[1]):
            rewards[env, seat] = team_rewards[env]
