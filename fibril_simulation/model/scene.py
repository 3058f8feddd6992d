"""Robots and objects placed in a world."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import mujoco

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model import ground
from fibril_simulation.model.compiler import Compiler, load_binary
from fibril_simulation.model.composition import compose
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.kinematics import free_joint_of, is_scalar
from fibril_simulation.model.mjcf import CONVERTED_FROM
from fibril_simulation.model.objects import ObjectPlacement, attach_object, finish_objects
from fibril_simulation.model.placed_model import PlacedModel, check_base, keyframe_index
from fibril_simulation.model.placement import Placement, is_binary, open_document
from fibril_simulation.model.round_wheels import round_wheels
from fibril_simulation.model.starting_pose import stand_on_floor


class Scene:
    """Models joined into one `spec`, which may be edited before it is compiled. A lone MJB has no spec."""

    def __init__(
        self, placements: Sequence[Placement], world: ModelFiles | None = None, objects: Sequence[ObjectPlacement] = ()
    ) -> None:
        if not placements and world is None:
            raise InputError("there is nothing to simulate; name a model or some robots", key="model")
        if not placements and world is not None:
            placements, world = [Placement(world)], None
        self._first = placements[0]
        self._compiler = Compiler(self._first.model.main)
        self._robots: list[PlacedModel] = []
        models = [*(placement.model for placement in placements), *([world] if world else [])]
        self._warnings = [f"{model.main}: {warning}" for model in models for warning in model.warnings]
        self._warnings += [f"{each.model.main}: {warning}" for each in objects for warning in each.model.warnings]
        self._objects = objects
        self.spec: mujoco.MjSpec | None = None
        alone = len(models) == 1 and not self._first.is_moved and not objects
        is_edited = self._first.floor or self._first.excluded_contacts or self._first.round_wheels
        if alone and is_binary(self._first.model) and not is_edited:
            return
        documents = [open_document(placement) for placement in placements]
        if alone and not documents[0].is_urdf:
            self.spec = self._compiler.parse(documents[0].document)
        else:
            places = [each.position for each in objects]
            self.spec, self._robots = compose(documents, world, self._compiler, self._warnings, places)
        for each in objects:
            attach_object(self.spec, each, self._compiler)
        if world is None and any(placement.floor for placement in placements):
            _ensure_floor(self.spec)
        for placement in placements:
            _exclude_contacts(self.spec, placement)
        wheels = [each.prefix + name for each in placements for name in each.round_wheels]
        if wheels:
            round_wheels(self.spec, self._compiler.compile(self.spec), wheels)

    @property
    def has_converted_world(self) -> bool:
        """Whether the world was made from SDF, a map or a mesh."""
        return self.spec is not None and self.spec.text(CONVERTED_FROM) is not None

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was corrected or left out so far, while reading, placing and compiling the models."""
        return tuple(dict.fromkeys([*self._warnings, *self._compiler.warnings]))

    def compile(self, properties: Iterable[str] = ()) -> mujoco.MjModel:
        """Compile the spec into a new model. `properties` are the keys that `set_properties` will then set."""
        if self.spec is None:
            model = load_binary(self._first.model)
        else:
            keys = set(properties)
            for body in self.spec.bodies:
                # MuJoCo compiles a body with a centred mass as "simple", and its centre then cannot be moved.
                if f"body:{body.name}.center_of_mass" in keys:
                    body.simple = False
            model = self._compiler.compile(self.spec)
        if not self._robots:
            check_base(model, self._first.base)
        for robot in self._robots:
            robot.pose_keyframes(model)
        if self._objects:
            finish_objects(model, self._objects)
        return model

    def scenery_joints(self, model: mujoco.MjModel) -> frozenset[int]:
        """The joints of the objects and of a converted world, in the model last compiled."""
        if self.has_converted_world:
            return frozenset(range(model.njnt)).difference(*(robot.joint_ids() for robot in self._robots))
        roots = {model.body(each.name).id for each in self._objects}
        return frozenset(joint for joint in range(model.njnt) if model.body_rootid[model.jnt_bodyid[joint]] in roots)

    def initial_data(self, model: mujoco.MjModel) -> mujoco.MjData:
        """New data at time 0 for the model last compiled, or a copy, with each placement at its pose and keyframe."""
        data = mujoco.MjData(model)
        for robot in self._robots:
            robot.apply_keyframe(model, data)
        if not self._robots and self._first.keyframe is not None:
            mujoco.mj_resetDataKeyframe(
                model, data, keyframe_index(model, self._first.keyframe, self._first.model.main)
            )
            data.time = 0
        for robot in self._robots:
            # In a converted world, the robot's origin was put on whatever floor is under it.
            floor = float(robot.position[2]) if self.has_converted_world else None
            _stand(model, data, robot.origin.placement, [] if robot.origin.is_urdf else robot.joint_ids(), floor)
        if not self._robots:
            _stand(model, data, self._first, range(model.njnt))
        return data


def _stand(
    model: mujoco.MjModel, data: mujoco.MjData, placement: Placement, joints: Iterable[int], floor: float | None = None
) -> None:
    """Put the free robots that have these joints on the floor, if their placement asks for that."""
    if not placement.floor or len(placement.position or ()) == 3:
        return
    roots = {int(model.body_rootid[model.jnt_bodyid[joint]]) for joint in joints if is_scalar(model, joint)}
    for root in sorted(roots):
        if free_joint_of(model, root) >= 0:
            stand_on_floor(model, data, root, floor)


def _ensure_floor(spec: mujoco.MjSpec) -> None:
    """Add a floor at z = 0, and a light, to a scene that has no plane."""
    if any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        return
    ground.add_floor(spec, 0)
    if not spec.lights:
        ground.add_light(spec)


def _exclude_contacts(spec: mujoco.MjSpec, placement: Placement) -> None:
    prefix = placement.prefix
    for index, pair in enumerate(placement.excluded_contacts):
        first, second = (prefix + name for name in pair)
        for name in (first, second):
            if not name or spec.body(name) is None:
                known = [body.name.removeprefix(prefix) for body in spec.bodies if body.name.startswith(prefix)]
                raise InputError(no_such("link", name.removeprefix(prefix), known), key=f"exclude_contacts.{index}")
        if not any({each.bodyname1, each.bodyname2} == {first, second} for each in spec.excludes):
            spec.add_exclude(bodyname1=first, bodyname2=second)
