"""Robots placed in a world."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import mujoco

from fibril_simulation.errors import InputError
from fibril_simulation.model.compiler import Compiler, load_binary
from fibril_simulation.model.composition import compose
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.part import Part, check_base, keyframe_index
from fibril_simulation.model.placement import Placement, is_binary, open_source

__all__ = ["Placement", "Scene"]


class Scene:
    """Models joined into one `spec`, which may be edited before it is compiled. A lone MJB has no spec."""

    def __init__(self, placements: Sequence[Placement], world: ModelFiles | None = None) -> None:
        if not placements and world is None:
            raise InputError("there is nothing to simulate; name a model or some robots", key="model")
        if not placements and world is not None:
            placements, world = [Placement(world)], None
        self._first = placements[0]
        self._compiler = Compiler(self._first.model.main)
        self._parts: list[Part] = []
        models = [*(placement.model for placement in placements), *([world] if world else [])]
        self._warnings = [f"{model.main}: {warning}" for model in models for warning in model.warnings]
        self.spec: mujoco.MjSpec | None = None
        alone = len(models) == 1 and not self._first.is_moved
        if alone and is_binary(self._first.model):
            return
        sources = [open_source(placement) for placement in placements]
        if alone and not sources[0].is_urdf:
            self.spec = self._compiler.parse(sources[0].document)
        else:
            self.spec, self._parts = compose(sources, world, self._compiler, self._warnings)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was mended or left out in reading the models, placing them and compiling so far."""
        return tuple(dict.fromkeys([*self._warnings, *self._compiler.warnings]))

    def compile(self, properties: Iterable[str] = ()) -> mujoco.MjModel:
        """A new model of the spec as it now is, fit to take the keys in `properties` from `set_properties`."""
        if self.spec is None:
            model = load_binary(self._first.model)
        else:
            keys = set(properties)
            for body in self.spec.bodies:
                # MuJoCo stores less for a body whose mass is centred, and it then has to stay so.
                if f"body:{body.name}.center_of_mass" in keys:
                    body.simple = False
            model = self._compiler.compile(self.spec)
        if not self._parts:
            check_base(model, self._first.base)
        for part in self._parts:
            part.pose_keyframes(model)
        return model

    def initial_data(self, model: mujoco.MjModel) -> mujoco.MjData:
        """New data at time 0 for the model last compiled, or a copy, with each placement at its pose and keyframe."""
        data = mujoco.MjData(model)
        for part in self._parts:
            part.apply_keyframe(model, data)
        if not self._parts and self._first.keyframe is not None:
            mujoco.mj_resetDataKeyframe(
                model, data, keyframe_index(model, self._first.keyframe, self._first.model.main)
            )
            data.time = 0
        return data
