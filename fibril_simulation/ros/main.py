"""The `fibril_simulation` executable."""

from __future__ import annotations

import signal
import sys
import threading

from fibril_simulation.errors import FibrilError, InputError


def main() -> None:
    """Exits 0 when stopped or done, 1 when the run or an expectation fails, and 2 on bad input."""
    # rclpy's own handlers would shut the context down before the trace is closed.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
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
