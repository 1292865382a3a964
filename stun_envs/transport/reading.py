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
from operator import itemgetter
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
_LINES_ABOVE, _LEAST_CAPACITY = 100, 1e-12


def read_network(path: Path, capacity: float) -> Network:
    """Read a file, by the ending of its name. An error names the line at fault."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no network at {path}")
    name, found = path.name.lower(), _Found()
    try:
        content = _content(path)
        (_read_matsim if name.removesuffix(".gz").endswith(".xml") else _read_edges)(content, capacity, found)
        if not found.links:
            raise ValueError("it has no link between two nodes")
        for (start, end), own in found.links.items():
            if not own >= _LEAST_CAPACITY:  # The expert would take such a link to be endless.
                raise ValueError(f"the capacity from {start!r:.40} to {end!r:.40} is below {_LEAST_CAPACITY:g}")
    except (ValueError, LookupError, csv.Error, expat.ExpatError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from None
    return Network.of(found.links, found.places, found.mentions)


def _content(path: Path) -> bytes:
    too_large = f"it is larger than the limit of {MAX_BYTES:,} bytes"
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(too_large)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with path.open("rb") as packed:
        packed.seek(max(size - 4, 0))
        # gzip ends with the unpacked size, modulo 4 GiB. It packs no more than 1,032 bytes into one.
        if MAX_BYTES < int.from_bytes(packed.read(), "little") < 1032 * size:
            raise ValueError(f"{too_large} once unpacked, or it was cut short")
    with gzip.open(path) as file:
        if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(too_large)
    return content


class _Found:
    def __init__(self) -> None:
        self.links: dict[tuple[str, str], float] = {}
        self.places: dict[str, tuple[float, float]] = {}
        self.mentions: dict[str, str] = {}

    def check_size(self, line: int) -> None:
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
    links, mentions = found.links, found.mentions

    def meet(node: str, column: str, line: int) -> None:
        if not node:
            raise ValueError(f"line {line}: the node in the column {column} is missing")
        if (other := spellings.setdefault(node.casefold(), node)) != node:
            raise ValueError(f"line {line}: {node!r} differs from {other!r} ({mentions[other]}) only in case")
        mentions[node] = f"line {line}"

    for line, separator, (start, end, stated, flag) in _rows(content):
        if start not in mentions:
            meet(start, "from", line)
        if end not in mentions:
            meet(end, "to", line)
        own = _capacity(stated, separator, line) if stated else capacity
        if (oneway := _FLAGS.get(flag.lower())) is None:
            raise ValueError(f"line {line}: oneway must be true or false, not {flag!r:.40}")
        if start != end and (
            links.setdefault((start, end), own) != own or (not oneway and links.setdefault((end, start), own) != own)
        ):
            raise ValueError(f"line {line}: {start!r} to {end!r} is listed above with another capacity")
        found.check_size(line)


def _capacity(text: str, separator: str, line: int) -> float:
    if separator == ";":  # Where that separates cells, a comma is the decimal point.
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise ValueError(f"line {line}: {text} may have a decimal or a thousands point; write it without")
        text = text.replace(",", ".")
    return _number(text, "the capacity", line)


def _rows(content: bytes) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Each row's line, the file's separator, and the cells of `_HEADINGS`, with "" for a column that is missing."""
    text = content.decode("utf-8-sig", "replace")
    if "\ufffd" in text or "\0" in text:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
    lines = io.StringIO(text, newline="")
    above, separator, width, places = _header(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    wanted, blanks = itemgetter(*places), [""] * width
    for row in reader:
        if not ((joined := "".join(row)).isascii() and joined.isprintable() and " " not in joined):
            row = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in row]
        if any(cells := row + blanks):
            if len(row) > width and any(cells[width:]):
                raise ValueError(f"line {above + reader.line_num}: it has more cells than the header")
            yield above + reader.line_num, separator, wanted(cells)


def _header(lines: Iterator[str]) -> tuple[int, str, int, list[int]]:
    """Its line, its separator, its number of cells, and the place of each of `_HEADINGS` or -1."""
    for line, heading in zip(range(1, _LINES_ABOVE), lines, strict=False):
        for separator in ",;\t| ":
            cells = next(csv.reader([heading], delimiter=separator, skipinitialspace=True), [])
            words = ["".join(filter(str.isalpha, cell.lower())) for cell in cells]
            columns = {key: [i for i, word in enumerate(words) if word in names] for key, names in _HEADINGS.items()}
            if (
                columns["from"]
                and columns["to"]
                and (separator != " " or len(cells) == sum(map(len, columns.values())))
            ):
                if twice := [key for key, places in columns.items() if len(places) > 1]:
                    raise ValueError(f"line {line}: more than one column could be {twice[0]}")
                return line, separator, len(cells), [places[0] if places else -1 for places in columns.values()]
    raise ValueError(f"it has no header such as from,to in its first {_LINES_ABOVE} lines")


def _read_matsim(content: bytes, capacity: float, found: _Found) -> None:
    """Parallel links add up. Capacities keep their ratios, with the median link's at `capacity`."""
    parser = expat.ParserCreate()

    def on_tag(tag: str, given: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if tag == "node":
            if (node := given.get("id", "")) in found.places or not node:
                raise ValueError(f"line {line}: each node needs an id of its own, unlike {node!r:.40}")
            found.mentions[node] = f"line {line}"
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
        found.check_size(line)

    def on_entity(name: str, *_: object) -> None:
        raise ValueError(f"line {parser.CurrentLineNumber}: it declares the entity {name!r:.40}, as no network does")

    parser.StartElementHandler, parser.EntityDeclHandler = on_tag, on_entity
    parser.Parse(content, True)
    unit = statistics.median(found.links.values() or [1])
    found.links = {link: capacity * total / unit for link, total in found.links.items()}
