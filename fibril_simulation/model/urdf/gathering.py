"""Make a URDF self-contained: find and convert its meshes, and point its text at them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import tostring

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import ModelFiles, check_size
from fibril_simulation.model.meshes import convert_mesh
from fibril_simulation.model.packages import Packages
from fibril_simulation.model.urdf.translation import translate
from fibril_simulation.model.urdf.values import as_attribute
from fibril_simulation.model.urdf.vocabulary import check_vocabulary
from fibril_simulation.model.xml_tree import Node


def gather_urdf(robot: Node, main: str, packages: Packages, warnings: Sequence[str]) -> ModelFiles:
    """Check the URDF, and bundle it with its meshes. Only its visuals and the names of its meshes change."""
    # The translation is thrown away. It runs here to find faults while the elements still know their lines.
    notes = [*warnings, *check_vocabulary(robot), *translate(robot).warnings]
    compiler = robot.first("mujoco/compiler")
    meshes = _Meshes(packages, "" if compiler is None else compiler.get("meshdir", ""))
    has_visuals = robot.first("link/visual") is not None
    for link in robot.select("link"):
        for mesh in link.select("collision/geometry/mesh"):
            try:
                mesh.set("filename", meshes.gather(mesh.attrib["filename"], coloured=False)[0][0])
            except InputError as error:
                owner = f"link {link.get('name')!r}: collision mesh {mesh.get('filename')}"
                raise mesh.error(f"{owner}: {error}") from error
        lost = _gather_visuals(link, meshes)
        notes += lost
        if (lost or not has_visuals) and link.first("visual") is None:
            for collision in link.select("collision"):
                link.add("visual").extend([*collision.select("origin"), *collision.select("geometry")])
    files = {**meshes.files, main: tostring(robot, encoding="utf-8")}
    return ModelFiles(main, files, tuple(dict.fromkeys(notes)))


def _gather_visuals(link: Node, meshes: _Meshes) -> list[str]:
    """Give each colour of a mesh a visual of its own. Returns a warning for each visual that is left out."""
    warnings = []
    for visual in link.select("visual"):
        if (mesh := visual.first("geometry/mesh")) is None:
            continue
        link.remove(visual)
        try:
            pieces = meshes.gather(mesh.attrib["filename"], coloured=True)
        except InputError as error:
            warnings.append(f"the visual mesh {mesh.get('filename')} is left out: {error.problem}")
            continue
        for name, colour in pieces:
            piece = link.add("visual", visual.attrib)
            piece.extend(visual.select("origin"))
            piece.add("geometry").add("mesh", {**mesh.attrib, "filename": name})
            if colour is None:
                piece.extend(visual.select("material"))
            else:
                piece.add("material", {"name": ""}).add("color", {"rgba": as_attribute(colour)})
    return warnings


class _Meshes:
    """The converted meshes of one URDF. Each file is converted once."""

    def __init__(self, packages: Packages, folder: str) -> None:
        self.files: dict[str, bytes] = {}
        self._packages, self._folder = packages, folder
        self._done: dict[tuple[Path, bool], list[tuple[str, tuple[float, ...] | None]]] = {}

    def gather(self, reference: str, *, coloured: bool) -> list[tuple[str, tuple[float, ...] | None]]:
        """The stored name and the colour of each piece."""
        path, name = self._packages.locate(reference, self._folder)
        if (path, coloured) not in self._done:
            pieces = convert_mesh(path, coloured=coloured)
            self._done[path, coloured] = []
            for number, piece in enumerate(pieces):
                stored = f"{name}.{number}" if len(pieces) > 1 else name
                if not stored.lower().endswith(piece.suffix):
                    stored += piece.suffix
                while self.files.setdefault(stored, piece.content) != piece.content:
                    stored += piece.suffix
                self._done[path, coloured].append((stored, piece.colour))
            check_size(len(self.files), sum(map(len, self.files.values())), path)
        return self._done[path, coloured]
