"""Objects in a scene. Each is a tree of bodies whose root has the object's name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model import ground
from fibril_simulation.model.compiler import Compiler
from fibril_simulation.model.contact_properties import colliding_geoms, set_contact_property
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.placed_model import PlacedModel
from fibril_simulation.model.placement import Placement, open_document
from fibril_simulation.model.poses import Pose, Quaternion
from fibril_simulation.model.properties import refresh_constants
from fibril_simulation.model.standing import Ground
from fibril_simulation.model.xml_tree import Node

_UP = np.array([0.0, 0.0, 1.0])
# A walker has no vertical joint. It floats this far above the floor, so that friction does not hold it back.
_HOVER = 0.005
_PATH_SAMPLE_SPACING, _MAX_PATH_SAMPLES = 0.25, 400
_OF_A_SCENE = ("option", "visual", "statistic", "size", "keyframe")


@dataclass(frozen=True)
class ObjectPlacement:
    """One object. A `position` of x and y alone stands it on the floor. With `static` None, its model decides.

    An object with a `route` (points in x and y) gets three joints: slides along the world's x and y, then its yaw.
    """

    name: str
    model: ModelFiles
    position: tuple[float, ...] = (0.0, 0.0)
    quaternion: Quaternion = (1.0, 0.0, 0.0, 0.0)
    scale: float = 1.0
    mass: float | None = None
    friction: float | None = None
    rgba: tuple[float, ...] | None = None
    static: bool | None = None
    route: tuple[tuple[float, float], ...] = ()
    key: str = ""
    """Its key in the Manifest, for errors."""


def primitive_model(kind: str, size: Sequence[float]) -> ModelFiles:
    """The model of a free primitive. `size` is as in MJCF."""
    geom = f'<geom name="shape" type="{kind}" size="{" ".join(map(repr, size))}" rgba="0.8 0.55 0.3 1"/>'
    text = f"<mujoco><worldbody><body><freejoint/>{geom}</body></worldbody></mujoco>"
    return ModelFiles(kind, {kind: text.encode()})


def attach_object(scene: mujoco.MjSpec, placement: ObjectPlacement, compiler: Compiler) -> None:
    """Add an object to a scene's spec. Its other names take the prefix `NAME/`."""
    name, prefix = placement.name, f"{placement.name}/"
    if scene.body(name) is not None:
        raise InputError(f"there is a body {name!r} already; give this object another name", key=placement.key)
    document = open_document(Placement(placement.model, prefix, None, placement.position, placement.quaternion))
    top, was_free = _as_one_body(document.document.root)
    is_static = not was_free if placement.static is None else placement.static
    if not is_static and not placement.route:
        top.add("freejoint", {"name": "free"})
    placed = PlacedModel(document, compiler)
    _restyle(placed.spec, placement)
    with compiler.explained():
        placed.attach(scene)
    body = placed.roots[0]
    _rename(scene, body, name)
    if (shape := scene.geom(f"{prefix}shape")) is not None and scene.geom(name) is None:
        shape.name = name
    if placement.route:
        w, x, y, z = placed.start.xquat[1].tolist()
        to_body = (Pose(quaternion=placement.quaternion) * Pose(quaternion=(w, x, y, z))).inverse()
        slide, hinge = mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE
        for joint, kind, axis in (("x", slide, (1, 0, 0)), ("y", slide, (0, 1, 0)), ("yaw", hinge, (0, 0, 1))):
            # The scene's own defaults, not the model's, which might limit or damp these joints.
            body.add_joint(scene.default, name=prefix + joint, type=kind, axis=to_body.rotate(axis))
    elif is_static:
        body.mocap = True


