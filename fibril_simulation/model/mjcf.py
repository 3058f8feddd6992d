"""Resolve an MJCF's includes and assets, by MuJoCo's rules, into one document that refers to nothing on disk.

The same code gathers a model from disk and later loads it from its ModelFiles. It replaces every file name with the
name of a buffer, so MuJoCo is never given a path.
"""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import tostring

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import check_size
from fibril_simulation.model.xml_tree import MAX_DEPTH, Node, parse_xml

MAX_INCLUDE_DEPTH = 50
CONVERTED_FROM = "converted_from"
"""The name of the `<custom><text>` that marks an MJCF which was made from SDF, a map or a mesh."""
UNDERSIDE_GROUP = 4
"""In a converted world, the group of the prisms that lie above an underside. The solid goes on above them."""
TOPSIDE_GROUP = 5
"""The same, of those that lie under a face that looks up. The solid goes on below them."""

Fetch = Callable[[str], bytes | None]
"""Returns the bytes of a file, or None if it is missing. The path is absolute or relative to the main file's folder."""

_FOLDER_SETTINGS = ("assetdir", "meshdir", "texturedir", "strippath", "passthrough")
_NOT_ASSETS = (".xml", ".urdf", ".mjz", ".zip", ".usd", ".usda", ".usdc", ".usdz")


@dataclass(frozen=True)
class Document:
    """An MJCF with no includes, and the buffers that its `file` attributes name.

    `doubtful` holds the paths of the files that MuJoCo may never read, each with its buffer's name.
    """

    root: Node
    buffers: dict[str, bytes] = field(default_factory=dict)
    doubtful: dict[str, str] = field(default_factory=dict)


def stored_name(path: str) -> str:
    """The name of a path in ModelFiles, where names are relative and have no `..`."""
    if path.startswith("/"):
        path = "_root" + path
    parts = path.split("/")
    return "/".join("_up" if part == ".." else part for part in parts if part)


def assemble(root: Node, fetch: Fetch) -> Document:
    """Resolve all that `root` refers to, in place. Its `file` must be the main file's bare name."""
    assembler = _Assembler(fetch)
    assembler.model(root, (root.file,))
    return Document(root, assembler.buffers, assembler.doubtful)


class _Assembler:
    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.buffers: dict[str, bytes] = {}
        self.doubtful: dict[str, str] = {}
        self.documents = self.size = 0

    def model(self, root: Node, chain: tuple[str, ...]) -> None:
        if root.tag != "mujoco":
            raise root.error(f"an MJCF starts with <mujoco> and a URDF with <robot>, but this starts with <{root.tag}>")
        folder = posixpath.dirname(root.file)
        self.include(root, folder, chain, set(), 0)
        settings: dict[str, str] = {}
        for compiler in root.select(".//compiler"):
            given = {name: compiler.attrib.pop(name) for name in _FOLDER_SETTINGS if name in compiler.attrib}
            if "assetdir" in given:
                settings.update(meshdir=given["assetdir"], texturedir=given["assetdir"])
            settings.update(given)
        discards_visuals = root.first(".//compiler[@discardvisual='true']") is not None
        attached = {node.get("model") for node in root.select(".//attach")}
        for node in root.select(".//*"):
            if node.tag == "texture":
                node.attrib.pop("embed", None)
            for attribute in [name for name in node.attrib if name.startswith("file") and node.get(name)]:
                if node.tag == "model":
                    path = self.submodel(node, folder, chain)
                    is_read = node.get("name") in attached
                else:
                    path = self.asset(node, attribute, folder, settings)
                    is_read = _is_always_read(node, attribute) and not discards_visuals
                if not is_read:
                    self.doubtful[path] = node.attrib[attribute]

    def include(self, parent: Node, folder: str, chain: tuple[str, ...], seen: set[str], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise parent.error(f"elements may be nested up to {MAX_DEPTH} deep")
        children: list[Node] = []
        for child in parent.select("*"):
            if child.tag != "include":
                self.include(child, folder, chain, seen, depth + 1)
                children.append(child)
                continue
            included = self.document(child, folder, chain)
            if included.file in seen:
                raise child.error(f"{included.file} is included twice; use <attach> or <replicate> for copies")
            seen.add(included.file)
            self.include(included, folder, (*chain, included.file), seen, depth)
            children += included.select("*")
        parent[:] = children

    def document(self, node: Node, folder: str, chain: tuple[str, ...]) -> Node:
        if not node.get("file"):
            raise node.error(f"<{node.tag}> needs a file attribute")
        path, content = self.find(node, node.attrib["file"], [folder, posixpath.dirname(node.file)])
        if path in chain:
            raise node.error(f"a cycle of includes: {' -> '.join([*chain[chain.index(path) :], path])}; remove one")
        if len(chain) > MAX_INCLUDE_DEPTH:
            raise node.error(f"includes may be nested up to {MAX_INCLUDE_DEPTH} deep")
        self.documents, self.size = self.documents + 1, self.size + len(content)
        check_size(self.documents, self.size, chain[0])
        return parse_xml(content, path)

    def submodel(self, node: Node, folder: str, chain: tuple[str, ...]) -> str:
        """Assemble the file of a `<model>` asset into a buffer, and return its path."""
        root = self.document(node, folder, chain)
        self.model(root, (*chain, root.file))
        node.attrib.pop("content_type", None)
        node.set("file", self.add_buffer("model.xml", tostring(root, encoding="utf-8")))
        return root.file

    def asset(self, node: Node, attribute: str, folder: str, settings: dict[str, str]) -> str:
        """Read the file that an attribute names into a buffer, and return its path."""
        written = node.attrib[attribute].replace("\\", "/")
        name = posixpath.basename(written)
        if name.lower().endswith(_NOT_ASSETS) or re.search("xml|zip|usd", node.get("content_type", "")):
            raise node.error(f"{written} cannot be a {node.tag}: it is a scene or an archive")
        below = settings.get("texturedir" if node.tag == "texture" else "meshdir", "").replace("\\", "/")
        beside = posixpath.dirname(node.file)
        folders = [posixpath.join(folder, below), beside, posixpath.join(beside, below)]
        path, content = self.find(node, name if settings.get("strippath") == "true" else written, folders)
        if attribute == "file" and node.tag in ("mesh", "texture", "hfield", "skin") and not node.get("name"):
            node.set("name", posixpath.splitext(name)[0])
        node.set(attribute, self.add_buffer(name, content))
        return path

    def find(self, node: Node, written: str, folders: Sequence[str]) -> tuple[str, bytes]:
        paths = [posixpath.normpath(posixpath.join(each, written.replace("\\", "/"))) for each in folders]
        for path in paths:
            if (content := self.fetch(path)) is not None:
                return path, content
        tried = ", ".join(dict.fromkeys(paths))
        raise InputError(f"no file {written!r} for <{node.tag}>; looked for {tried}", file=node.file, line=node.line)

    def add_buffer(self, name: str, content: bytes) -> str:
        # MuJoCo matches buffers and caches meshes by bare file name, so the name has to tell contents apart.
        buffer = f"{hashlib.sha256(content).hexdigest()[:24]}-{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}".lower()
        self.buffers[buffer] = content
        return buffer


def _is_always_read(node: Node, attribute: str) -> bool:
    """Whether MuJoCo is sure to read the file that this attribute names."""
    if node.tag == "texture":
        # `builtin` wins over `file`, and `file` wins over the six faces of a cube.
        return node.get("builtin", "none") == "none" and (attribute == "file" or not node.get("file"))
    return node.tag in ("mesh", "hfield", "skin")
