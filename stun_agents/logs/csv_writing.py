"""Writing a log as CSV, with a row for each agent and step."""

import io
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stun_agents.logs.log import Log

TEXT_MARK = "'"
"""Put before a name that a spreadsheet could take for a formula, a number or a date."""


def write(log: Log, file: IO[bytes], header: bool = True) -> None:
    """Write the rows, and by default the header above them."""
    widths = np.array(list(log.agents.values()))
    own, actions = widths[log.agent], log.actions.reshape(len(log), -1)
    columns = {"episode": log.episode, "step": log.step}
    table = {name: pl.Series(values) for name, values in columns.items()}
    table["agent"] = pl.Series([as_text(name) for name in log.agents])[log.agent]
    if not widths[:, 1].all():
        table["action"] = _blanked(np.where(own[:, 1], 0, actions[:, 0]).astype(np.int64), own[:, 1] > 0)
    for prefix, kind, values in (
        ("action", 1, actions),
        ("obs", 0, log.observations),
        ("mask", 2, log.masks.view("i1")),
    ):
        for index in range(widths[:, kind].max()):
            table[f"{prefix}_{index}"] = _blanked(values[:, index], own[:, kind] <= index)
    table["role"] = pl.Series(["partner", "teammate"])[log.teammate.astype(np.int32)]
    if header:
        file.write(",".join(table).encode() + b"\n")
    file.flush()
    # Quotes keep a name in one cell, whichever separator a spreadsheet expects.
    pl.DataFrame(table).write_csv(file, include_header=False, quote_style="non_numeric")


def episode_bytes(log: Log, first: bool) -> bytes:
    """What a recording appends for one episode."""
    text = io.BytesIO()
    write(log, text, first)
    return text.getvalue()


def _blanked(values: NDArray, empty: NDArray) -> pl.Series:
    column = pl.Series(values)
    return column.scatter(empty.nonzero()[0], None) if empty.any() else column


def as_text(name: str) -> str:
    """A name as a spreadsheet will leave it."""
    plain = name[:1].isalpha() and name.lower() not in ("true", "false") and name == name.strip()
    return name if plain else TEXT_MARK + name
