"""A stack's settings, and its processes during one run."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator

from fibril_simulation.errors import RunError
from fibril_simulation.manifest.settings import NonNegative, Positive, Settings
from fibril_simulation.studies.stack import guard

MAX_LOG_BYTES = 2**30
KEPT_LOG_BYTES = 2**22
_LINES_IN_A_MESSAGE = 20
_BYTES_IN_A_MESSAGE = 4000
# What `ros2 launch` prints when one of its programs fails. It carries on with the others.
_LAUNCH_DEATH = re.compile(rb"\[([^\]\s]+)\]: process has died \[pid \d+, exit code (-?\d+)")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class StackSettings(Settings):
    """The `stack` of an experiment's file."""

    command: str | tuple[str, ...]
    """A line for the shell, or a program and its arguments. It runs in the folder of the experiment's file."""
    timeout: Positive = 30
    """Wall seconds for the stack to connect."""
    wait_for: Annotated[tuple[str, ...], Field(max_length=1000)] = ()
    """Nodes, topics or services that the stack must have before the run starts."""
    real_time_factor: NonNegative | None = None
    """By default 1, or with lockstep as fast as the stack answers."""

    @field_validator("command")
    @classmethod
    def _is_not_empty(cls, command: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if not "".join(command).strip() or "\0" in "".join(command):
            raise ValueError("give the command that starts your stack, such as: ros2 launch my_robot nav.launch.py")
        return command

    @field_validator("real_time_factor")
    @classmethod
    def _can_be_paced(cls, factor: float | None) -> float | None:
        if factor and factor < 1e-3:
            raise ValueError(f"should be 0 or at least 0.001, not {factor}")
        return factor


@dataclass(frozen=True)
class Stack:
    """A stack, and the folder in which its command runs."""

    settings: StackSettings
    folder: Path


class StackError(RunError):
    """A stack died, or never connected."""


class StackProcess:
    """A running stack. Leaving the `with` block ends all of its processes, and so does the death of this one."""

    def __init__(self, stack: Stack, seed: int, log: Path) -> None:
        if not stack.folder.is_dir():
            raise StackError(f"the stack runs in {stack.folder}, which this machine lacks; copy or mount it there")
        command = stack.settings.command
        if isinstance(command, str):
            command = (shutil.which("bash") or "sh", "-c", command)
        environment = os.environ | {
            "FIBRIL_SEED": str(seed),
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "RCUTILS_LOGGING_BUFFERED_STREAM": "0",
        }
        self._log = log
        self._searched_bytes = 0
        with log.open("ab") as output:
            self._guard = subprocess.Popen(
                [sys.executable, "-I", "-S", guard.__file__, *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=stack.folder,
                env=environment,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        assert self._guard.stdin is not None
        with suppress(BrokenPipeError):
            os.write(self._guard.stdin.fileno(), b".")
        self._guard.wait()
        self._guard.stdin.close()

    def death(self) -> str | None:
        """How the stack, or a program that it launched, has ended. None while all is well."""
        size = self._log.stat().st_size
        if size > MAX_LOG_BYTES:
            return f"wrote over {MAX_LOG_BYTES >> 30} GiB of log"
        with self._log.open("rb") as log:
            log.seek(max(self._searched_bytes - _BYTES_IN_A_MESSAGE, 0))
            died = _LAUNCH_DEATH.search(log.read(size - log.tell()))
        self._searched_bytes = size
        if died:
            return f"died: {died[1].decode(errors='replace')} exited with status {died[2].decode()}"
        status = self._guard.poll()
        if status is None:
            return None
        with suppress(ValueError):
            return f"died: it was killed by {signal.Signals(status - 128).name}"
        return f"died: it exited with status {status}"

    def error(self, problem: str) -> StackError:
        """An error that ends with the last lines of the stack's log."""
        ending = last_lines(self._log)
        return StackError(f"{problem}. Its log ends:\n{ending}" if ending else f"{problem}. Its log is empty")


def end_of(log: Path, size: int) -> bytes:
    """The last bytes of a log; none if it was never made."""
    with suppress(FileNotFoundError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - size, 0))
        return file.read(size)
    return b""


def last_lines(log: Path) -> str:
    """The end of a log, indented for a message."""
    text = _COLOURS.sub("", end_of(log, _BYTES_IN_A_MESSAGE).decode(errors="replace"))
    return "\n".join(f"  {line}" for line in text.strip().splitlines()[-_LINES_IN_A_MESSAGE:])
