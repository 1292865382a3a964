"""`stun infer`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stun_agents.cli.options import AsJson, Overwrite

if TYPE_CHECKING:
    from stun_agents.reading import Reading

_CHANGES_SHOWN, _AGENTS_DRAWN = 4, 32


def infer(
    log: Annotated[Path, typer.Argument(help="A log, as .npz or CSV.")],
    teammate: Annotated[str, typer.Option(metavar="NAME_OR_DIR", help="A shipped teammate, or a bundle's folder.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as .png, .pdf or .svg.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Say what each agent in a log wanted."""
    from stun_agents import reading, storage

    picture = out and _picture_path(out, overwrite)
    found = reading.infer(log, teammate)
    if picture:
        from stun_agents.inference.plotting import plot_agents

        drawn = list(found.agents.items())[:_AGENTS_DRAWN]
        with storage.replacing(picture) as scratch:
            plot_agents({name: own.belief.history for name, own in drawn}).savefig(scratch, format=picture.suffix[1:])
    if as_json:
        agents = {name: _fields(own) for name, own in found.agents.items()}
        result = {"components": found.team.belief.names, "agents": agents, "team": _fields(found.team)}
        print(json.dumps(storage.as_json(result | {"picture": picture and str(picture)})))
        return
    for name, own in found.agents.items():
        _print(name if name.isprintable() else repr(name), own)
    if sum(own.role == "partner" for own in found.agents.values()) > 1:
        _print("The partners as a team", found.team)
    print("Each weight is a mean, with its 90% interval. Surprise nears 1 where no latent explains the play.")
    if picture:
        print(f"Picture of {len(drawn)} of {len(found.agents)} agents: {picture}")


def _picture_path(out: Path, overwrite: bool) -> Path:
    picture = out / "beliefs.png" if out.is_dir() or not out.suffix else out
    if picture.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--out takes a folder, or a name that ends in .png, .pdf or .svg; not {out}")
    if picture.exists() and not overwrite:
        raise FileExistsError(f"{picture} exists; choose another name, or add --overwrite")
    return picture


def _fields(own: Reading) -> dict[str, Any]:
    belief, (low, high) = own.belief, own.belief.interval(0.9)
    changes = [{"episode": episode, "step": step} for episode, step in own.changes]
    fields = {"mean": belief.mean, "low": low, "high": high, "surprise": belief.surprise, "pairs": belief.pairs}
    return fields | {"changes": changes, "role": own.role}


def _print(title: str, own: Reading) -> None:
    belief, width = own.belief, max(map(len, own.belief.names))
    print(f"{title}{' (teammate)' * (own.role == 'teammate')}: {belief.pairs:,} pairs, surprise {belief.surprise:.2f}")
    for name, mean, low, high in zip(belief.names, belief.mean, *belief.interval(0.9), strict=True):
        print(f"  {name:{width}}  {mean:5.2f}  ({low:.2f} to {high:.2f})")
    if own.changes:
        places = [f"episode {episode} step {step}" for episode, step in own.changes[-_CHANGES_SHOWN:]]
        earlier = len(own.changes) - len(places)
        print(f"  changed near {', '.join(places)}" + f", and {earlier:,} times before (see --json)" * (earlier > 0))
