"""Sphinx settings."""

from docutils import nodes
from docutils.parsers.rst import Directive
from typer.main import get_command
from typer.testing import CliRunner

from stun_agents.cli import app

project = "stun-teaming"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
exclude_patterns = ["_build", "measured", "reproduced"]  # Their tables are included in the pages.
html_theme = "furo"
html_title = project
html_show_copyright = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"


class CommandHelp(Directive):
    """A section for each command, with what its `--help` prints."""

    def run(self):
        sections = []
        for name in get_command(app).commands:
            text = CliRunner().invoke(app, [name, "--help"], prog_name="stun").output
            title, block = nodes.title(text=f"stun {name}"), nodes.literal_block(text, text, language="text")
            sections.append(nodes.section("", title, block, ids=[f"stun-{name}"]))
        return sections


def setup(sphinx):
    sphinx.add_directive("command-help", CommandHelp)
