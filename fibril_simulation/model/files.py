"""ModelFiles: all the files of one model, held in memory so that it compiles on any machine."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fibril_simulation.errors import InputError
from fibril_simulation.outputs import note_input

MAX_FILES = 10_000
MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class ModelFiles:
    """A model's main file (MJCF, MJB or expanded URDF) and all that it refers to, by relative POSIX name.

    The names are only keys. No file is opened by them, so a model from somebody else's trace is safe to load.
    """

    main: str
    files: Mapping[str, bytes]
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", dict(sorted(self.files.items())))
        for name in self.files:
            path = PurePosixPath(name)
            if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
                raise InputError(f"a model's file must have a relative name inside the model, not {name!r}")
        if self.main not in self.files:
            raise InputError(f"the model's files lack its main file {self.main!r}")
        check_size(len(self.files), sum(map(len, self.files.values())), self.main)

    def __repr__(self) -> str:
        return f"ModelFiles({self.main!r}, {len(self.files)} files)"

    def __hash__(self) -> int:
        return hash((self.main, *self.files.items()))

    def asset_hashes(self) -> dict[str, str]:
        """The SHA-256 of each file, the main one included, by name."""
        return {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()}

    def digest(self) -> str:
        """One SHA-256 for the whole model. It does not depend on the main file's name."""
        hashes = self.asset_hashes()
        return hashlib.sha256(json.dumps([hashes.pop(self.main), hashes]).encode()).hexdigest()


def check_size(files: int, size: int, file: str | Path) -> None:
    """Refuse a model of more files or bytes than the limits."""
    if files > MAX_FILES or size > MAX_BYTES:
        raise InputError(
            f"a model may have up to {MAX_FILES} files and {MAX_BYTES >> 20} MiB in all; simplify its meshes",
            file=file,
        )


def read_file(path: Path) -> bytes:
    """Read one file of a model, within the size limit."""
    note_input(path)
    try:
        if not path.is_file():
            raise InputError("this is not a file" if path.exists() else "no such file", file=path)
        check_size(1, path.stat().st_size, path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", file=path) from error


def in_any_case(path: Path) -> Path | None:
    """The file or folder at a path, or None. Letter case may differ, as it does in models that were made on Windows."""
    if os.path.exists(path):
        return path
    parent = None if path.parent == path else in_any_case(path.parent)
    if parent is None:
        return None
    _, folders, files = next(os.walk(parent), ("", [], []))
    names = [name for name in ("..", *sorted(folders + files)) if name.lower() == path.name.lower()]
    return parent / names[0] if names else None
