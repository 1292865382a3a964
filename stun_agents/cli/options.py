"""Options that several commands share."""

import ast
from typing import Annotated, Any

import typer

Env = Annotated[str, typer.Argument(help="The env, such as predator_prey, smac/5m_vs_6m or module:factory.")]
Workers = Annotated[int | None, typer.Option(help="Processes; by default one per core, up to 8.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds everything that is random.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the env; commas make a list. Repeatable."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result at --out.")]
Partners = Annotated[
    list[str] | None,
    typer.Option(
        "--partner",
        metavar="SEAT=SPEC",
        help="Who plays a seat: stranger:NAME, module:name, or a .zip, .onnx or .th file. Repeatable.",
    ),
]
Trust = Annotated[bool, typer.Option("--trust", help="Open an SB3 .zip, which can run any code.")]


def parse_partners(assignments: list[str] | None, env: str, trust: bool) -> dict[str, Any]:
    """["prey_0=model.onnx"] as partners by seat."""
    from stun_agents.partners import from_spec

    specs = _split(assignments, "--partner takes SEAT=SPEC, such as prey_1=model.onnx")
    return {seat: from_spec(spec, env, trust=trust) for seat, spec in specs.items()}


def parse_options(
    assignments: list[str] | None, usage: str = "--set takes NAME=VALUE, such as n_prey=5"
) -> dict[str, Any]:
    """["n_prey=5", "components=greedy,safety"] as the env's keywords."""
    texts = _split(assignments, usage)
    return {name: _value(text) for name, text in texts.items()}


def _split(assignments: list[str] | None, usage: str) -> dict[str, str]:
    texts = {}
    for assignment in assignments or []:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"{usage}, not {assignment!r}")
        texts[name.strip()] = text.strip()
    return texts


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return [word.strip() for word in text.strip("[]()").split(",") if word] if "," in text else text
