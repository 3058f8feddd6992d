"""Read a model of any supported format from disk."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from fibril_simulation.errors import InputError
from fibril_simulation.model.expansion import expand_xacro
from fibril_simulation.model.files import ModelFiles, check_size, read_file
from fibril_simulation.model.mjcf import assemble, stored_name
from fibril_simulation.model.packages import Packages
from fibril_simulation.model.xml_tree import Node, parse_xml

_SUFFIXES = (".xml", ".mjcf", ".mjb", ".urdf", ".xacro")


def is_model_file(path: str | Path) -> bool:
    """Whether the suffix is that of a model, rather than of a Manifest."""
    return Path(path).suffix.lower() in _SUFFIXES


def read_model(
    path: Path,
    *,
    packages: Mapping[str, Path] = MappingProxyType({}),
    arguments: Mapping[str, str] = MappingProxyType({}),
) -> ModelFiles:
    """Gather an MJCF, MJB, URDF or xacro file and all that it refers to.

    `packages` gives the folders of ROS packages by name, and `arguments` are xacro's.
    """
    if not is_model_file(path):
        raise InputError(f"a model is MJCF, MJB, URDF or xacro, and ends in {', '.join(_SUFFIXES)}", file=path)
    content = read_file(path)
    if path.suffix.lower() == ".mjb":
        return ModelFiles(path.name, {path.name: content})
    finder = Packages(path, packages)
    name, root = path.name, parse_xml(content, str(path))
    warnings = [f"the xacro argument {each!r} is unused: {name} is not a xacro file" for each in arguments]
    # Published files named .urdf often hold xacro too.
    if path.suffix.lower() == ".xacro" or any(node.tag.startswith("xacro:") for node in root.iter()):
        content, warnings = expand_xacro(path, finder, arguments)
        root = parse_xml(content, str(path), numbered=False)
    if root.tag == "robot":
        from fibril_simulation.model.urdf.gathering import gather_urdf

        return gather_urdf(root, name, finder, warnings)
    return ModelFiles(name, _gather_mjcf(root, path, content), tuple(warnings))


def _gather_mjcf(root: Node, path: Path, content: bytes) -> dict[str, bytes]:
    files = {path.name: content}
    size = len(content)

    def fetch(written: str) -> bytes | None:
        nonlocal size
        name, source = stored_name(written), path.parent / written
        if name not in files and os.path.isfile(source):
            files[name] = read_file(source)
            size += len(files[name])
            check_size(len(files), size, path.name)
        return files.get(name)

    for node in (root, *root.select(".//*")):
        node.file = path.name
    try:
        document = assemble(root, fetch)
    except InputError as error:
        error.file = path.parent / error.file if isinstance(error.file, str) else error.file
        raise
    if not document.doubtful:
        return files
    # Imported here, because most models are gathered without MuJoCo.
    from fibril_simulation.model.unused_files import without_unused

    return without_unused(path.name, files, document.doubtful)
