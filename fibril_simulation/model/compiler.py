"""Hand documents to MuJoCo, and turn what it refuses into messages about the user's own files."""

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
from fibril_simulation.model.xml_tree import Node

_REFUSALS = (ValueError, mujoco.FatalError, mujoco.UnexpectedError)


class Compiler:
    """Parses the documents of one scene and compiles the specs made from them."""

    def __init__(self, main: str) -> None:
        route_warnings()
        self.warnings: list[str] = []
        self._main = main
        self._buffers: dict[str, bytes] = {}
        self._origins: list[Node] = []

    def parse(self, document: Document) -> mujoco.MjSpec:
        """The document as a spec."""
        self._buffers.update(document.buffers)
        # Each element of the scene gets a line number of its own, which leads from MuJoCo's messages back to it.
        pieces = ["\n" * len(self._origins)]
        self._write(document.root, pieces)
        with self.explained(), _file_system(document.buffers) as vfs:
            return mujoco.MjSpec.from_string("".join(pieces), vfs=vfs)

    def compile(self, spec: mujoco.MjSpec) -> mujoco.MjModel:
        """Compile a spec that was made from parsed documents."""
        with self.explained(), _file_system(self._buffers) as vfs:
            return spec.compile(vfs=vfs)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn MuJoCo's refusals into InputError, and keep its warnings."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except _REFUSALS as error:
                raise self._explain(str(error)) from error
        for each in caught:
            text = str(self._explain(str(each.message)))
            # An empty prefix troubles only saving a spec as XML.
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
        place = re.search(r",? line (\d+)", message)
        text = re.sub(r",? line \d+|\b[0-9a-f]{24}-|^((XML )?Error: )+|, id \d+", "", message)
        problem = "; ".join(line.strip().rstrip(".") for line in text.splitlines() if line.strip())
        if place and 0 < int(place[1]) <= len(self._origins):
            return self._origins[int(place[1]) - 1].error(problem)
        return InputError(problem, file=self._main)


def load_binary(files: ModelFiles) -> mujoco.MjModel:
    """Load an MJB."""
    try:
        with _file_system({"model.mjb": files.files[files.main]}) as vfs:
            model = mujoco.MjModel.from_binary_path("model.mjb", vfs=vfs)
    except _REFUSALS as error:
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
