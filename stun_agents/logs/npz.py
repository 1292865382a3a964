"""Logs as NumPy's .npz: an array for each column of a `Log`, and a JSON header. Nothing is pickled.

A recording that is still running, or was cut off, is one such archive for each episode, each followed by a mark.
"""

import io
import json
import mmap
from pathlib import Path
from typing import IO, Any

import numpy as np

from stun_agents import storage
from stun_agents.logs.log import COLUMNS, MAX_BYTES, Log, Widths

_MARK = b"\nend of a stun episode\n"
_KINDS = dict(zip(COLUMNS, ("i", "i", "i", "b", "f", "if", "b"), strict=True))
_ARRAY_NAMES = {
    "observations": ("observations", "obs"),
    "actions": ("actions",),
    "masks": ("masks", "action_masks", "avail_actions"),
    "active": ("active", "filled"),
    "agents": ("agents",),
}


def write(log: Log, file: IO[bytes]) -> None:
    """Write a whole log."""
    header = json.dumps(storage.marked("log", {"agents": {name: own._asdict() for name, own in log.agents.items()}}))
    np.savez(file, allow_pickle=False, header=header, **{name: getattr(log, name) for name in COLUMNS})


def episode_bytes(log: Log, first: bool) -> bytes:
    """What a recording appends for one episode."""
    archive = io.BytesIO()
    write(log, archive)
    return archive.getvalue() + _MARK


def read(path: Path) -> Log:
    """Read a log, the whole episodes of a recording, or arrays whose first axes are (episode, step, agent)."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        parts, start = [], 0
        while (end := content.find(_MARK, start)) >= 0:
            parts.append(_read_archive(path, io.BytesIO(content[start:end])))
            start = end + len(_MARK)
    if any(part.agents != parts[0].agents for part in parts):
        raise ValueError(f"{path} holds episodes of different recordings")
    return Log.join(parts or [_read_archive(path, path)]).checked()


def _read_archive(path: Path, source: Any) -> Log:
    try:
        with np.lib.npyio.NpzFile(source, allow_pickle=False) as archive:
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
            wanted = {"header", *COLUMNS, *(name for names in _ARRAY_NAMES.values() for name in names)}
            arrays = {name.lower(): np.asarray(archive[name]) for name in archive.files if name.lower() in wanted}
        header = json.loads(str(arrays["header"])) if "header" in arrays else None
    except Exception as error:  # zipfile, its decompressors and NumPy's parser each have errors of their own.
        raise ValueError(f"{path} is not a whole .npz file of plain arrays: {error}") from None
    return _from_dense(path, arrays) if header is None else _from_columns(path, header, arrays)


def _from_columns(path: Path, header: Any, arrays: dict[str, Any]) -> Log:
    content = storage.unmarked(path, "log", header)
    try:
        log = Log({name: Widths(**own) for name, own in content["agents"].items()}, *(arrays[name] for name in COLUMNS))
        widths, rows = np.array(list(log.agents.values())), (len(log),)
        size, action, mask = widths.max(0)
        shapes = (*[rows] * 4, (*rows, size), (*rows, action) if action else rows, (*rows, mask))
        whole = widths.dtype.kind == "i" and widths.min() >= 0 and 0 <= log.agent.min() <= log.agent.max() < len(widths)
        for name, shape in zip(COLUMNS, shapes, strict=True):
            whole &= arrays[name].shape == shape and arrays[name].dtype.kind in _KINDS[name]
    except KeyError, TypeError, ValueError, AttributeError:
        whole = False
    if not whole:
        raise ValueError(f"the arrays in {path} do not fit its header; copy the log again")
    return log


def _from_dense(path: Path, arrays: dict[str, Any]) -> Log:
    found = {key: arrays[name] for key, names in _ARRAY_NAMES.items() for name in names if name in arrays}
    if "observations" not in found or "actions" not in found:
        raise ValueError(f"{path} is not a log: it needs the arrays `observations` and `actions`")
    return Log.from_arrays(**found)
