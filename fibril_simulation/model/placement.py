"""Placement: where one model goes in a scene. PlacedDocument: the same with its MJCF assembled."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.mjcf import Document, assemble, stored_name
from fibril_simulation.model.naming import name_unnamed
from fibril_simulation.model.urdf.translation import translate
from fibril_simulation.model.xml_tree import parse_xml
from fibril_simulation.provenance import FIRST_MODEL_RULES, MODEL_RULES


@dataclass(frozen=True)
class Placement:
    """One model in a scene. All its names take `prefix`, such as "a/".

    `position` (metres) and `quaternion` (wxyz) place the model's origin in the world. A URDF on a free base rests on
    the floor when `position` is None, or gives x and y alone.
    """

    model: ModelFiles
    prefix: str = ""
    base: Literal["free", "fixed"] | None = None
    position: tuple[float, ...] | None = None
    quaternion: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    keyframe: str | None = None
    floor: bool = False
    """Whether an MJCF is treated as a URDF is: the scene gets a floor if it has none, and a free robot stands on it."""
    excluded_contacts: tuple[tuple[str, str], ...] = ()
    """Pairs of bodies that pass through each other, by their names without the prefix."""
    round_wheels: tuple[str, ...] = ()
    """The wheels that get a smooth collision shape, by their names without the prefix."""
    rules: int = MODEL_RULES

    @property
    def is_moved(self) -> bool:
        """Whether it has a prefix or a pose."""
        return bool(self.prefix) or any(self.position or ()) or any(self.quaternion[1:])


@dataclass(frozen=True)
class PlacedDocument:
    """A placement with its MJCF. `rests` is true for a URDF with a free base, which is put on the floor."""

    placement: Placement
    document: Document
    is_urdf: bool
    rests: bool
    keeps_height: bool = False
    """It rests on the floor only if it would otherwise start below it."""


def is_binary(files: ModelFiles) -> bool:
    """Whether the model is an MJB."""
    return files.main.lower().endswith(".mjb")


def open_document(placement: Placement) -> PlacedDocument:
    """Assemble the placement's MJCF from memory."""
    files = placement.model
    if is_binary(files):
        problem = "an MJB is already compiled, so it takes no world, base, pose or other robot; use its MJCF"
        raise InputError(problem, file=files.main)
    root = parse_xml(files.files[files.main], files.main)
    is_urdf, rests, keeps_height = root.tag == "robot", False, False
    if is_urdf:
        # The stored text's lines are not those of the user's file.
        for node in root.select(".//*"):
            node.line = None
        translation = translate(root, placement.base, prefixed=bool(placement.prefix), rules=placement.rules)
        root, rests, keeps_height = translation.mjcf, translation.free, translation.keeps_height
    document = assemble(root, lambda path: files.files.get(stored_name(path)))
    if placement.rules > FIRST_MODEL_RULES:
        name_unnamed(document.root)
    return PlacedDocument(placement, document, is_urdf, rests, keeps_height)
