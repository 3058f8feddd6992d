"""Convert an SDF world, or one SDF model, into MJCF."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fibril_simulation.model.converting.builder import Builder, spell
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.packages import Packages
from fibril_simulation.model.poses import Pose
from fibril_simulation.model.sdf.bodies import ModelBodies, state_of, stated_pose
from fibril_simulation.model.sdf.lights import add_light
from fibril_simulation.model.sdf.resources import Resources
from fibril_simulation.model.sdf.shapes import Shapes
from fibril_simulation.model.sdf.tree import Scope, TreeReader
from fibril_simulation.model.sdf.values import colour, numbers, text
from fibril_simulation.model.xml_tree import Node

MAX_LIGHTS = 7
"""OpenGL draws eight lights, and one is the headlight."""

# The children that have an effect, for each element that is searched for others. The others are listed as ignored.
_USED = {
    "world": ("model", "include", "frame", "light", "state", "gravity", "magnetic_field", "scene"),
    "model": ("model", "include", "frame", "link", "joint", "pose", "static"),
    "include": ("uri", "name", "pose", "static", "placement_frame"),
    "link": ("pose", "inertial", "collision", "visual", "light", "gravity", "kinematic"),
    "collision": ("pose", "geometry", "surface"),
    "visual": ("pose", "geometry", "material", "transparency"),
    "surface": ("friction",),
    "scene": ("ambient", "background"),
    "state": ("model", "model_state", "light", "light_state", "sim_time", "real_time", "wall_time", "iterations"),
}
_MIN_AMBIENT, _MAX_AMBIENT = 0.3, 0.5


def convert_sdf(root: Node, path: Path, packages: Packages, warnings: Sequence[str], *, is_world: bool) -> ModelFiles:
    """Convert a parsed file. An object (not `is_world`) is one model at the origin, with one top body."""
    builder, resources = Builder(path, "SDF"), Resources(path, packages)
    builder.warnings += warnings
    reader = TreeReader(resources, packages)
    world = reader.read(root)
    if not is_world and len(world.models) != 1:
        raise root.error(f"an object is one <model>, but this file has {len(world.models)}; name it as the world")
    ignored = _unused_tags(world, reader.includes)
    shapes = Shapes(builder, resources, ignored, is_world=is_world)
    state = world.node.first("state")
    for frame in world.node.select("frame"):
        world.pose_of(frame)  # refuses a cycle, even if nothing uses the frame
    for model in world.models:
        pose = world.pose_of(model) if is_world else Pose()
        ModelBodies(builder, shapes, ignored, is_world=is_world).add(model, pose, state_of(state, "model", model.name))
    if is_world:
        _add_surroundings(builder, world, state, ignored)
    if ignored:
        counts = [name if count == 1 else f"{name} ({count})" for name, count in sorted(ignored.items())]
        builder.warnings.append(f"ignored: {', '.join(counts)}")
    return builder.finish()


def _add_surroundings(builder: Builder, world: Scope, state: Node | None, ignored: Counter[str]) -> None:
    """Gravity, the rule for friction, the lights and the sky."""
    # As in Gazebo, the lesser of two friction coefficients acts.
    option = builder.root.add("option", {"fricmix": "min"})
    for path, name in (("physics/gravity", "gravity"), ("gravity", "gravity"), ("magnetic_field", "magnetic")):
        if text(world.node, path):
            option.set(name, spell(numbers(world.node, path, (0, 0, 0))))
    lights = [(light, light) for light in world.node.select("light")]
    lights += [(light, posed_by) for light, posed_by in world.included if light.tag == "light"]
    for light, posed_by in lights:
        pose = stated_pose(state_of(state, "light", light.get("name", "")), world.pose_of(posed_by))
        add_light(builder.world, light, pose)
    added = [(parent, light) for parent in builder.world.iter() for light in parent.findall("light")]
    for parent, extra in sorted(added, key=lambda each: each[1].get("type") != "directional")[MAX_LIGHTS:]:
        parent.remove(extra)
        ignored[f"a <light> beyond the first {MAX_LIGHTS}"] += 1
    ambient = colour(world.node, "scene/ambient") or (0.4, 0.4, 0.4)
    builder.light_evenly(min(max(each, _MIN_AMBIENT), _MAX_AMBIENT) for each in ambient[:3])
    sky = spell((colour(world.node, "scene/background") or (0.7, 0.7, 0.7))[:3])
    builder.asset.add("texture", {"type": "skybox", "builtin": "flat", "width": "8", "rgb1": sky, "rgb2": sky})


def _unused_tags(world: Scope, includes: Sequence[Node]) -> Counter[str]:
    """Count the elements that have no effect. An element of a model that is included many times counts once."""
    ignored: Counter[str] = Counter()
    elements = list(dict.fromkeys([*(scope.node for scope in world.walk()), *includes]))
    for element in elements:
        for child in element.select("*"):
            if child.tag not in _USED[element.tag]:
                ignored[f"<{child.tag}>"] += 1
            elif child.tag in _USED and child.tag not in ("model", "include") and element.tag != "state":
                elements.append(child)
    for scope in world.walk():
        for node, _ in scope.included:
            if node.tag != "light" or scope is not world:
                ignored[f"<{node.tag}>"] += 1
    return ignored
