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
_VERSION = 5
_LARGEST_HASHED = 100_000  # bytes


@dataclass(frozen=True)
class Piece:
    """A converted file. A mesh may have an RGBA colour, a PNG texture, or the name of a texture that is missing."""

    content: bytes
    suffix: str
    colour: tuple[float, ...] | None
    texture: bytes = b""
    lost_texture: str = ""


def cached_pieces(mesh: bytes, purpose: str, folder: Path) -> list[Piece]:
    """The cached conversion of a mesh. Empty if there is none, or if a file that the mesh names has changed."""
    try:
        with zipfile.ZipFile(_entry(mesh, purpose)) as archive:
            index = json.loads(archive.read("index"))
            if index["companions"] != _fingerprints(folder, index["companions"]):
                return []
            return [
                Piece(archive.read(str(number)), suffix, colour and tuple(colour), archive.read(f"{number}.png"), lost)
                for number, (suffix, colour, lost) in enumerate(index["pieces"])
            ]
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, EOFError):
        return []


def store_pieces(mesh: bytes, purpose: str, folder: Path, companions: Iterable[str], pieces: list[Piece]) -> None:
    """Store a conversion. If the cache cannot be written, the mesh is converted again next time."""
    entry = _entry(mesh, purpose)
    draft = entry.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            described = [[piece.suffix, piece.colour, piece.lost_texture] for piece in pieces]
            index = {"companions": _fingerprints(folder, companions), "pieces": described}
            with zipfile.ZipFile(draft, "w") as archive:
                archive.writestr("index", json.dumps(index))
                for number, piece in enumerate(pieces):
                    archive.writestr(str(number), piece.content)
                    archive.writestr(f"{number}.png", piece.texture)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)


def _entry(mesh: bytes, purpose: str) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    key = hashlib.sha256(f"{_VERSION} {purpose} ".encode() + mesh).hexdigest()
    return Path(cache, "fibril_simulation", "meshes", f"{key}.zip")


def _fingerprints(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    return {name: _fingerprint(folder / name) for name in names}


def _fingerprint(path: Path) -> str | None:
    """What tells that a file has changed: its hash, or for a large one, which is slow to read, its size and times."""
    if not os.path.isfile(path):
        return None
    status = path.stat()
    if status.st_size > _LARGEST_HASHED:
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()
