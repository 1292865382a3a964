"""`stun train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import stun_agents
from stun_agents.cli.options import AsJson, Env, EnvOptions, Seed, Workers, parse_options


def train(
    env: Env,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    options: EnvOptions = None,
    effort: Annotated[float, typer.Option(help="Scales the training; 1 takes 10 to 20 minutes on 2 cores.")] = 1.0,
    method: Annotated[str, typer.Option(help="A baseline in place of STUN, such as mappo or recurrent.")] = "stun",
    device: Annotated[str, typer.Option(help="auto, cpu, or cuda to run the policy's envs on the GPU too.")] = "auto",
    seed: Seed = 0,
    workers: Workers = None,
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
        method=method,
        device=device,
        seed=seed,
    )
    hint = f"The bundle is ready: STUNTeammate.load({str(folder)!r}, agents=[...])"
    if not (folder / "bundle.json").exists():
        hint = f"The baseline is ready for `stun evaluate {env} --teammate {folder}`"
    print(json.dumps({"bundle": str(folder)}) if as_json else hint)
