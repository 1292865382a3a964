"""`record`: an env that saves its play, an episode at a time."""

import os
import weakref
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from pettingzoo import ParallelEnv

from stun_agents import storage
from stun_agents.logs.files import read_log, write_log, writer_for
from stun_agents.logs.log import MAX_BYTES, Log, Widths
from stun_agents.seating import SeatedEnv, Turn, seat_spaces, teammates_in
from stun_envs.seats import flat, observation_size, require_parallel


class RecordedEnv(SeatedEnv):
    """`env` as it is. Seats that wrappers inside it hide are recorded too."""

    def __init__(self, env: ParallelEnv, path: Path, overwrite: bool) -> None:
        super().__init__(env, ())
        self._recorder = _Recorder(path, overwrite, seat_spaces(env))
        self.mark_teammates(())
        self._finish = weakref.finalize(self, self._recorder.finish)  # Also when the program ends without close().

    def mark_teammates(self, agents: Sequence[str]) -> None:
        """Give these seats the role of teammate. A teammate's `wrap` does it for you."""
        self._recorder.teammates = {*agents, *teammates_in(self.env)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        """Start an episode. One that was left unfinished is saved as far as it got."""
        self._recorder.end_episode()
        return super().reset(seed, options)

    def close(self) -> None:
        """Finish the log, and close the env."""
        try:
            self._finish()
        finally:
            super().close()

    def __getstate__(self) -> NoReturn:
        raise TypeError("copies of a recording env would share one file; call record() on each, with its own path")

    def _witness(self, turn: Turn) -> None:
        if not self._finish.alive:
            raise RuntimeError("the log was finished by close(); call record() again, with a new path")
        self._recorder.add(turn)
        if not self.running:
            self._recorder.end_episode()


class _Recorder:
    def __init__(self, path: Path, overwrite: bool, spaces: dict[str, tuple[Any, Any]]) -> None:
        self._writer, self._path = writer_for(path, overwrite), path.resolve()
        self._places = {agent: place for place, agent in enumerate(spaces)}
        self._widths = {str(agent): _widths(agent, *own) for agent, own in spaces.items()}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.touch(exist_ok=overwrite)  # So that a second recording is refused, and a bad path shows now.
        self._process, self._episodes, self._steps, self._size = os.getpid(), 0, 0, 0
        self._rows: list[tuple[Any, ...]] = []
        self.teammates: set[str] = set()

    def add(self, turn: Turn) -> None:
        for agent, place in self._places.items():
            if agent in turn.observations and turn.actions.get(agent) is not None:
                seen, taken = flat(turn.observations[agent]), flat(turn.actions[agent])
                self._rows.append((self._steps, place, agent in self.teammates, seen, taken, turn.masks.get(agent)))
        self._steps += 1

    def end_episode(self) -> None:
        rows, self._rows, self._steps = self._rows, [], 0
        if not rows:
            return
        content = self._writer.episode_bytes(self._as_log(rows), not self._episodes)
        if self._size + len(content) > MAX_BYTES:
            raise ValueError(f"{self._path} has reached the limit of {MAX_BYTES:,} bytes; record to a new file")
        if self._episodes:
            self._append(content)
        else:  # An earlier file is given up only now, when there is something to put in its place.
            with storage.replacing(self._path) as scratch:
                scratch.write_bytes(content)
        self._episodes, self._size = self._episodes + 1, self._size + len(content)

    def _append(self, content: bytes) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(content)
        except BaseException:  # Such as a full disk, or Ctrl-C.
            os.truncate(self._path, self._size)
            raise

    def finish(self) -> None:
        if os.getpid() != self._process or not self._path.exists():
            return
        self.end_episode()
        if not self._path.stat().st_size:
            self._path.unlink()
        elif self._episodes and self._path.suffix.lower() == ".npz":
            write_log(read_log(self._path), self._path, overwrite=True)

    def _as_log(self, rows: list[tuple[Any, ...]]) -> Log:
        steps, places, teammates, *vectors = zip(*rows, strict=True)
        if not self._episodes and all(mask is None for mask in vectors[2]):
            self._widths = {name: own._replace(mask=0) for name, own in self._widths.items()}
        widths = list(self._widths.values())
        size, action, mask = np.max(widths, 0)
        observations, actions = np.zeros((len(rows), size), np.float32), np.zeros((len(rows), action or 1), np.float32)
        masks = np.zeros((len(rows), mask), bool)
        for row, (place, seen, taken, allowed) in enumerate(zip(places, *vectors, strict=True)):
            own = widths[place]
            observations[row, : own.observation], actions[row, : own.action or 1] = seen, taken
            masks[row, : own.mask] = True if allowed is None or not own.mask else allowed
        keys = (np.full(len(rows), self._episodes), np.array(steps), np.array(places, np.int32), np.array(teammates))
        return Log(self._widths, *keys, observations, actions if action else actions[:, 0].astype(np.int64), masks)


def _widths(agent: str, observations: Any, actions: Any) -> Widths:
    if actions.shape is None:
        raise ValueError(f"{agent} plays {actions}; a log holds actions that are numbers or arrays")
    if hasattr(actions, "n") and not actions.shape and actions.start == 0:
        return Widths(observation_size(observations), 0, int(actions.n))
    return Widths(observation_size(observations), int(np.prod(actions.shape)), 0)


def record(env: ParallelEnv, path: str | PathLike[str], *, overwrite: bool = False) -> RecordedEnv:
    """Save everything that is played in `env` to `path`, which ends in .npz or .csv.

    Each episode is written as it ends, so a crash loses only the one that is running. Call `close()` when done.
    """
    require_parallel(env, "record")
    return RecordedEnv(env, Path(path), overwrite)
