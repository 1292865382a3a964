"""A log in memory: a table with a row for each agent and step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_BYTES = 2**32
"""The largest log, on disk or in memory."""

MAX_AGENTS = 4096
COLUMNS = ("episode", "step", "agent", "teammate", "observations", "actions", "masks")


class Widths(NamedTuple):
    """How many columns of the padded arrays are one agent's. A discrete action has width 0, as has no mask."""

    observation: int
    action: int
    mask: int


@dataclass(frozen=True, eq=False)
class Log:
    """R rows, in order of episode, step and agent. Each holds an observation and the action taken on it."""

    agents: Mapping[str, Widths]
    """By name"""
    episode: NDArray
    """int64 [R]"""
    step: NDArray
    """int64 [R]"""
    agent: NDArray
    """int32 [R]: the place of the row's agent in `agents`"""
    teammate: NDArray
    """bool [R]: whether a teammate took the action"""
    observations: NDArray
    """float32 [R, D], padded with zeros"""
    actions: NDArray
    """int64 [R] or, if any agent acts continuously, float32 [R, A] with a discrete action first"""
    masks: NDArray
    """bool [R, M]; M is 0 if no agent has masks"""

    def __len__(self) -> int:
        return len(self.step)

    @classmethod
    def from_arrays(
        cls,
        observations: ArrayLike,
        actions: ArrayLike,
        masks: ArrayLike | None = None,
        *,
        agents: Sequence[str] | None = None,
        active: ArrayLike | None = None,
    ) -> Log:
        """A log from arrays whose first axes are (episode, step, agent).

        Args:
            observations: [E, T, N, D]. A last step more than the actions have is left out.
            actions: Integers [E, T, N] or [E, T, N, 1], or continuous actions [E, T, N, A].
            masks: [E, T, N, A].
            agents: The N names; by default agent_0, agent_1 and so on.
            active: Flags [E, T, N], [E, T, 1] or [E, T] for what is real play, where episodes are padded.
        """
        seen, taken = np.asarray(observations), np.asarray(actions)
        if taken.ndim == 4 and taken.shape[3] == 1 and taken.dtype.kind in "iu":
            taken = taken[..., 0]
        if (
            seen.ndim < 4
            or 0 in (*seen.shape[3:], *taken.shape[3:])
            or taken.ndim not in (3, 4)
            or not {seen.dtype.kind, taken.dtype.kind} <= set("fiub")
        ):
            raise ValueError(
                "observations must be numbers [episodes, steps, agents, size], and actions [episodes, steps, agents]; "
                f"got {seen.dtype} {seen.shape} and {taken.dtype} {taken.shape}"
            )
        axes = taken.shape[:3]

        def aligned(name: str, values: ArrayLike) -> NDArray:
            array = np.atleast_3d(values)
            if (
                array.shape[0] != axes[0]
                or array.shape[1] - axes[1] not in (0, 1)
                or array.shape[2] not in (1, axes[2])
            ):
                raise ValueError(f"{name} begin with the axes {array.shape[:3]}, but actions with {axes}")
            return np.broadcast_to(array[:, : axes[1]], (*axes, *array.shape[3:]))

        places = aligned("active flags", np.ones(axes) if active is None else active).reshape(axes).nonzero()
        names = [f"agent_{index}" for index in range(axes[2])] if agents is None else list(map(str, np.ravel(agents)))
        if len(set(names)) != len(names) or not len(names) == axes[2] == seen.shape[2]:
            raise ValueError(f"give observations, actions and a name of its own for each of {axes[2]} agents")
        count = len(places[0])
        if not count:
            raise ValueError("the arrays hold no step of play")
        rows = aligned("observations", seen)[places].reshape(count, -1).astype(np.float32, copy=False)
        allowed = np.zeros((count, 0)) if masks is None else aligned("masks", masks)[places].reshape(count, -1)
        widths = Widths(rows.shape[1], sum(taken.shape[3:]), allowed.shape[1])
        keys = (places[0], places[1], places[2].astype(np.int32), np.zeros(count, bool))
        return cls(dict.fromkeys(names, widths), *keys, rows, taken[places], allowed != 0).checked()

    @classmethod
    def join(cls, logs: Sequence[Self]) -> Self:
        """The rows of logs that have the same agents and widths."""
        if len(logs) == 1:
            return logs[0]
        return cls(logs[0].agents, *(np.concatenate([getattr(log, name) for log in logs]) for name in COLUMNS))

    def describe(self, row: int) -> str:
        """Where a row is in the play."""
        return f"episode {self.episode[row]}, step {self.step[row]} of {list(self.agents)[self.agent[row]]}"

    def checked(self, locate: Callable[[int], str] | None = None) -> Self:
        """This log with its rows in order, or an error that begins with where `locate` says the row at fault is."""
        locate = locate or self.describe
        if len(self.agents) > MAX_AGENTS:
            raise ValueError(f"a log may have at most {MAX_AGENTS:,} agents, not {len(self.agents):,}")

        def refuse(rows: Any, problem: str) -> None:
            if rows.any():
                raise ValueError(f"{locate(int(rows.argmax()))}: {problem}")

        actions = self.actions.reshape(len(self), -1)
        refuse(~np.isfinite(self.observations).all(1), "the observation holds a NaN or an infinity")
        refuse(~np.isfinite(actions).all(1), "the action holds a NaN or an infinity")
        discrete, chosen = np.array([not each.action for each in self.agents.values()])[self.agent], actions[:, 0]
        refuse(discrete & ((chosen < 0) | (chosen > 2**24) | (chosen % 1 != 0)), "an action is a whole number from 0")
        order = np.lexsort((self.agent, self.step, self.episode))
        repeats = np.all([np.diff(key[order]) == 0 for key in (self.episode, self.step, self.agent)], 0).nonzero()[0]
        if len(repeats):
            at = repeats[order[repeats + 1].argmin()]
            first, again = order[at], order[at + 1]
            raise ValueError(f"{locate(again)}: {self.describe(again)} is repeated; it is first at {locate(first)}")
        log = replace(self, actions=self.actions.astype(np.int64 if self.actions.ndim == 1 else np.float32, copy=False))
        if (np.diff(order) > 0).all():
            return log
        return replace(log, **{name: getattr(log, name)[order] for name in COLUMNS})
