"""The `stun` command. It parses and prints; commands import what they need only when they run."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from stun_agents.cli.demo import demo
from stun_agents.cli.evaluate import evaluate
from stun_agents.cli.imitate import imitate
from stun_agents.cli.infer import infer
from stun_agents.cli.play import play
from stun_agents.cli.record import record
from stun_agents.cli.reproduce import reproduce
from stun_agents.cli.train import train
from stun_agents.sweeps import JobsFailed

app = typer.Typer(
    help="Teammates that infer what an unknown partner wants, and adapt at once.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo, train, evaluate, reproduce, record, infer, imitate, play):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input gets one line, with no traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # So that module:name finds a file in the current folder, in workers too.
    try:
        return app(words, "stun", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See `stun --help`.", 2
    except (ValueError, OSError, ImportError, JobsFailed) as error:
        message, status = str(error), 1
    print("stun: error:", " ".join(message.split()), file=sys.stderr)
    return status
