"""`stun evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import stun_agents
from stun_agents.cli.options import AsJson, Env, EnvOptions, Scheduler, Seed, Trust, Workers, parse_options
from stun_agents.cli.printing import print_table

_TEAMMATE = "A folder from `stun train`, module:name, or a .zip, .onnx or .th file. Repeat a NAME to add a seed's run."
_PARTNER = "The same, stranger:NAME, or strangers:tuning. Repeatable; by default, the env's test strangers."
_LATENT = "What a partner wants, such as mine=0.1,0.8,0.1. Repeatable."


def evaluate(
    env: Env,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    teammates: Annotated[list[str] | None, typer.Option("--teammate", metavar="[NAME=]SPEC", help=_TEAMMATE)] = None,
    partners: Annotated[list[str] | None, typer.Option("--partner", metavar="[NAME=]SPEC", help=_PARTNER)] = None,
    latents: Annotated[list[str] | None, typer.Option("--latent", metavar="NAME=WEIGHTS", help=_LATENT)] = None,
    trust: Trust = False,
    options: EnvOptions = None,
    seats: Annotated[list[int] | None, typer.Option(help="Seats that the teammate holds. Repeatable.")] = None,
    games: Annotated[int | None, typer.Option(help="Beside each partner; by default, about 256 in all.")] = None,
    episodes: Annotated[int, typer.Option(help="Played in a row in each game.")] = 4,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Compare teammates beside partners, and write tables and a report."""
    from stun_agents import storage
    from stun_agents.evaluation import tables
    from stun_agents.evaluation.files import REPORT

    company = _by_name(partners)
    if repeated := [name for name, specs in company.items() if len(specs) > 1]:
        raise ValueError(f"two partners are called {repeated[0]!r}; give each its own name")
    evaluation = stun_agents.evaluate(
        env,
        out,
        teammates=_by_name(teammates) or None,
        partners={name: specs[0] for name, specs in company.items()} or None,
        latents=parse_options(latents, "--latent takes NAME=WEIGHTS, such as mine=0.1,0.8,0.1"),
        options=parse_options(options),
        trust=trust,
        workers=workers,
        executor=scheduler,
        seats=seats or None,
        games=games,
        episodes=episodes,
        seed=seed,
    )
    if as_json:
        print(json.dumps(storage.as_json(evaluation.to_json() | {"report": str(out / REPORT)})))
        return
    print_table(tables.of_returns(evaluation))
    if evaluation.readings:
        print_table(tables.of_beliefs(evaluation))
    print("Brackets are 95% intervals. A margin is the first teammate's return minus this one's.")
    print(f"Each split, interquartile means and cross-play: {out / REPORT}")


def _by_name(entries: list[str] | None) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for entry in entries or []:
        # A path such as runs/lr=0.1 is its own name.
        name, _, spec = ("", "", entry) if Path(entry).exists() or "=" not in entry else entry.partition("=")
        named.setdefault(name or spec, []).append(spec)
    return named
