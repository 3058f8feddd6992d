"""Add a drive base to a draft: its controller, its topics, and the friction that its wheels and casters need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.base_geometry import Base, Chassis
from fibril_simulation.manifest.drafting.base_wheels import CASTER_NAME, BaseWheel
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.manifest.drafting.drive_plugin import DrivePlugin
from fibril_simulation.model.urdf.gazebo import GazeboProperties
from fibril_simulation.model.xml_tree import Node

ENCODER = "joint_states"
SLIDES = "it drags on the floor, so it slides as a caster would roll"

# A plugin that moves the body directly needs wheels that slip. Wheels that drive cannot do with less than this.
_MIN_WHEEL_FRICTION = 0.2


def add_base(
    draft: Draft,
    anatomy: Anatomy,
    wheels: Sequence[BaseWheel],
    robot: Node,
    plugin: DrivePlugin,
    ids: Mapping[int, str],
    modes: Mapping[int, str],
) -> None:
    """Add the controller `base`, if one fits the wheels. `ids` and `modes` are those of the endpoints, by joint."""
    base = Chassis(anatomy, wheels, plugin, ids, modes).base(is_mecanum=_is_mecanum(anatomy, wheels, robot, plugin))
    if base is None:
        if wheels:
            needs = "a base needs wheels that take velocities, on both sides of a robot whose x points forward"
            draft.notes.append(f"no drive base fits these wheels, so there is no cmd_vel; {needs}")
        elif plugin.exists:
            draft.notes.append("the drive plugin is left out: no round link on an endless joint reaches the floor")
        return

    rate = plugin.odometry_rate()
    if rate is not None:
        rate = min(rate, round(1 / anatomy.model.opt.timestep))
        encoder = draft.get("devices", ENCODER)
        if rate > encoder.get("rate", rate):
            encoder["rate"] = rate
    settings = {**base.settings, "encoder": ENCODER, "odometry_rate": rate, **plugin.limits()}
    torque = plugin.wheel_torque()
    for wheel in base.wheels if torque else ():
        draft.put(("actuators", ids[anatomy.motor_of(wheel.joint)[0]], "driver", "max_effort"), torque)
    comment = "as the Gazebo plugin has it" if plugin.exists else "measured from the wheels"
    plugin.publish(draft, draft.add("controllers", "base", settings, comment))
    for id, keys in base.drivers.items():
        driver = draft.get("actuators", id, "driver")
        if driver is not None:
            driver.update(keys)
    if base.drivers:
        draft.put(("physics", "cone"), "elliptic")
    _set_friction(draft, anatomy, base)
    links = (anatomy.model.body(anatomy.body_of(wheel.joint)).name for wheel in wheels if not wheel.rollers)
    draft.wheel_links = [link for link in links if link]
    if not all(wheel.can_roll for wheel in wheels):
        draft.put(("round_wheels",), draft.wheel_links, "a steered wheel has no joint to roll on, and so gets one")


def _is_mecanum(anatomy: Anatomy, wheels: Sequence[BaseWheel], robot: Node, plugin: DrivePlugin) -> bool:
    """Whether anything says that the wheels have slanted rollers. A plugin for another kind of base overrules it."""
    if any(wheel.has_slanted_rollers for wheel in wheels):
        return True
    if plugin.exists:
        return plugin.is_holonomic
    model = anatomy.model
    words = [*(anatomy.names(wheel.joint) for wheel in wheels), robot.get("name", "")]
    words += [model.mesh(each).name for each in range(model.nmesh)]
    words += [each.text or "" for each in robot.select(".//plugin/parameters")]
    words += [each.get("name", "") for each in robot.select("ros2_control")]
    if any("mecanum" in word.lower() for word in words):
        return True
    gazebo = GazeboProperties(robot)
    return all(_grips_one_way(gazebo, model.body(anatomy.body_of(wheel.joint)).name) for wheel in wheels)


def _grips_one_way(gazebo: GazeboProperties, link: str) -> bool:
    """Whether a wheel has friction in one direction only, which is how Gazebo stands in for rollers."""
    first, second = gazebo.friction(link), gazebo.number(link, "mu2", ".//ode/mu2")
    if first is None or second is None:
        return False
    is_diagonal = sum(abs(each) > 0.1 for each in gazebo.numbers(link, ".//fdir1")) == 2
    return min(first, second) < (0.5 if is_diagonal else 0.01) * max(first, second)


def _set_friction(draft: Draft, anatomy: Anatomy, base: Base) -> None:
    model = anatomy.model
    for geom in anatomy.geoms_of(anatomy.body_of(wheel.joint) for wheel in base.wheels):
        link = model.body(model.geom_bodyid[geom]).name
        if link and model.geom_priority[geom] and model.geom_friction[geom, 0] < _MIN_WHEEL_FRICTION:
            draft.set_property("links", link, "friction", 1, "the model's friction is too low to drive with")

    near_floor = anatomy.ground() + 0.15 * base.wheels[0].radius
    for geom in anatomy.geoms_of([anatomy.free_root]):
        link = model.body(model.geom_bodyid[geom]).name
        drags = anatomy.bottom([geom]) < near_floor or CASTER_NAME.search(link)
        if drags and link and model.geom_condim[geom] > 1:
            draft.set_property("links", link, "friction", 0, SLIDES)
