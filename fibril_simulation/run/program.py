"""What both executables do around their work: handle signals, report an error in one line, and set the exit status."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from fibril_simulation.errors import OUT_OF_MEMORY, FibrilError, InputError, RunError
from fibril_simulation.plain import printable
from fibril_simulation.run.stopping import Stopped, StopRequest, handling_signals

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2

_owns_process = False


def run_program(work: Callable[[], int | None], *, owns_process: bool = True) -> NoReturn:
    """Exit with the status that `work` returns, or with a message if it raises.

    `owns_process` is false inside another program, which then gets its signal handlers back and sees any bug's
    exception. `PYTHONDEVMODE=1` shows that exception too.
    """
    global _owns_process
    _owns_process = owns_process
    if owns_process and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may have letters that the terminal's encoding lacks.
    stop = StopRequest()
    try:
        with handling_signals(until_exit=owns_process) as stop:
            sys.exit(work() or 0)
    except InputError as error:
        status, message = EXIT_BAD_INPUT, str(error)
    except (FibrilError, Stopped, OSError) as error:
        status, message = EXIT_FAILED, str(error)
    except MemoryError:
        status, message = EXIT_FAILED, OUT_OF_MEMORY
    except Exception as error:
        if not stop.is_set() and (sys.flags.dev_mode or not owns_process):
            raise
        # A library may have turned `Stopped` into an error of its own, as an interrupted import does.
        unexpected = f"{RunError.caused_by(error, 'unexpected error')}; set PYTHONDEVMODE=1 to see where it came from"
        status, message = EXIT_FAILED, stop.reason or unexpected
    _flush_or_drop_output()
    with suppress(OSError):  # After SIGHUP the terminal is gone.
        print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def freeze_imports() -> None:
    """Let the garbage collector skip what has been imported so far. Searching it takes a seventh of a short command.

    Only the first call acts. It must come before the user's code runs, so that its files are closed at the exit.
    """
    if _owns_process and not gc.get_freeze_count():
        gc.freeze()


def _flush_or_drop_output() -> None:
    """If standard output is what failed, Python's own flush at exit would report that a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
