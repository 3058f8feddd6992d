"""Checks the traces of the seeds in its arguments, which lie in the working folder. It prints the failures as JSON."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from benchmarks.determinism.checking import attempt, check_again

if __name__ == "__main__":
    failures: dict[int, str] = {}
    for seed in sys.argv[1:]:
        failures |= attempt(check_again, int(seed), Path.cwd())
    print(json.dumps(failures))
