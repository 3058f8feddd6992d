"""The `fibril_simulation` executable."""

from __future__ import annotations

import sys

from fibril_simulation.run.program import run_program
from fibril_simulation.run.stopping import deferred_stop


def main() -> None:
    """Exits 2 on bad input, and 1 if the run failed, its trace is cut short, or an expectation is not shown to hold."""
    run_program(_serve)


def _serve() -> int:
    with deferred_stop() as stop:
        # These imports take a while, so they come after the signal handlers are in place.
        from fibril_simulation.ros.context import ros_node

        with ros_node("fibril_simulation", sys.argv) as node:
            from fibril_simulation.ros.node import serve

            return serve(node, stop)


if __name__ == "__main__":
    main()
