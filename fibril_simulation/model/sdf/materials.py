"""The colour and texture of an SDF `<visual>`: from PBR, from plain colours, or from an Ogre material script."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from fibril_simulation.errors import InputError
from fibril_simulation.model.converting.builder import Builder, Look
from fibril_simulation.model.converting.images import read_texture
from fibril_simulation.model.files import in_any_case, read_file
from fibril_simulation.model.sdf.resources import Resources
from fibril_simulation.model.sdf.values import colour, number, text
from fibril_simulation.model.xml_tree import Node

# Gazebo Classic's own materials are not shipped with worlds. Each gets the colour of the first word in its name.
_STANDARD_COLOURS = {
    "darkgr": (0.2, 0.2, 0.2), "grey": (0.7, 0.7, 0.7), "gray": (0.7, 0.7, 0.7), "white": (1.0, 1.0, 1.0),
    "black": (0.08, 0.08, 0.08), "brick": (0.62, 0.33, 0.25), "wood": (0.68, 0.5, 0.3), "grass": (0.3, 0.5, 0.2),
    "red": (1.0, 0.0, 0.0), "green": (0.0, 1.0, 0.0), "skyblue": (0.13, 0.44, 0.7), "blue": (0.0, 0.0, 1.0),
    "yellow": (1.0, 1.0, 0.0), "orange": (1.0, 0.5, 0.05), "purple": (1.0, 0.0, 1.0), "indigo": (0.33, 0.0, 0.5),
    "turquoise": (0.0, 1.0, 1.0), "gold": (0.8, 0.65, 0.12), "road": (0.3, 0.3, 0.3), "": (0.75, 0.75, 0.75),
}  # fmt: skip
_MATERIAL = r"^[ \t]*material\s"
_NUMBER = r"(\d*\.?\d+)"


class Materials:
    """Reads the looks of one world."""

    def __init__(self, builder: Builder, resources: Resources) -> None:
        self._builder, self._resources = builder, resources
        self._textures: dict[tuple[Path, bool], bytes] = {}

    def look(self, visual: Node, *, square: bool) -> Look:
        """The look that a `<visual>` states. With `square`, its texture is for a primitive."""
        look = Look(opacity=1 - min(max(number(visual, "transparency", 0), 0), 1))
        material = visual.first("material")
        if material is None:
            return look
        if (script := material.first("script")) is not None:
            look = self._scripted(look, script, square)
        stated = colour(material, "diffuse") or colour(material, "ambient")
        if stated and not look.texture:
            look = replace(look, rgba=stated)
        if uri := text(material, "pbr/*/albedo_map"):
            look = replace(look, texture=self.texture(uri, visual, square=square))
        emissive = colour(material, "emissive") or (0, 0, 0)
        return replace(look, emission=max(emissive[:3]))

    def texture(self, uri: str, user: Node, *, square: bool = False) -> bytes:
        """The PNG of the image at a URI. It is empty, with a warning, if the image cannot be read."""
        return self._read(self._resources.find(uri, user.file), uri, user, square)

    def _read(self, path: Path | None, name: str, user: Node, square: bool) -> bytes:
        if path is not None and (path, square) not in self._textures:
            try:
                self._textures[path, square] = read_texture(path, square=square)
            except InputError:
                self._textures[path, square] = b""
        texture = b"" if path is None else self._textures[path, square]
        if not texture:
            self._builder.lose_texture(name, _place(user))
        return texture

    def _scripted(self, look: Look, script: Node, square: bool) -> Look:
        name = text(script, "name")
        found = [self._resources.find(text(uri, "."), script.file) for uri in script.select("uri") if text(uri, ".")]
        paths = [each for each in found if each is not None]
        files = [path for path in paths if not path.is_dir()]
        files += [file for path in paths for file in sorted(path.glob("*.material"))]
        definition = re.compile(rf"{_MATERIAL}+{re.escape(name)}[\s{{:](.*?)(?={_MATERIAL}|\Z)", re.M | re.S)
        for file in files:
            block = definition.search(read_file(file).decode(errors="replace"))
            if block is None:
                continue
            if image := re.search(r"^\s*texture\s+(\S+)", block[1], re.M):
                folders = [*paths, file.parent, file.parent.parent / "textures"]
                path = next(filter(None, (in_any_case(folder / image[1]) for folder in folders)), None)
                return replace(look, texture=self._read(path, image[1], script, square))
            for word in ("diffuse", "ambient"):
                if rgb := re.search(rf"^\s*{word}\s+{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}", block[1], re.M):
                    return replace(look, rgba=(*map(float, rgb.groups()), 1.0))
        if name.startswith("Gazebo/"):
            standard = next(rgb for word, rgb in _STANDARD_COLOURS.items() if word in name.lower())
            return replace(look, rgba=(*standard, 0.5 if "Transparent" in name else 1.0))
        if name not in ("", "__default__"):
            self._builder.lose_texture(f"the script {name.replace('/', ' ')}", _place(script))
        return look


def _place(node: Node) -> str:
    return f"{'/'.join(Path(node.file).parts[-2:])}:{node.line}"
