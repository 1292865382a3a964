"""Reading and writing a log, in the format that its file's name ends in."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType

from stun_agents import storage
from stun_agents.logs import npz
from stun_agents.logs.log import MAX_BYTES, Log


def read_log(path: str | PathLike[str]) -> Log:
    """Read a log from .npz, or from CSV under any other name."""
    file = Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"there is no log at {file}")
    if not 0 < (size := file.stat().st_size) <= MAX_BYTES:
        raise ValueError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes" if size else f"{file} is empty")
    if file.suffix.lower() == ".npz":
        return npz.read(file)
    return import_module("stun_agents.logs.csv_reading").read(file)  # Only CSV needs polars loaded.


def write_log(log: Log, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a log as .npz or .csv."""
    writer = writer_for(Path(path), overwrite)
    with storage.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        writer.write(log, file)


def writer_for(path: Path, overwrite: bool) -> ModuleType:
    """The module that writes this kind of file, once it is clear that the file may be written."""
    if path.suffix.lower() not in (".npz", ".csv"):
        raise ValueError(f"a log's name ends in .npz or .csv, unlike {path}")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; choose another name, or ask to overwrite it")
    return npz if path.suffix.lower() == ".npz" else import_module("stun_agents.logs.csv_writing")
