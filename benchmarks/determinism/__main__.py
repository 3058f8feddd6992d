"""`python -m benchmarks.determinism FIRST [LAST]` checks the random runs of these seeds."""

from __future__ import annotations

import argparse
import sys

from benchmarks.determinism.many_runs import count_failures

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.determinism", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, nargs="?")
    arguments = parser.parse_args()
    seeds = range(arguments.first, (arguments.last or arguments.first) + 1)
    failures = count_failures(seeds)
    print(f"{len(seeds) - failures} of {len(seeds)} runs replay exactly")
    sys.exit(1 if failures else 0)
