"""The seconds that a new process takes."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

_FIRST_STEP = "import stun_envs; e = stun_envs.make_env({!r}); e.reset(); e.step(dict.fromkeys(e.agents, 1))"


def start_up_seconds() -> dict[str, float]:
    """Warm is the median of five runs. Cold is one run with nothing compiled."""
    found = {"stun --help": _warm([Path(sys.executable).with_name("stun"), "--help"])}
    for env in ("predator_prey", "smac", "rover_tower", "transport"):
        command = [sys.executable, "-c", _FIRST_STEP.format(env)]
        with tempfile.TemporaryDirectory() as cache:
            found[f"{env}, cold"] = _seconds(command, NUMBA_CACHE_DIR=cache)
            found[f"{env}, warm"] = _warm(command, NUMBA_CACHE_DIR=cache)
    return found


def _warm(command: list, **variables: str) -> float:
    return statistics.median(_seconds(command, **variables) for _ in range(5))


def _seconds(command: list, **variables: str) -> float:
    start = perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
    return perf_counter() - start
