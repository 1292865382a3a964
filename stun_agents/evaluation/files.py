"""The files that an evaluation leaves."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from stun_agents import storage
from stun_agents.evaluation.measures import Evaluation
from stun_agents.evaluation.report import as_html
from stun_agents.logs.csv_writing import as_text

REPORT = "report.html"


def write_files(evaluation: Evaluation, folder: Path) -> None:
    """Write those that are missing. One that is there is of the same settings, and may hold the user's edits."""
    for name, table in {"summary": _summary, "episodes": _episodes, "cross_play": _cross_play}.items():
        if not (path := folder / f"{name}.csv").exists():
            with storage.replacing(path) as scratch:
                table(evaluation).write_csv(scratch, quote_style="non_numeric")
    if not (path := folder / "results.json").exists():
        storage.write_json(path, "evaluation", evaluation.to_json())
    if not (path := folder / REPORT).exists():
        with storage.replacing(path) as scratch:
            scratch.write_text(as_html(evaluation), "utf-8")


def _summary(evaluation: Evaluation) -> pl.DataFrame:
    rows = [
        asdict(row) | {"teammate": as_text(row.teammate), "seats": str(row.seats or "all")} for row in evaluation.rows
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _episodes(evaluation: Evaluation) -> pl.DataFrame:
    partners, families = _names(evaluation.partners), _names(evaluation.partners.values())
    parts = []
    for name, table in evaluation.returns.items():
        partner, game, run, split, episode = np.indices(table.shape, np.int32).reshape(5, -1)
        columns = {"run": run, "partner": partners[partner], "family": families[partner]}
        columns |= {
            "seats": np.array(evaluation.splits)[split],
            "game": game,
            "episode": episode,
            "return": table.ravel(),
        }
        parts.append(pl.DataFrame(columns).select(pl.lit(as_text(name)).alias("teammate"), pl.all()))
    return pl.concat(parts)


def _cross_play(evaluation: Evaluation) -> pl.DataFrame:
    matrix = evaluation.cross_play
    partner, teammate = np.indices(matrix.shape).reshape(2, -1)
    names = {"partner": _names(evaluation.partners)[partner], "teammate": _names(evaluation.returns)[teammate]}
    return pl.DataFrame(names | {"return": matrix.ravel()})


def _names(names: Iterable[str]) -> pl.Series:
    return pl.Series([name and as_text(name) for name in names])
