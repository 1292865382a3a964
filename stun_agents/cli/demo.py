"""`stun demo`."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from stun_agents.cli.options import AsJson, Overwrite, Seed


def demo(
    env: Annotated[str, typer.Argument(help="An env with a shipped teammate.")] = "predator_prey",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, a new stun-demo folder.")] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Watch the shipped teammate read strangers and adapt."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from stun_agents import storage
    from stun_agents.demo.run import GAMES, run_demo

    result = run_demo(env, out, seed, overwrite)
    if as_json:
        files = {"animation": str(result.animation), "plot": str(result.plot)}
        print(json.dumps(storage.as_json(dataclasses.asdict(result) | files)))
        return
    table = Table("stranger", "true latent", "inferred", "return", "not adapting", box=box.SIMPLE_HEAD)
    for each in result.meetings:
        returns = (f"{value:#.3g}" for value in (each.adaptive_return, each.fixed_return))
        table.add_row(each.stranger, _numbers(each.latent), _numbers(each.inferred), *returns)
    print(f"The teammate joins {len(result.meetings)} strangers in turn, and is never told of a swap.")
    print(f"A latent weighs {', '.join(result.components)}. Higher returns are better.")
    Console().print(table)
    print(f"Means of {GAMES} games, each with {result.episodes} episodes beside each stranger.")
    print(f"Animation of a typical game: {result.animation}\nIts belief over time:        {result.plot}")


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.2f}" for value in values)
