"""Read a model of any supported format from disk."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from fibril_simulation.errors import InputError
from fibril_simulation.model.expansion import parse_expanded
from fibril_simulation.model.files import ModelFiles, check_size, read_file
from fibril_simulation.model.meshes import MESH_FORMATS
from fibril_simulation.model.mjcf import assemble, stored_name
from fibril_simulation.model.packages import Packages
from fibril_simulation.model.xml_tree import Node

_SUFFIXES = (".xml", ".mjcf", ".mjb", ".urdf", ".xacro")
_XML_SUFFIXES = (".xml", ".mjcf", ".sdf", ".world", ".urdf", ".xacro")
_MAP_SUFFIXES = (".yaml", ".yml")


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
    root, content, warnings = parse_expanded(path, content, finder, arguments)
    return _gather(root, path, content, finder, warnings)


def read_world(
    path: Path,
    *,
    packages: Mapping[str, Path] = MappingProxyType({}),
    arguments: Mapping[str, str] = MappingProxyType({}),
) -> ModelFiles:
    """Gather a world. SDF, a Nav2 map and a mesh are converted into MJCF."""
    # The converters are imported late, so that a command with no such world starts sooner.
    if path.suffix.lower() in _MAP_SUFFIXES:
        from fibril_simulation.model.converting.occupancy_map import convert_map

        return convert_map(path)
    if _is_mesh_file(path):
        from fibril_simulation.model.converting.bare_mesh import convert_mesh_world

        return convert_mesh_world(path)
    return _read_xml(path, packages, arguments, is_world=True)


def read_object(path: Path, *, packages: Mapping[str, Path] = MappingProxyType({}), scale: float = 1.0) -> ModelFiles:
    """Gather an object's model. `path` may be the folder of an SDF model. `scale` is the one that it will be given."""
    if _is_mesh_file(path):
        from fibril_simulation.model.converting.bare_mesh import convert_mesh_object

        return convert_mesh_object(path, scale)
    if path.is_dir():
        from fibril_simulation.model.sdf.resources import model_file

        path = model_file(path, Node("include"))
    return _read_xml(path, packages, {}, is_world=False)


def _is_mesh_file(path: Path) -> bool:
    return path.suffix.lower().removeprefix(".") in MESH_FORMATS


def _read_xml(path: Path, packages: Mapping[str, Path], arguments: Mapping[str, str], *, is_world: bool) -> ModelFiles:
    if path.suffix.lower() not in _XML_SUFFIXES:
        maps = f", a Nav2 map ({', '.join(_MAP_SUFFIXES)})" if is_world else ""
        kinds = f"MJCF, SDF, URDF or xacro ({', '.join(_XML_SUFFIXES)}){maps} or a mesh ({', '.join(MESH_FORMATS)})"
        raise InputError(f"{'a world' if is_world else 'an object'} is {kinds}", file=path)
    finder = Packages(path, packages)
    root, content, warnings = parse_expanded(path, read_file(path), finder, arguments)
    if root.tag != "sdf":
        return _gather(root, path, content, finder, warnings)
    from fibril_simulation.model.sdf.conversion import convert_sdf

    return convert_sdf(root, path, finder, warnings, is_world=is_world)


def _gather(root: Node, path: Path, content: bytes, finder: Packages, warnings: list[str]) -> ModelFiles:
    name = path.name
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
