"""The tables of docs/speed.md, from the figures of `benchmarks.speed`."""

from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.evaluation.tables import Table

_FOLDER = Path(__file__).parents[1] / "docs" / "measured"


def write_tables(figures: dict[str, Any]) -> None:
    """One file for each table."""
    peers, seconds = figures["peers"], figures["start-up"]
    rates = [[name, _short(ours), _short(its), f"{ours / its:.1f}"] for name, (ours, its) in peers["rates"].items()]
    rates += [[name, _short(value), "", ""] for name, value in peers.items() if isinstance(value, float)]
    envs = [name.removesuffix(", cold") for name in seconds if name.endswith("cold")]
    start_up = [[f"`{env}`", *(f"{seconds[f'{env}, {cache}']:.1f}" for cache in ("warm", "cold"))] for env in envs]
    tables = {
        "peers": (["A second", "Here", "Peer", "Ratio"], rates),
        "start_up": (["Seconds", "Warm", "Cold"], [*start_up, ["`stun --help`", f"{seconds['stun --help']:.2f}", ""]]),
        "features": (
            ["Feature", "Unit", "Size", "µs a unit", "At 10 times", "MiB", "At 10 times", "µs at other sizes"],
            [_row(name, feature) for name, feature in figures["features"].items()],
        ),
    }
    for name, (header, rows) in tables.items():
        with storage.replacing(_FOLDER / f"{name}.md") as scratch:
            scratch.write_text(Table(name, header, rows).as_markdown(), "utf-8")


def _row(name: str, feature: dict[str, Any]) -> list[str]:
    (size, usual), (_, tenfold), *others = feature["sizes"].items()
    extremes = "; ".join(f"{int(other):,}: {_short(found['microseconds'])}" for other, found in others)
    times, memory = ([each[key] for each in (usual, tenfold)] for key in ("microseconds", "MiB"))
    sized = f"{int(size):,} {feature['grows']}"
    return [name, feature["unit"], sized, *map(_short, times), *(f"{each:.0f}" for each in memory), extremes]


def _short(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
