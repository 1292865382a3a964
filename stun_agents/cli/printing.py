"""Tables in the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stun_agents.evaluation.tables import Table

_PIPED_WIDTH = 200


def print_table(table: Table) -> None:
    """Print names as they are, with no markup read into them."""
    import rich.box
    import rich.console
    import rich.table

    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(table.header):
        drawn.add_column(name, justify="right" if column else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(cell if cell.isprintable() else repr(cell) for cell in row))
    console = rich.console.Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(table.title, drawn)
