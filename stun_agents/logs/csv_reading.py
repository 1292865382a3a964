"""Reading a CSV log, as a program wrote it or as a spreadsheet saved it again."""

import csv
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stun_agents.logs.csv_writing import TEXT_MARK
from stun_agents.logs.log import MAX_AGENTS, MAX_BYTES, Log, Widths
from stun_envs.seats import natural

_KEYS = ("episode", "step", "agent")
_VECTORS = ("obs", "action", "mask")
_LINES_ABOVE, _CELLS_AT_ONCE, _LONGEST_LINE = 100, 2**20, 2**22
_NUMBERED = re.compile(rf"({'|'.join(_VECTORS)})[_ ]?(\d{{1,9}})")


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    line_end: str
    names: list[str]
    """Of every column, with one that does not concern us as "?" and its place"""

    def vector(self, prefix: str) -> list[str]:
        return [f"{prefix}_{index}" for index in range(sum(name.startswith(f"{prefix}_") for name in self.names))]


def read(path: Path) -> Log:
    """Read a CSV log. An error names the line at fault."""
    header = _find_header(path)
    # The column after the last catches rows that have too many cells.
    schema = dict.fromkeys([*header.names, "?"], pl.String)
    cells = pl.scan_csv(
        path.read_bytes().rpartition(header.line_end.encode())[0] if _torn_line(path, header) else path,
        has_header=False,
        separator=header.separator,
        eol_char=header.line_end,
        skip_lines=header.line,
        schema=schema,
        row_index_name="line",
        row_index_offset=header.line + 1,
        truncate_ragged_lines=True,
        missing_columns="insert",
        encoding="utf8-lossy",
        raise_if_empty=False,
        low_memory=True,
        glob=False,
    )
    agents: dict[str, int] = {}
    parts, size = [], 0
    try:
        for batch in cells.collect_batches(chunk_size=_CELLS_AT_ONCE // len(schema) + 1):
            parts.append(_parse(batch, header, agents))
            if (size := size + sum(array.nbytes for array in parts[-1].values())) > MAX_BYTES:
                raise ValueError(f"it holds more numbers than the limit of {MAX_BYTES:,} bytes")
        if not agents:
            raise ValueError("it has no rows below its header")
        return _assemble({name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}, agents)
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{path}: {error}") from None


def _find_header(path: Path) -> _Header:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _LINES_ABOVE))
    if lines and "\0" in lines[0]:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    for number, text in enumerate(lines, 1):
        for separator in ",;\t|":
            names = [_column_name(cell, place) for place, cell in enumerate(_cells(text, separator))]
            if sum(not name.startswith("?") for name in names) >= 3:
                header = _Header(number, separator, "\r" if text.endswith("\r") else "\n", names)
                if problem := _fault_in(header):
                    raise ValueError(f"{path}: line {number}: {problem}")
                return header
    raise ValueError(f"{path} has no header such as episode,step,agent,action,obs_0 in its first {_LINES_ABOVE} lines")


