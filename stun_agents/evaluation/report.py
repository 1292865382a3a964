"""An evaluation as one HTML page that loads nothing else."""

import base64
import io
import json
import warnings
from html import escape

from matplotlib.figure import Figure

from stun_agents import storage
from stun_agents.evaluation import figures, tables
from stun_agents.evaluation.comparison import PAIRS
from stun_agents.evaluation.measures import Evaluation

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } img { max-width: 100% } div { overflow-x: auto } summary { cursor: pointer; margin: .4rem 0 }
table { border-collapse: collapse; width: 100%; margin: .8rem 0; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600 } tbody th { font-weight: 400; overflow-wrap: anywhere }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #dde2e8; text-align: right } td { white-space: nowrap }
th:first-child { text-align: left; min-width: 6rem } pre { overflow-x: auto; font-size: 13px }
"""

_MEANINGS = {
    "told": "The first bundle, given each partner's latent.",
    "best fixed": "That bundle with its best single goal, or a baseline that beats it. It is chosen on other episodes.",
    "margin": "The first teammate's return minus this one's, game by game.",
    "gap closed": "(return - best fixed) / (told - best fixed). Undefined unless the divisor's interval is above zero.",
    "normalised score": "100 x return / the best beside that partner. If returns can be negative, above random play.",
    "latent error": f"Per coordinate, after {PAIRS} pairs. If the mixing is not linear, the reward's over the prior's.",
    "coverage": "How often a coordinate's 90% interval holds the truth.",
    "recovery": "The steps after a swap of partners until the mean error falls below 0.12 and stays there.",
}


def as_html(evaluation: Evaluation) -> str:
    """The page."""
    settings, recovery = evaluation.settings, figures.plot_recovery(evaluation)
    title = escape(f"Teammates on {settings['env']}")
    parts = [
        f"<h1>{title}</h1>",
        f"<p>Each teammate plays {settings['games']} games of {settings['episodes']} episodes beside each of "
        f"{len(evaluation.partners)} partners, in each split of the seats, from the same start states. Brackets are "
        "95% bootstrap intervals, stratified by the partners' families.</p>",
        _table(tables.of_returns(evaluation)),
        _image(figures.plot_intervals(evaluation), "Each teammate's figures, with their intervals"),
        _table(tables.of_returns(evaluation, aggregate="iqm")),
        "<h2>By the split of the seats</h2>",
        _image(figures.plot_splits(evaluation), "Return by the seats held") if len(evaluation.splits) > 1 else "",
        *(_folded(tables.of_returns(evaluation, seats)) for seats in evaluation.splits),
        "<h2>Beliefs</h2>" + _table(tables.of_beliefs(evaluation)) if evaluation.readings else "",
        _image(recovery, "Latent error after a swap of partners") if recovery else "",
        "<h2>Cross-play</h2><p>Mean return beside each partner. In each row, darker is better.</p>",
        _image(figures.plot_cross_play(evaluation), "Mean return of each teammate beside each partner"),
        "<h2>Words</h2><dl>",
        *(f"<dt><b>{word}</b></dt><dd>{escape(meaning)}</dd>" for word, meaning in _MEANINGS.items()),
        "</dl><details><summary>Settings</summary>",
        f"<pre>{escape(json.dumps(storage.as_json(settings), indent=1, ensure_ascii=False))}</pre></details>",
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    return f'<!doctype html>\n<html lang="en">{head}<title>{title}</title><style>{_STYLE}</style>\n' + "\n".join(parts)


def _table(table: tables.Table, caption: bool = True) -> str:
    header = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    rows = (
        f"<th>{escape(name)}</th>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        for name, *cells in table.rows
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    title = f"<caption>{escape(table.title)}</caption>" * caption
    return f"<div><table>{title}<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>"


def _folded(table: tables.Table) -> str:
    return f"<details><summary>{escape(table.title)}</summary>{_table(table, caption=False)}</details>"


def _image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such names whole.
        figure.savefig(picture, format="png", dpi=150)
    data, width = base64.b64encode(picture.getvalue()).decode(), round(100 * figure.get_figwidth())
    return f'<img alt="{description}" width="{width}" src="data:image/png;base64,{data}">'
