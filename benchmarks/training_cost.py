"""The time and memory of `stun train`: `python -m benchmarks.training_cost ENV OUT`."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import settings


def megabytes(group: int, measure: str) -> float:
    """The sum over a process group. Shared libraries count for each process in `rss`, and once in `pss`."""
    listing = subprocess.run(["ps", "-A", "-o", f"pgid=,{measure}="], capture_output=True, text=True, check=True).stdout
    return sum(int(size) for pgid, size in map(str.split, listing.splitlines()) if int(pgid) == group) / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--effort", default="1")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results")
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists, and a resumed run would look faster than it is")
    command = [Path(sys.executable).with_name("stun"), "train", arguments.env, "--out", arguments.out]
    command += ["--keep-checkpoints", "--effort", arguments.effort]
    start, peaks = time.perf_counter(), {"rss": 0.0, "pss": 0.0}
    with subprocess.Popen(command, process_group=0) as process:
        try:
            while process.poll() is None:
                peaks = {measure: max(peak, megabytes(process.pid, measure)) for measure, peak in peaks.items()}
                time.sleep(1)
        finally:
            process.kill()
    if process.returncode:
        sys.exit(process.returncode)
    name = Path(arguments.env).name.partition(":")[0].removeprefix("benchmarks.")
    figures = {"seconds": time.perf_counter() - start, "peak megabytes": peaks, "cores": os.process_cpu_count()}
    settings.report(f"training_cost_{name}", figures | {"effort": float(arguments.effort)}, arguments.save)
