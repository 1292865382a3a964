"""`stun record`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import stun_agents
from stun_agents.cli.options import (
    AsJson,
    Env,
    EnvOptions,
    Overwrite,
    Partners,
    Seed,
    Trust,
    parse_options,
    parse_partners,
)


def record(
    env: Env,
    out: Annotated[Path, typer.Option(metavar="LOG", help="A name that ends in .npz or .csv.")],
    episodes: Annotated[int, typer.Option(help="How many to play.")] = 100,
    partners: Partners = None,
    trust: Trust = False,
    options: EnvOptions = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Make a log of the env's scripted expert, or of given partners. The seat `all` stands for the others."""
    from stun_envs import make_batch

    team, chosen = parse_partners(partners, env, trust), parse_options(options)
    if everyone := team.pop("all", None):
        team = dict.fromkeys(make_batch(env, 1, **chosen).agents, everyone) | team
    log = stun_agents.record_episodes(
        env, out, episodes=episodes, partners=team, options=chosen, seed=seed, overwrite=overwrite
    )
    result = {"log": str(out), "episodes": episodes, "agents": list(log.agents), "rows": len(log)}
    print(json.dumps(result) if as_json else f"{episodes:,} episodes of {len(log.agents)} agents are in {out}")