def finish_objects(model: mujoco.MjModel, placements: Sequence[ObjectPlacement]) -> None:
    """Give the objects of a compiled scene their masses and friction, and stand them on the floor."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    floor = Ground(model, data)
    for placement in placements:
        root = model.body(placement.name).id
        bodies = np.flatnonzero(model.body_rootid == root)
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, bodies)).tolist()
        solids = colliding_geoms(model, geoms)
        total = math.fsum(model.body_mass[bodies])
        if placement.mass is not None and total > 0:
            model.body_inertia[bodies] *= placement.mass / total
            model.body_mass[bodies] = model.body_mass[bodies] / total * placement.mass
        if placement.route and not total:
            raise InputError("its model has no mass and no shape that collides", key=placement.key)
        if placement.friction is not None:
            set_contact_property(model, solids, "friction", [placement.friction], f"{placement.key}.friction")
        if len(placement.position) < 3 and geoms:
            lowest = min(ground.lowest_point(model, data, geom, _UP) for geom in solids or geoms)
            _raise_by(model, root, _floor_height(floor, placement, model, data, solids) - lowest)
    refresh_constants(model)


def _floor_height(
    floor: Ground, placement: ObjectPlacement, model: mujoco.MjModel, data: mujoco.MjData, solids: list[int]
) -> float:
    corners = [data.geom_xpos[geom] for geom in solids[:50]]
    if len(solids) == 1:
        (x, y, _), reach = corners[0], float(model.geom_aabb[solids[0], 3:5].max())
        corners = [np.array([x + dx, y + dy]) for dx in (-reach, reach) for dy in (-reach, reach)]
    if not placement.route:
        return floor.under(placement.position, corners) or 0.0
    # A walker stays level, so it must clear the rugs and thresholds on its way.
    height = floor.under(placement.position, ()) or 0.0
    samples = []
    for start, end in zip((placement.position, *placement.route), placement.route, strict=False):
        count = min(math.ceil(math.dist(start, end) / _PATH_SAMPLE_SPACING), _MAX_PATH_SAMPLES)
        samples += np.linspace(start, end, count + 1).tolist()
    levels = [floor.under(point, ()) for point in samples[:: math.ceil(len(samples) / _MAX_PATH_SAMPLES)]]
    return max([height, *(level for level in levels if level is not None and level < height + 0.05)]) + _HOVER


def _raise_by(model: mujoco.MjModel, body: int, distance: float) -> None:
    model.body_pos[body, 2] += distance
    joint = model.body_jntadr[body]
    if joint >= 0 and model.jnt_type[joint] == int(mujoco.mjtJoint.mjJNT_FREE):
        model.qpos0[model.jnt_qposadr[joint] + 2] += distance
        model.qpos_spring[model.jnt_qposadr[joint] + 2] += distance


def _as_one_body(root: Node) -> tuple[Node, bool]:
    """Cut a model down to one top body with no joint. Returns that body, and whether the model was free."""
    contents: list[Node] = []
    for section in root.select("*"):
        if section.tag == "worldbody":
            contents += [each for each in section.select("*") if each.tag != "light" and each.get("type") != "plane"]
        if section.tag in ("worldbody", *_OF_A_SCENE):
            root.remove(section)
    world = root.add("worldbody")
    world.extend(contents)
    was_free = False
    for body in world.select(".//body"):
        body.attrib.pop("mocap", None)
        for joint in (*body.select("freejoint"), *body.select("joint[@type='free']")):
            body.remove(joint)
            was_free = True
    if len(contents) == 1 and contents[0].tag == "body" and contents[0].first("joint") is None:
        return contents[0], was_free
    world[:] = []
    top = world.add("body", {"name": "whole object"})
    top.extend(contents)
    return top, was_free


def _restyle(spec: mujoco.MjSpec, placement: ObjectPlacement) -> None:
    """Apply the object's colour and scale. A stated mass stays, and a mass from density grows with the volume."""
    for geom in spec.geoms:
        if placement.rgba is not None and geom.rgba[3] > 0:
            geom.rgba, geom.material = placement.rgba, ""
    scale = placement.scale
    if scale == 1:
        return
    for mesh in spec.meshes:
        mesh.scale *= scale
    for element in (*spec.bodies[1:], *spec.frames, *spec.joints, *spec.geoms, *spec.sites):
        element.pos *= scale
    for shape in (*spec.geoms, *spec.sites):
        shape.size *= scale
        shape.fromto *= scale
    for body in spec.bodies[1:]:
        body.ipos *= scale
        body.inertia *= scale * scale
        body.fullinertia *= scale * scale


def _rename(scene: mujoco.MjSpec, body: mujoco.MjsBody, name: str) -> None:
    """Rename a body, also in the elements that refer to it."""
    old, body.name = body.name, name
    if not old:
        return
    of_body = (int(mujoco.mjtObj.mjOBJ_BODY), int(mujoco.mjtObj.mjOBJ_XBODY))
    references = [(each, field) for each in scene.excludes for field in ("bodyname1", "bodyname2")]
    references += [(each, "targetbody") for each in (*scene.cameras, *scene.lights)]
    references += [(each, "target") for each in scene.actuators if each.trntype == mujoco.mjtTrn.mjTRN_BODY]
    references += [(each, f"name{end}") for each in scene.equalities for end in "12" if int(each.objtype) in of_body]
    for end in ("obj", "ref"):
        references += [(each, f"{end}name") for each in scene.sensors if int(getattr(each, f"{end}type")) in of_body]
    for element, field in references:
        if getattr(element, field) == old:
            setattr(element, field, name)
