"""Empty the files that an MJCF names but MuJoCo never reads, so that they do not end up in a trace.

Examples are the `file` of a builtin texture, visuals under `discardvisual`, and a `<model>` that is never attached.
MuJoCo itself decides: a file is unused if the model still compiles without its content.
"""

from __future__ import annotations

from collections.abc import Mapping

from fibril_simulation.errors import InputError
from fibril_simulation.model.compiler import Compiler
from fibril_simulation.model.mjcf import Document, assemble, stored_name
from fibril_simulation.model.xml_tree import parse_xml


def without_unused(main: str, files: Mapping[str, bytes], doubtful: Mapping[str, str]) -> dict[str, bytes]:
    """The model's files, with the unused ones emptied. `doubtful` is that of the model's Document."""
    blanks = {stored_name(path): _blank(buffer) for path, buffer in doubtful.items()}
    emptied = {**files, **blanks}
    if not _compiles(main, emptied):
        emptied = dict(files)
        for name, blank in blanks.items():
            if _compiles(main, {**emptied, name: blank}):
                emptied[name] = blank
    return _assemble(main, emptied)[1]


def _blank(buffer: str) -> bytes:
    return b"<mujoco/>" if buffer.endswith(".xml") else b""


def _assemble(main: str, files: Mapping[str, bytes]) -> tuple[Document, dict[str, bytes]]:
    """The document, and the files that it refers to."""
    named = {main: files[main]}

    def fetch(path: str) -> bytes | None:
        name = stored_name(path)
        if name in files:
            named[name] = files[name]
        return files.get(name)

    return assemble(parse_xml(files[main], main), fetch), named


def _compiles(main: str, files: Mapping[str, bytes]) -> bool:
    compiler = Compiler(main)
    try:
        compiler.compile(compiler.parse(_assemble(main, files)[0]))
    except InputError:
        return False
    return True
