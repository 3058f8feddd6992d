"""Compile MJCF documents with MuJoCo, and report its errors at the file and line that the user wrote."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

import mujoco

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.messages import route_warnings
from fibril_simulation.model.mjcf import Document
from fibril_simulation.model.shell_meshes import mend_shell_meshes
from fibril_simulation.model.xml_tree import Node

_MUJOCO_ERRORS = (ValueError, mujoco.FatalError, mujoco.UnexpectedError)


class Compiler:
    """Parses the documents of one scene and compiles the specs made from them."""

    def __init__(self, main: str) -> None:
        route_warnings()
        self.warnings: list[str] = []
        self._main = main
        self._buffers: dict[str, bytes] = {}
        self._origins: list[Node] = []

    def parse(self, document: Document) -> mujoco.MjSpec:
        """Parse a document into a spec."""
        self._buffers.update(document.buffers)
        # Each element of the scene is written on its own line, so the line in a message of MuJoCo identifies it.
        pieces = ["\n" * len(self._origins)]
        self._write(document.root, pieces)
        with self.explained(), _file_system(document.buffers) as vfs:
            return mujoco.MjSpec.from_string("".join(pieces), vfs=vfs)

    def compile(self, spec: mujoco.MjSpec) -> mujoco.MjModel:
        """Compile a spec that was made from parsed documents."""
        with self.explained(), _file_system(self._buffers) as vfs:
            while True:
                try:
                    return spec.compile(vfs=vfs)
                except ValueError as error:
                    if not mend_shell_meshes(spec, str(error)):
                        raise

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Raise MuJoCo's errors as InputError, and collect its warnings."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except _MUJOCO_ERRORS as error:
                raise self._explain(str(error)) from error
        for each in caught:
            text = str(self._explain(str(each.message)))
            # An empty prefix matters only when a spec is saved as XML.
            if text not in self.warnings and "empty prefix" not in text:
                self.warnings.append(text)

    def _write(self, node: Node, pieces: list[str]) -> None:
        self._origins.append(node)
        attributes = "".join(f" {name}={quoteattr(value)}" for name, value in node.attrib.items())
        pieces.append(f"<{node.tag}{attributes}>\n")
        if node.tag == "text" and (node.text or "").strip():
            pieces[-1] = f"<text{attributes} data={quoteattr(node.text or '')}>\n"
        for child in node.select("*"):
            self._write(child, pieces)
        pieces.append(f"</{node.tag}>")

    def _explain(self, message: str) -> InputError:
        numbered = re.search(r",? line (\d+)", message)
        text = re.sub(r",? line \d+|\b[0-9a-f]{24}-|^((XML )?Error: )+|, id \d+", "", message)
        problem = "; ".join(line.strip().rstrip(".") for line in text.splitlines() if line.strip())
        if numbered and 0 < int(numbered[1]) <= len(self._origins):
            return self._origins[int(numbered[1]) - 1].error(problem)
        return InputError(problem, file=self._main)


def load_binary(files: ModelFiles) -> mujoco.MjModel:
    """Load an MJB."""
    try:
        with _file_system({"model.mjb": files.files[files.main]}) as vfs:
            model = mujoco.MjModel.from_binary_path("model.mjb", vfs=vfs)
    except _MUJOCO_ERRORS as error:
        raise InputError(
            f"not an MJB of MuJoCo {mujoco.__version__}: only the version that saved an MJB reads it; use its MJCF",
            file=files.main,
        ) from error
    if (model.tex_adr < 0).any():
        raise InputError('its textures are files elsewhere; save it with passthrough="none"', file=files.main)
    return model


@contextmanager
def _file_system(buffers: Mapping[str, bytes]) -> Iterator[mujoco.MjVfs]:
    with mujoco.MjVfs() as vfs:
        for name, content in buffers.items():
            vfs[name] = content
        yield vfs
