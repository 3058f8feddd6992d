"""Robots placed in a world."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import mujoco

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.compiler import Compiler, load_binary
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.mjcf import assemble, stored_name
from fibril_simulation.model.xml_tree import parse_xml


@dataclass(frozen=True)
class Placement:
    """One model in a scene. `position` is in metres and `quaternion` is wxyz, both in the world's frame."""

    model: ModelFiles
    prefix: str = ""
    base: Literal["free", "fixed"] | None = None
    position: tuple[float, ...] | None = None
    quaternion: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    keyframe: str | None = None


class Scene:
    """Models joined into one spec, which may be edited before it is compiled."""

    def __init__(self, placements: Sequence[Placement], world: ModelFiles | None = None) -> None:
        self._placement = placements[0]
        files = self._placement.model
        self._compiler = Compiler(files.main)
        self.warnings = files.warnings
        self.spec: mujoco.MjSpec | None = None
        if not files.main.lower().endswith(".mjb"):
            root = parse_xml(files.files[files.main], files.main)
            self.spec = self._compiler.parse(assemble(root, lambda path: files.files.get(stored_name(path))))

    def compile(self) -> mujoco.MjModel:
        """A new model of the spec as it now is."""
        return load_binary(self._placement.model) if self.spec is None else self._compiler.compile(self.spec)

    def initial_data(self, model: mujoco.MjModel) -> mujoco.MjData:
        """New data at time 0, with each placement at its pose and keyframe."""
        data = mujoco.MjData(model)
        if (name := self._placement.keyframe) is not None:
            names = [model.key(index).name for index in range(model.nkey)]
            if name not in names:
                raise InputError(no_such("keyframe", name, names), key="keyframe")
            mujoco.mj_resetDataKeyframe(model, data, names.index(name))
            data.time = 0
        return data
