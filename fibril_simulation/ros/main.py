"""The `fibril_simulation` executable."""

from __future__ import annotations

import signal
import sys

from fibril_simulation.errors import FibrilError, InputError
from fibril_simulation.run.stopping import stop_on_signals


def main() -> None:
    """Exits 0 when stopped or done, 1 when the run or an expectation fails, and 2 on bad input."""
    # `ros2 launch` repeats a Ctrl-C that the terminal has sent already, and the second may come while Python exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with stop_on_signals() as stop:
        try:
            from fibril_simulation.ros.context import ros_node

            with ros_node("fibril_simulation", sys.argv) as node:
                from fibril_simulation.ros.node import serve

                status = serve(node, stop)
        except FibrilError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 2 if isinstance(error, InputError) else 1
    sys.exit(status)


if __name__ == "__main__":
    main()
