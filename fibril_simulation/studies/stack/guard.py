"""A program that runs a stack's command, and ends every process that comes of it.

Usage: `python -I -S guard.py COMMAND...`. A byte on standard input asks for an orderly end. The end of that input
means that the simulator is gone, perhaps by SIGKILL, and then everything is killed at once. If the stack ends by
itself, this exits with its status. It uses only the standard library, and starts in a few milliseconds.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.02
_ORDERLY_END_SECONDS = 3.0
_PR_SET_CHILD_SUBREAPER = 36
_NOT_FOUND = 127


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        # A process whose parent has ended becomes our child, even if it has left the process group.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        leader = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,
            setsigmask=[],
            setsigdef=[signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE],
        )
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND
    try:
        return _watch(leader)
    finally:
        _kill_all(leader)


def _watch(leader: int) -> int:
    """Wait until the stack has ended or must end. A command that succeeds may leave its programs in the background."""
    statuses: dict[int, int] = {}
    deadline = float("inf")
    while _reap(statuses) and not statuses.get(leader) and time.monotonic() < deadline:
        if select.select([0], [], [], _POLL_SECONDS)[0]:
            if not os.read(0, 1):
                break
            with suppress(OSError):
                os.killpg(leader, signal.SIGINT)
            deadline = time.monotonic() + _ORDERLY_END_SECONDS
    status = statuses.get(leader, 0)
    return status if status >= 0 else 128 - status


def _reap(statuses: dict[int, int]) -> bool:
    """Note the exit status of each child that has ended. Returns whether any is left."""
    try:
        while True:
            child, status = os.waitpid(-1, os.WNOHANG)
            if not child:
                return True
            statuses[child] = os.waitstatus_to_exitcode(status)
    except ChildProcessError:
        return False


def _kill_all(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    while _reap({}):
        for child in _children():
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
        time.sleep(0.001)


def _children() -> list[int]:
    children = []
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit():
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                _state, parent = file.read().rpartition(b")")[2].split()[:2] or (b"", b"0")
                if int(parent) == os.getpid():
                    children.append(int(name))
    return children


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
