"""The time and the memory that a unit of a feature's work takes."""

import ctypes
import gc
import re
import statistics
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

Work = tuple[Callable[[], object], int]
"""Something to call, and the units of work that one call does."""

_SECONDS, _MOST_CALLS = 0.5, 50


class Feature(NamedTuple):
    """Of its `sizes`, the first is the usual one and the second ten times that. Any others are extremes."""

    name: str
    unit: str
    grows: str
    """What the size counts"""
    sizes: tuple[int, ...]
    prepare: Callable[[int], Work]


def measure(feature: Feature) -> dict[str, object]:
    """For each size: microseconds for a unit, as the median of some calls, and the most memory that it added."""
    feature.prepare(min(feature.sizes))[0]()  # Loads libraries, and compiles.
    found = {}
    for size in feature.sizes:
        held = _reset_peak()
        call, units = feature.prepare(size)
        seconds: list[float] = []
        while sum(seconds) < _SECONDS and len(seconds) < _MOST_CALLS:
            start = perf_counter()
            call()
            seconds.append(perf_counter() - start)
        found[size] = {"microseconds": 1e6 * statistics.median(seconds) / units, "MiB": _mebibytes("VmHWM") - held}
        del call
    return {"unit": feature.unit, "grows": feature.grows, "sizes": found}


def _reset_peak() -> float:
    """Linux keeps the peak, which counts what NumPy, torch and polars hold alike."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _mebibytes("VmRSS")


def _mebibytes(measure: str) -> float:
    return int(re.findall(rf"{measure}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