def _cells(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _column_name(cell: str, place: int) -> str:
    name = cell.strip().lower()
    if numbered := _NUMBERED.fullmatch(name):
        return f"{numbered[1]}_{int(numbered[2])}"
    return name if name in (*_KEYS, "action", "role") else f"?{place}"


def _fault_in(header: _Header) -> str | None:
    names, seen = header.names, set()
    for name in names:
        if name in seen:
            return f"the column {name} is there twice"
        seen.add(name)
    action = () if header.vector("action") else ("action",)
    needed = (*_KEYS, *action, "obs_0", *(name for prefix in _VECTORS for name in header.vector(prefix)))
    return next((f"the column {name} is missing" for name in needed if name not in seen), None)


def _torn_line(path: Path, header: _Header) -> bool:
    """Whether a crash cut the last line short. Our own lines end in a role, so that shows."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LONGEST_LINE, 0))
        last = file.read().rpartition(header.line_end.encode())[2].decode("utf-8", "replace")
    cells = _cells(last, header.separator)
    short = len(cells) < len(header.names) or not cells[-1] or last.count('"') % 2
    if torn := bool(header.names[-1] == "role" and any(cells) and short):
        warnings.warn(f"{path} ends in the middle of a line, which is left out", stacklevel=4)
    return torn


def _parse(batch: pl.DataFrame, header: _Header, agents: dict[str, int]) -> dict[str, NDArray]:
    """Some rows of text as arrays. New names are added to `agents`."""
    used = [name for name in header.names if not name.startswith("?")]
    exact = pl.col("agent").str.extract(f"(?s)^{TEXT_MARK}(.*)").alias("exact")
    text = batch.select("line", exact, pl.col(*used, "?").str.strip_chars().replace("", None))
    text = text.filter(pl.any_horizontal(pl.col(used).is_not_null()))
    lines = text["line"].to_numpy()

    def refuse(rows: Any, column: str, problem: str) -> None:
        if (rows := np.asarray(rows)).any():
            row = int(rows.argmax())
            found = "empty" if text[column][row] is None else repr(text[column][row][:40])
            raise ValueError(f"line {lines[row]}: {problem}" + ("" if column == "?" else f"; {column} is {found}"))

    def numbers(columns: Sequence[str], dtype: Any) -> tuple[NDArray, NDArray]:
        """The values, with 0 for an empty cell, and which cells are filled."""
        if not columns:
            return np.zeros((len(text), 0), np.float32), np.zeros((len(text), 0), bool)
        cells = pl.col(columns)
        if header.separator == ";":  # Where that separates cells, a comma is the decimal point.
            cells = cells.str.replace(",", ".", literal=True)
        if columns[0] == "mask_0":
            cells = cells.str.to_lowercase().replace({"true": "1", "false": "0"})
        values = text.select(cells.cast(dtype, strict=False)).to_numpy(order="c")
        filled = text.select(pl.col(columns).is_not_null()).to_numpy(order="c")
        if (bad := filled & ~np.isfinite(values)).any():
            refuse(bad.any(1), columns[np.argwhere(bad)[0, 1]], "a cell is NaN, infinite or not a number")
        if (gaps := filled[:, 1:] > filled[:, :-1]).any():
            refuse(gaps.any(1), columns[np.argwhere(gaps)[0, 1]], "a number is missing")
        return np.where(filled, values, 0), filled

    refuse(text["?"].is_not_null(), "?", "it has more cells than the header; quote any cell that holds a separator")
    for name in (*_KEYS, "obs_0"):
        refuse(text[name].is_null(), name, "a cell is missing")
    found = {"line": lines}
    for name in {"episode", "step", "action"}.intersection(used):
        values, filled = (each[:, 0] for each in numbers([name], pl.Float64))
        refuse((values % 1 != 0) | (abs(values) > 2**53), name, "a whole number is needed")
        found[name] = values.astype(np.int64)
    for prefix in _VECTORS:
        found[f"{prefix}s"], filled = numbers(header.vector(prefix), pl.Float32)
        found[f"{prefix} width"] = filled.sum(1, np.int32)
    if "action" in used:
        both = text["action"].is_not_null().to_numpy() == (found["action width"] > 0)
        refuse(both, "action", "a row needs one action, discrete or continuous")
    else:
        refuse(text["action_0"].is_null(), "action_0", "a cell is missing")
    found["teammate"] = np.zeros(len(text), bool)
    if "role" in used:
        roles = text["role"].str.to_lowercase().fill_null("partner")
        refuse(~roles.is_in(["partner", "teammate"]), "role", "a role is partner or teammate")
        found["teammate"] = (roles == "teammate").to_numpy()
    refuse(text["agent"].str.contains("\ufffd"), "agent", "the file is not UTF-8; save it as CSV UTF-8")
    names = text["exact"].fill_null(text["agent"])
    for name in names.unique(maintain_order=True).head(MAX_AGENTS + 1):
        agents.setdefault(name, len(agents))
    if len(agents) > MAX_AGENTS:
        raise ValueError(f"it names more than the limit of {MAX_AGENTS:,} agents")
    found["masks"] = found["masks"] != 0
    return found | {"agent": names.replace_strict(agents, return_dtype=pl.Int32).to_numpy()}


def _assemble(found: dict[str, NDArray], agents: dict[str, int]) -> Log:
    lines, names = found["line"], sorted(agents, key=natural)  # So that the order of the rows does not matter.
    agent = np.argsort([agents[name] for name in names]).astype(np.int32)[found["agent"]]
    firsts = np.unique(agent, return_index=True)[1]
    for prefix, what in zip(_VECTORS, ("observation", "continuous action", "mask"), strict=True):
        widths = found[f"{prefix} width"]
        if (changed := widths != widths[firsts][agent]).any():
            row, first = changed.argmax(), firsts[agent[changed.argmax()]]
            raise ValueError(
                f"line {lines[row]}: the {what} of {names[agent[row]]} changes size, to {widths[row]} numbers from "
                f"{widths[first]} at line {lines[first]}"
            )
    own = np.column_stack([found[f"{prefix} width"][firsts] for prefix in _VECTORS])
    observations, actions, masks = (found[f"{p}s"][:, :width] for p, width in zip(_VECTORS, own.max(0), strict=True))
    if not actions.shape[1]:
        actions = found["action"]
    elif "action" in found:
        actions[:, 0] += found["action"]
    described = {name: Widths(*widths) for name, widths in zip(names, own.tolist(), strict=True)}
    log = Log(described, found["episode"], found["step"], agent, found["teammate"], observations, actions, masks)
    return log.checked(lambda row: f"line {lines[row]}")
