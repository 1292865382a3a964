"""Every feature's speed, and ours beside the peers', in one run: `make benchmark`."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

# One core for all that is ours.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks import settings
from benchmarks.features import agents, envs, jobs
from benchmarks.features.measuring import measure
from benchmarks.features.start_up import start_up_seconds
from benchmarks.rivals import beside_peers
from benchmarks.speed_tables import write_tables

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="?", help="the Python of an environment with benchmarks/peers/requirements.txt")
    parser.add_argument("--only", metavar="TEXT", help="time only the features whose names hold this")
    parser.add_argument("--long-run", type=int, default=50_000, help="steps of the single teammate")
    parser.add_argument("--save", action="store_true", help="replace the figures in benchmarks/results and the docs")
    arguments = parser.parse_args()
    if (arguments.only is None and not arguments.peers) or (arguments.save and arguments.only is not None):
        parser.error("give the peers' Python for a whole run, which alone can be saved, or --only")
    figures = {"features": {}}
    if arguments.only is None:
        figures |= {"peers": beside_peers(arguments.peers, arguments.long_run), "start-up": start_up_seconds()}
    with tempfile.TemporaryDirectory() as scratch:
        for feature in (*envs.features(), *agents.features(Path(scratch)), *jobs.features(Path(scratch))):
            if (arguments.only or "") in feature.name:
                figures["features"][feature.name] = found = measure(feature)
                each = (f"{n:,}: {x['microseconds']:.3g} us, {x['MiB']:.0f} MiB" for n, x in found["sizes"].items())
                print(f"{feature.name:28}", " | ".join(each), file=sys.stderr)
    settings.report("speed", figures, arguments.save)
    if arguments.save:
        write_tables(figures)
