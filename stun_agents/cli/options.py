"""Options that several commands share."""

import ast
from typing import Annotated, Any

import typer

Seed = Annotated[int, typer.Option(min=0, help="Seeds everything that is random.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the env; commas make a list. Repeatable."),
]


def parse_options(assignments: list[str] | None) -> dict[str, Any]:
    """["n_prey=5", "components=greedy,safety"] as the env's keywords."""
    options = {}
    for assignment in assignments or []:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, such as n_prey=5, not {assignment!r}")
        options[name.strip()] = _value(text.strip())
    return options


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return [word.strip() for word in text.strip("[]()").split(",") if word] if "," in text else text
