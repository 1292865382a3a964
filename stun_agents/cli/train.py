"""`stun train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import stun_agents
from stun_agents.cli.options import AsJson, EnvOptions, Seed, parse_options


def train(
    env: Annotated[str, typer.Argument(help="The env, such as predator_prey, smac/5m_vs_6m or module:factory.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    options: EnvOptions = None,
    effort: Annotated[float, typer.Option(help="Scales the training; 1 takes 10 to 20 minutes on 2 cores.")] = 1.0,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Processes; by default one per core, up to 8.")] = None,
    keep_checkpoints: Annotated[
        bool, typer.Option("--keep-checkpoints", help="Keep the surrogates and demonstrations.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a teammate, and save its bundle. Run it again to resume after a stop."""
    folder = stun_agents.train(
        env,
        out,
        options=parse_options(options),
        workers=workers,
        keep_checkpoints=keep_checkpoints,
        effort=effort,
        seed=seed,
    )
    hint = f"The bundle is ready: STUNTeammate.load({str(folder)!r}, agents=[...])"
    print(json.dumps({"bundle": str(folder)}) if as_json else hint)
