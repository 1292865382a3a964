"""`stun play`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stun_agents.cli.options import AsJson, EnvOptions, Overwrite, Partners, Seed, Trust, parse_options, parse_partners


def play(
    env: Annotated[str, typer.Argument(help="predator_prey, smac/MAP or module:factory.")] = "predator_prey",
    seat: Annotated[str | None, typer.Option(help="Yours; by default the first that is free.")] = None,
    teammate: Annotated[str | None, typer.Option(metavar="NAME_OR_DIR", help="By default, the env's own.")] = None,
    partners: Partners = None,
    trust: Trust = False,
    options: EnvOptions = None,
    episodes: Annotated[int, typer.Option(min=1, help="Esc ends the game sooner.")] = 5,
    fps: Annotated[int, typer.Option(min=1, help="Steps a second.")] = 8,
    out: Annotated[Path | None, typer.Option(metavar="LOG", help="By default, a new stun-play.npz.")] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Play one seat with the arrow keys, and watch the teammate work out what you want."""
    from stun_agents import storage
    from stun_agents.demo.play import Session

    log = out or next(path for path in storage.numbered("stun-play", ".npz") if not path.exists())
    session = Session(env, parse_options(options), teammate, seat, parse_partners(partners, env, trust), seed)
    steps = session.play(log, overwrite, episodes, fps)
    belief = session.teammate.beliefs[session.seat]
    if as_json:
        result = {"seat": session.seat, "steps": steps, "components": belief.names, "mean": belief.mean}
        print(json.dumps(storage.as_json(result | {"log": str(log) if steps else None})))
    elif steps:
        wants = ", ".join(f"{name} {mean:.2f}" for name, mean in zip(belief.names, belief.mean, strict=True))
        print(f"After {steps:,} steps, the teammate believes that you want: {wants}\nThe log is in {log}")
