"""Atomic, versioned, pickle-free files.

A tree is nested dicts and lists of JSON values and arrays. It is saved as one safetensors file, whose
header holds the tree as JSON, with each array replaced by {"$array": its name}.
"""

import hashlib
import itertools
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**30
PARTIAL = ".partial"
"""The ending of a file that is still being written, or whose writer was killed."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` in one step if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def numbered(stem: str, suffix: str = "") -> Iterator[Path]:
    """Names to try for a new result: the stem, then the stem with -2, -3 and so on."""
    return (Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix) for number in itertools.count(1))


def write_json(path: Path, kind: str, content: dict[str, Any]) -> None:
    """Write `content`, marked with its kind and the format version."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(marked(kind, content), indent=1, default=_plain) + "\n", "utf-8")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """Read what `write_json` wrote."""
    with _reading(path, kind):
        content = json.loads(path.read_bytes())
    return unmarked(path, kind, content)


def write_tree(path: Path, kind: str, tree: dict[str, Any]) -> None:
    """Write `tree`, marked with its kind and the format version, and with a checksum of its arrays."""
    arrays: dict[str, NDArray] = {}

    def name_array(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return _plain(value)
        name = f"{len(arrays):05d}"
        arrays[name] = np.array(value, order="C")
        return {"$array": name}

    text = json.dumps(marked(kind, tree), default=name_array)
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"tree": text, "sha256": _digest(text, arrays)}))


def read_tree(path: Path, kind: str) -> dict[str, Any]:
    """Read what `write_tree` wrote."""
    with _reading(path, kind), safetensors.safe_open(path, "np") as file:
        header = file.metadata()
        arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
        if header["sha256"] != _digest(header["tree"], arrays):
            raise ValueError("its checksum does not match")
        tree = json.loads(header["tree"], object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node)
    return unmarked(path, kind, tree)


def as_json(value: Any) -> Any:
    """`value` as it would come back from a JSON file, for comparing it with one."""
    return json.loads(json.dumps(value, default=_plain))


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing; copy the {kind} again, whole, or make it anew")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        yield
    except (ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError) as error:
        raise ValueError(f"{path} is truncated or damaged ({error}); copy the {kind} again, or make it anew") from None


@contextmanager
def fitting(folder: Path, manifest: str, kind: str) -> Iterator[None]:
    """Around code that builds an object from files that were read: any fault in their content gets one message."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(
            f"the files in {folder} do not fit its {manifest} ({error}); copy the {kind} again, whole"
        ) from None


def marked(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """`content` with its kind and the format version."""
    return {"format": f"stun {kind}", "format_version": FORMAT_VERSION, **content}


def unmarked(path: Path, kind: str, content: Any) -> dict[str, Any]:
    """What `marked` was given, if this release can read it."""
    if not isinstance(content, dict) or content.pop("format", None) != f"stun {kind}":
        raise ValueError(f"{path} is not a stun {kind} file")
    version = content.pop("format_version", None)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}; "
            "upgrade stun-teaming"
        )
    return content


def _digest(text: str, arrays: dict[str, NDArray]) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"cannot save a {type(value).__name__}")
