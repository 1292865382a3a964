"""An evaluation as tables of text, which the terminal and the report both show."""

from typing import NamedTuple

from stun_agents.evaluation.measures import OF_BELIEFS, OF_RETURNS, Evaluation, shown


class Table(NamedTuple):
    """The first column names each row."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def as_markdown(self) -> str:
        """For tables of our own names: nothing is escaped."""
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def of_returns(evaluation: Evaluation, seats: int | None = None, aggregate: str = "mean") -> Table:
    """A row for each teammate."""
    figures = _figures(evaluation, seats, aggregate)
    rows = [[name, *(figures[name, measure] for measure in OF_RETURNS)] for name in evaluation.returns]
    rows[0][1 + OF_RETURNS.index("margin")] = ""
    where = "all splits of the seats" if seats is None else f"the teammate in {seats} seat{'s' * (seats > 1)}"
    title = f"{'Means' if aggregate == 'mean' else 'Interquartile means'}, {where}"
    return Table(title, ["teammate", *OF_RETURNS], rows)


def of_beliefs(evaluation: Evaluation) -> Table:
    """A row for each teammate that has a belief."""
    means, middles = (_figures(evaluation, None, aggregate) for aggregate in ("mean", "iqm"))
    rows = [
        [name, *(means.get((name, measure), "undefined") for measure in OF_BELIEFS), middles[name, "latent error"]]
        for name in evaluation.readings
    ]
    seats = evaluation.settings["seats for beliefs"]
    title = f"Beliefs, the teammate in {seats} seat{'s' * (seats > 1)}"
    return Table(title, ["teammate", *OF_BELIEFS, "latent error, IQM"], rows)


def _figures(evaluation: Evaluation, seats: int | None, aggregate: str) -> dict[tuple[str, str], str]:
    chosen = (row for row in evaluation.rows if (row.seats, row.aggregate) == (seats, aggregate))
    return {(row.teammate, row.measure): shown(row) for row in chosen}
