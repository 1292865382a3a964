"""`stun imitate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import stun_agents
from stun_agents.cli.options import AsJson, EnvOptions, Seed, parse_options

_METHODS = "bc, ma-gail, ma-daac, bayesian-ma-daac, mtmfil or bm3il."


def imitate(
    log: Annotated[Path, typer.Argument(help="A log, as .npz or CSV.")],
    env: Annotated[str, typer.Option(help="The env that it was played in, such as transport or module:factory.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    method: Annotated[str, typer.Option(help=_METHODS)] = "bc",
    options: EnvOptions = None,
    steps: Annotated[int | None, typer.Option(help="Env steps of an adversarial method.")] = None,
    particles: Annotated[int | None, typer.Option(help="Discriminators for each agent.")] = None,
    warm_start: Annotated[bool, typer.Option("--warm-start", help="Begin with behaviour cloning.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Clone a team from its log. Run it again to resume after a stop."""
    from stun_agents import storage
    from stun_agents.partners.teams import MANIFEST

    settings: dict[str, Any] = {"steps": steps, "particles": particles, "warm_start": warm_start, "seed": seed}
    stun_agents.imitate(log, env, out, options=parse_options(options), method=method, **settings)
    found = storage.read_json(out / MANIFEST, "team")
    if as_json:
        print(json.dumps(found | {"team": str(out)}))
        return
    print("The mean return per agent on fresh episodes, with its 95% interval:")
    for name, (value, low, high) in found["returns"].items():
        print(f"  {name:7}{value:9.2f}  ({low:.2f} to {high:.2f})")
    print(f"The team is ready: partners.load({str(out)!r})")
