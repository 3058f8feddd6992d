"""Converted meshes, kept between runs under `$XDG_CACHE_HOME/fibril_simulation/meshes`."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Raise this whenever the conversion's result changes.
_VERSION = 1


@dataclass(frozen=True)
class Piece:
    """A mesh file that MuJoCo reads, and its RGBA colour if it has one."""

    content: bytes
    suffix: str
    colour: tuple[float, ...] | None


def cached_pieces(source: bytes, purpose: str, folder: Path) -> list[Piece]:
    """What was stored for these bytes, if the files that they name in `folder` are as they were. Else nothing."""
    try:
        with zipfile.ZipFile(_entry(source, purpose)) as archive:
            index = json.loads(archive.read("index"))
            if index["companions"] != _hashes(folder, index["companions"]):
                return []
            return [
                Piece(archive.read(str(number)), suffix, colour and tuple(colour))
                for number, (suffix, colour) in enumerate(index["pieces"])
            ]
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, EOFError):
        return []


def store_pieces(source: bytes, purpose: str, folder: Path, companions: Iterable[str], pieces: list[Piece]) -> None:
    """Keep a conversion. A cache that cannot be written costs only time."""
    entry = _entry(source, purpose)
    draft = entry.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            index = {"companions": _hashes(folder, companions), "pieces": [[p.suffix, p.colour] for p in pieces]}
            with zipfile.ZipFile(draft, "w") as archive:
                archive.writestr("index", json.dumps(index))
                for number, piece in enumerate(pieces):
                    archive.writestr(str(number), piece.content)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)


def _entry(source: bytes, purpose: str) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    key = hashlib.sha256(f"{_VERSION} {purpose} ".encode() + source).hexdigest()
    return Path(cache, "fibril_simulation", "meshes", f"{key}.zip")


def _hashes(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    paths = {name: folder / name for name in names}
    return {n: hashlib.sha256(p.read_bytes()).hexdigest() if os.path.isfile(p) else None for n, p in paths.items()}
