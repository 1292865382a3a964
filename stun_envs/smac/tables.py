"""The units, maps and terrains that ship as TOML files."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def shipped(table: str) -> dict[str, Any]:
    """The entries of "units", "maps" or "terrains", by name."""
    return tomllib.loads(Path(__file__).with_name(f"{table}.toml").read_text("utf-8"))
