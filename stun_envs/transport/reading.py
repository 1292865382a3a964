"""Reading a network from an edge list, as a spreadsheet saves it, or from MATSim's XML."""

import csv
import gzip
import io
import math
import re
import statistics
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from stun_envs.transport.network import MAX_LINKS, MAX_NODES, Network

MAX_BYTES = 2**29
"""Of a file, once it is unpacked."""

_HEADINGS = {
    "from": ("from", "source", "origin", "start", "fromnode", "u"),
    "to": ("to", "target", "destination", "end", "tonode", "v"),
    "capacity": ("capacity",),
    "oneway": ("oneway",),
}
_FLAGS = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("", "0", "false", "no"), False)
_LINES_ABOVE = 100


def read_network(path: Path, capacity: float) -> Network:
    """Read a file, by the ending of its name. An error names the line at fault."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no network at {path}")
    name, found = path.name.lower(), _Found()
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        (_read_matsim if name.removesuffix(".gz").endswith(".xml") else _read_edges)(content, capacity, found)
        if not found.links:
            raise ValueError("it has no link between two nodes")
    except (ValueError, csv.Error, expat.ExpatError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from None
    return Network.of(found.links, found.places, found.mentions)


class _Found:
    def __init__(self) -> None:
        self.links: dict[tuple[str, str], float] = {}
        self.places: dict[str, tuple[float, float]] = {}
        self.mentions: dict[str, str] = {}

    def mention(self, node: str, line: int) -> None:
        self.mentions.setdefault(node, f"line {line}")
        if len(self.mentions) > MAX_NODES or len(self.links) > MAX_LINKS:
            raise ValueError(f"line {line}: a network may have {MAX_NODES:,} nodes and {MAX_LINKS:,} links")


def _number(text: str | None, what: str, line: int, positive: bool = True) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (positive and value <= 0):
        raise ValueError(f"line {line}: {what} must be a number{' above 0' * positive}, not {text!r:.40}")
    return value


def _read_edges(content: bytes, capacity: float, found: _Found) -> None:
    """A row is a road in both directions, unless it is one-way. One that is listed again must agree."""
    spellings: dict[str, str] = {}
    for line, row in _rows(content):
        for key in ("from", "to"):
            if not (node := row[key]):
                raise ValueError(f"line {line}: the node in the column {key} is missing")
            if (other := spellings.setdefault(node.casefold(), node)) != node:
                raise ValueError(f"line {line}: {node!r} differs from {other!r} ({found.mentions[other]}) only in case")
            found.mention(node, line)
        own = _number(row["capacity"], "the capacity", line) if row["capacity"] else capacity
        if (oneway := _FLAGS.get(row["oneway"].lower())) is None:
            raise ValueError(f"line {line}: oneway must be true or false, not {row['oneway']!r:.40}")
        for link in [(row["from"], row["to"]), (row["to"], row["from"])][: 1 if oneway else 2]:
            if link[0] != link[1] and found.links.setdefault(link, own) != own:
                raise ValueError(f"line {line}: {link[0]!r} to {link[1]!r} is listed above with another capacity")


def _rows(content: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    text = content.decode("utf-8-sig", "replace")
    if "\ufffd" in text or "\0" in text:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
    lines = io.StringIO(text, newline="")
    for above, heading in zip(range(1, _LINES_ABOVE), lines, strict=False):
        for separator in ",;\t| ":
            cells = next(csv.reader([heading], delimiter=separator, skipinitialspace=True), [])
            words = ["".join(filter(str.isalpha, cell.lower())) for cell in cells]
            columns = {key: [i for i, word in enumerate(words) if word in names] for key, names in _HEADINGS.items()}
            if not (columns["from"] and columns["to"]) or (
                separator == " " and len(cells) > sum(map(len, columns.values()))
            ):
                continue
            if twice := [key for key, places in columns.items() if len(places) > 1]:
                raise ValueError(f"line {above}: more than one column could be {twice[0]}")
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            for row in reader:
                values = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in row] + [""] * len(cells)
                if any(values[len(cells) :]):
                    raise ValueError(f"line {above + reader.line_num}: it has more cells than the header")
                if any(values):
                    named = {key: values[places[0]] if places else "" for key, places in columns.items()}
                    if separator == ";":  # Where that separates cells, a comma is the decimal point.
                        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", named["capacity"]):
                            problem = f"{named['capacity']} may have a decimal or a thousands point; write it without"
                            raise ValueError(f"line {above + reader.line_num}: {problem}")
                        named["capacity"] = named["capacity"].replace(",", ".")
                    yield above + reader.line_num, named
            return
    raise ValueError(f"it has no header such as from,to in its first {_LINES_ABOVE} lines")


def _read_matsim(content: bytes, capacity: float, found: _Found) -> None:
    """Parallel links add up. Capacities keep their ratios, with the median link's at `capacity`."""
    parser = expat.ParserCreate()

    def on_tag(tag: str, given: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if tag == "node":
            if (node := given.get("id", "")) in found.places or not node:
                raise ValueError(f"line {line}: each node needs an id of its own, unlike {node!r:.40}")
            found.mention(node, line)
            x, y = (_number(given.get(axis), f"the {axis} of {node!r:.40}", line, False) for axis in "xy")
            found.places[node] = (x, y)
        elif tag == "link":
            start, end = (given.get(key, "") for key in ("from", "to"))
            for node in (start, end):
                if node not in found.places:
                    raise ValueError(
                        f"line {line}: the link {given.get('id')!r:.40} names the unknown node {node!r:.40}"
                    )
            if start != end:
                own = _number(given.get("capacity", "1"), "the capacity", line)
                found.links[start, end] = found.links.get((start, end), 0) + own
                found.mention(start, line)

    def on_entity(name: str, *_: object) -> None:
        raise ValueError(f"line {parser.CurrentLineNumber}: it declares the entity {name!r:.40}, as no network does")

    parser.StartElementHandler, parser.EntityDeclHandler = on_tag, on_entity
    parser.Parse(content, True)
    unit = statistics.median(found.links.values() or [1])
    found.links = {link: capacity * total / unit for link, total in found.links.items()}
