"""The model files in a trace. A file is one plain attachment, or else compressed pieces of bounded size."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from fibril_simulation.model.files import ModelFiles, check_size
from fibril_simulation.trace.declared_types import check_types
from fibril_simulation.trace.mcap_input import UNREADABLE, DamagedTraceError, McapInput

if TYPE_CHECKING:
    from fibril_simulation.trace.mcap_output import McapOutput

MAX_PLAIN_BYTES = 64 * 2**20
"""A full trace holds model files of up to this size together as they are, where the first release reads them too."""

PIECE_BYTES = 16 * 2**20


class EmbeddedModels(Mapping[str, ModelFiles]):
    """The models in a trace. Their files are read on each look-up, and not before."""

    def __init__(self, file: McapInput, offsets: Mapping[str, int], listed: Mapping[str, Any]) -> None:
        self._file, self._offsets = file, offsets
        is_whole = all(
            _first_attachment(key, entry, name) in offsets for key, entry in listed.items() for name in entry["files"]
        )
        self._listed = listed if is_whole else {}

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __getitem__(self, key: str) -> ModelFiles:
        entry = self._listed[key]
        with ExitStack() as stack:
            file = self._file
            if file.closed:
                file = McapInput(file.path)
                stack.callback(file.close)
            try:
                check_types(entry["warnings"], tuple[str, ...])
                if "sizes" in entry:
                    check_size(len(entry["files"]), sum(map(abs, entry["sizes"].values())), file.path)
                files = {name: self._read(file, key, name) for name in entry["files"]}
                return ModelFiles(entry["main"], files, entry["warnings"])
            except UNREADABLE as error:
                problem = f"the model in this trace is damaged ({error}); give the run's Manifest instead"
                raise DamagedTraceError(problem, file=file.path) from error

    def _read(self, file: McapInput, key: str, name: str) -> bytes:
        entry, attachment = self._listed[key], _attachment_name(key, name)
        if "sizes" not in entry:
            return file.attachment(self._offsets[attachment], attachment)
        size = entry["sizes"][name]
        content = io.BytesIO()
        for piece, start in _pieces(attachment, size):
            content.write(file.compressed_attachment(self._offsets[piece], piece, min(PIECE_BYTES, size - start)))
        return content.getvalue()


def model_bytes(models: Mapping[str, ModelFiles]) -> int:
    return sum(len(data) for model in models.values() for data in model.files.values())


def list_models(models: Mapping[str, ModelFiles], compressed: bool) -> dict[str, Any]:
    """The `models` of the trace's header."""
    listed: dict[str, Any] = {}
    for key, model in models.items():
        listed[key] = {"main": model.main, "files": list(model.files), "warnings": model.warnings}
        if compressed:
            listed[key]["sizes"] = {name: len(data) for name, data in model.files.items()}
    return listed


def write_models(output: McapOutput, models: Mapping[str, ModelFiles], compressed: bool) -> None:
    for key, model in models.items():
        for name, data in model.files.items():
            attachment = _attachment_name(key, name)
            if not compressed:
                output.add_attachment(attachment, "application/octet-stream", data)
                continue
            for piece, start in _pieces(attachment, len(data)):
                output.add_compressed_attachment(piece, data[start : start + PIECE_BYTES])


def _attachment_name(model: str, name: str) -> str:
    return f"models/{model}/{name}" if model else f"model/{name}"


def _pieces(attachment: str, size: int) -> Iterator[tuple[str, int]]:
    """The name of each piece of a file, and where in the file it starts. An empty file has one piece."""
    for number, start in enumerate(range(0, max(size, 1), PIECE_BYTES)):
        yield f"{attachment}.{number}.zst", start


def _first_attachment(key: str, entry: Mapping[str, Any], name: str) -> str:
    attachment = _attachment_name(key, name)
    return next(_pieces(attachment, 0))[0] if "sizes" in entry else attachment
