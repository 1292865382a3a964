"""`stun reproduce`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stun_agents.cli.options import AsJson, Scheduler, Seed, Workers
from stun_agents.cli.printing import print_table
from stun_agents.reproduction.catalog import EXPERIMENTS, resolve


def reproduce(
    experiments: Annotated[list[str] | None, typer.Argument(help="Such as figure-3, table-1 or all.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder, or one to resume or add to.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Name the experiments, with their cost.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Only show that it runs, in about a minute.")] = False,
    effort: Annotated[float, typer.Option(help="Scales the training of every method alike.")] = 1.0,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Make the paper's figures and tables again."""
    if listing:
        _list(as_json)
        return
    names = resolve(experiments or [])
    if out is None:
        raise ValueError("give a folder for the results, with --out DIR")
    from stun_agents.reproduction import run

    results = run.reproduce(names, out, quick=quick, effort=effort, seed=seed, workers=workers, executor=scheduler)
    if as_json:
        print(json.dumps(results))
        return
    for name, result in results.items():
        print(f"{name}: {EXPERIMENTS[name].title}")
        for table in run.shown(result).tables:
            print_table(table)
        print(f"Written: {', '.join(map(str, sorted(out.glob(f'{name}.*'))))}\n")


def _list(as_json: bool) -> None:
    if as_json:
        print(json.dumps({name: listed._asdict() for name, listed in EXPERIMENTS.items()}))
        return
    for name, listed in EXPERIMENTS.items():
        print(f"{name:14} {listed.minutes:4} min  {listed.title}")
    print("The times are rough estimates for two cores. Experiments in one folder share their training.")
