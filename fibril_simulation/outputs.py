"""The one way to write an output: a file, a folder, or a file that grows while a run goes on.

Nothing of the user's is deleted or overwritten unless they named that very file. A file or a folder is made in a
hidden folder first, and gets its name only when it is whole.
"""

from __future__ import annotations

import errno
import fcntl
import itertools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from fibril_simulation.errors import InputError, RunError

IfExists = Literal["replace", "move_aside", "refuse", "other_name"]
"""What to do when the name is taken.

`replace` and `move_aside` (to `run.1.mcap`) are for a file that the user named. `other_name` is for a side file: it
leaves what is there alone, and writes `robot-2.png`.
"""

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_noted_inputs: ContextVar[set[Path]] = ContextVar("noted_inputs")


@dataclass
class Output:
    """An output that is being made. Write to `partial`. The other two fields are final once the block has ended."""

    partial: Path
    path: Path
    moved_aside: Path | None = None


def user_path(path: str | Path) -> Path:
    """A path with `~` expanded. As in a shell, `~run.mcap` is a plain name unless there is a user `run.mcap`."""
    return Path(os.path.expanduser(path))


@contextmanager
def noting_inputs() -> Iterator[set[Path]]:
    """Collect the files that are read in this block, so that no output takes the place of one."""
    noted: set[Path] = set()
    token = _noted_inputs.set(noted)
    try:
        yield noted
    finally:
        _noted_inputs.reset(token)


def note_input(path: Path) -> None:
    """Tell `noting_inputs` that a file of the user's is read."""
    _noted_inputs.get(set()).add(path.absolute())


def refuse_input_as_output(path: str | Path, inputs: Iterable[str | Path | None]) -> None:
    """Raise InputError if `path` is one of the command's `inputs`, under any name."""
    target = _destination(path)
    for source in inputs:
        with suppress(OSError):
            if source and target.samefile(user_path(source)):
                raise InputError("this is also an input of the command; choose another name for the output", file=path)


@contextmanager
def output_file(
    path: str | Path,
    suffixes: Collection[str] = (),
    *,
    inputs: Iterable[str | Path | None] = (),
    if_exists: IfExists = "replace",
) -> Iterator[Output]:
    """Make a file, whole or not at all. A name that cannot be used is refused before the block runs."""
    shown, target = user_path(path), _destination(path)
    if suffixes and target.suffix.lower() not in suffixes:
        raise InputError(f"end the output's name in {' or '.join(suffixes)}", file=path)
    if if_exists != "other_name":
        refuse_input_as_output(path, inputs)
        with _refusing(path):
            _check_name(target, shown, if_exists)
    with _staging(target, shown) as folder:
        output = Output(folder / f"{target.stem}{target.suffix.lower()}", shown)
        with _refusing(path):
            output.partial.touch()
        yield output
        with _refusing(path), _turn_in(target.parent):
            if if_exists == "other_name":
                target = _free_name(target)
                output.path = shown.with_name(target.name)
            _check_name(target, shown, if_exists)
            if if_exists == "move_aside" and os.path.lexists(target):
                output.moved_aside = shown.with_name(_move_aside(target).name)
            output.partial.replace(target)


@contextmanager
def output_folder(path: str | Path) -> Iterator[Output]:
    """Make a new folder, whole or not at all. The block creates `partial`, which has the folder's own name."""
    shown, target = user_path(path), _destination(path)
    _check_name(target, shown, "refuse")
    with _staging(target, shown) as folder:
        output = Output(folder / target.name, shown)
        yield output
        with _refusing(path), _turn_in(target.parent):
            _check_name(target, shown, "refuse")
            output.partial.rename(target)


def open_growing_file(path: str | Path, what: str) -> tuple[BinaryIO, Path | None]:
    """Open a file under its final name at once, so that what is written survives `kill -9`.

    Returns the file, and where an older one of that name went. No other output can take the name until it is closed.
    """
    shown, target = user_path(path), _destination(path)
    with _refusing(path, f"cannot write {what} here"):
        if shown.exists() and not shown.is_file():
            return shown.open("wb"), None  # a pipe or a device; a folder fails here
        with _turn_in(target.parent):
            _check_name(target, shown, "move_aside")
            moved_aside = shown.with_name(_move_aside(target).name) if os.path.lexists(target) else None
            file = target.open("xb")
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            return file, moved_aside


def numbered_names(path: Path) -> Iterator[Path]:
    """`run.1.mcap`, `run.2.mcap` and so on."""
    return (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(1))


def _destination(path: str | Path) -> Path:
    """The absolute path that is meant. `build/../bags` is `bags`, whether `build` exists or not."""
    expanded = user_path(path)
    if expanded.name in ("", ".."):
        return Path(os.path.realpath(expanded))
    return Path(os.path.realpath(expanded.parent), expanded.name)


def _check_name(target: Path, shown: Path, if_exists: IfExists) -> None:
    if not os.path.lexists(target):
        return
    if if_exists == "refuse":
        kind = "folder" if target.is_dir() else "file"
        raise InputError(f"this {kind} exists already; remove it, or choose another name", file=shown)
    if target.exists() and not target.is_file():
        raise InputError("cannot write here: this is a folder or a device; name a file", file=shown)
    if _is_growing(target):
        raise InputError("another run is writing to this file; wait for it, or choose another name", file=shown)


def _is_growing(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _move_aside(path: Path) -> Path:
    return path.rename(next(name for name in numbered_names(path) if not os.path.lexists(name)))


def _free_name(path: Path) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], others) if not os.path.lexists(name))


@contextmanager
def _staging(target: Path, shown: Path) -> Iterator[Path]:
    """A hidden folder on the target's file system. Missing parent folders are made only for a finished output."""
    with _refusing(shown):
        nearest = next(parent for parent in target.parents if parent.exists())
        staging = tempfile.TemporaryDirectory(prefix=".partial-", dir=nearest, ignore_cleanup_errors=True)
    with staging as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno in _DISK_FULL:
                raise RunError(f"{shown}: cannot write it: {error.strerror}; make room and try again") from error
            raise


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out of it between looking at a name and taking it."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(OSError):  # The folder may be unreadable, or on a file system with no locks.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def _refusing(path: str | Path, problem: str = "cannot write here") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem}: {error.strerror}; choose another path", file=path) from error
