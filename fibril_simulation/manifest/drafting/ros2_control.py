"""The profile that puts a drafted robot under ros2_control, and the URDF block that goes with it."""

from __future__ import annotations

from xml.sax.saxutils import quoteattr

from fibril_simulation.manifest.drafting.bases import ENCODER
from fibril_simulation.manifest.drafting.draft import Draft, Keys, listed
from fibril_simulation.manifest.ros2_control import INTERFACES, Interfaces, command_interfaces, state_interfaces
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.xml_tree import Node

PROFILE = "ros2_control"

_COMMANDS_TOPIC = "robot_joint_commands"
_STATES_TOPIC = "robot_joint_states"
_MOVING_JOINTS = ("revolute", "continuous", "prismatic")
_USUAL_STATES = ("position", "velocity")
# With any other threshold the plugin falls silent once the joints have converged, and watchdogs then stop them.
_HARDWARE = f"""\
<hardware>
  <plugin>joint_state_topic_hardware_interface/JointStateTopicSystem</plugin>
  <param name="joint_commands_topic">/{_COMMANDS_TOPIC}</param>
  <param name="joint_states_topic">/{_STATES_TOPIC}</param>
  <param name="trigger_joint_command_threshold">-1</param>
</hardware>"""


def add_ros2_control_profile(draft: Draft, files: ModelFiles, robot: Node | None) -> None:
    """Add the profile, in which one group takes the commands of all joints, and the stack does the rest."""
    if not draft.get("actuators") or not draft.get("devices", ENCODER):
        return
    commands, states = command_interfaces(files), state_interfaces(files)
    # The stack's own controllers drive the base and publish its odometry.
    controllers: Keys = dict.fromkeys(draft.get("controllers") or ())
    topics: Keys = {id: None for id in draft.get("ros", "topics") or () if id.partition("/")[0] in controllers}
    controllers["joints"] = {"type": "joint_group"}
    topics["joints/command"] = {"topic": _COMMANDS_TOPIC}
    topics[ENCODER] = {"topic": _STATES_TOPIC, **_state_settings(robot, states)}
    profile = {"controllers": controllers, "ros": {"tf_tree": False, "topics": topics}}
    draft.put(("profiles", PROFILE), profile, "for ros2_control's topic-based hardware; robot_state_publisher gives tf")

    unmatched = [f"{joint}/{name}" for joint in commands for name in commands[joint] if name not in states[joint]]
    if unmatched:
        problem = "ros2_control's topic-based hardware needs a <state_interface> for each <command_interface>"
        draft.notes.append(f"{problem}; add {listed(unmatched)}, and draft the profile again")


def hardware_block(draft: Draft, files: ModelFiles) -> str:
    """The XML to put into the URDF for the profile. It is empty if the draft has no such profile."""
    if not draft.get("profiles", PROFILE):
        return ""
    has_servos = any("joint" in endpoint for endpoint in draft.get("actuators").values())
    return _whole_block(draft) if has_servos and not command_interfaces(files) else _HARDWARE


def _state_settings(robot: Node | None, declared: Interfaces) -> Keys:
    """The encoder's entry in `ros.topics`. The hardware throws on a number whose interface is not declared."""
    joints = robot.select("joint") if robot is not None else ()
    moving = {each.get("name", "").strip() for each in joints if each.get("type", "").strip() in _MOVING_JOINTS}
    measured = {joint: fields for joint, fields in declared.items() if joint in moving}
    fields = [name for name in INTERFACES if any(name in each for each in measured.values())] or list(_USUAL_STATES)
    with_fewer = {joint: list(own) for joint, own in measured.items() if list(own) != fields}
    return {"fields": fields, "state_interfaces": with_fewer} if with_fewer else {"fields": fields}


def _whole_block(draft: Draft) -> str:
    """A `<ros2_control>` for a model that has none. It lists the joints that have a servo."""
    lines = ['<ros2_control name="fibril_simulation" type="system">', *(f"  {each}" for each in _HARDWARE.splitlines())]
    for endpoint in draft.get("actuators").values():
        mode = endpoint.get("driver", {}).get("mode", "position")
        if "joint" not in endpoint or mode not in INTERFACES:
            continue
        lines.append(f"  <joint name={quoteattr(endpoint['joint'])}>")
        lines.append(f'    <command_interface name="{mode}"/>')
        lines += [f'    <state_interface name="{name}"/>' for name in dict.fromkeys((*_USUAL_STATES, mode))]
        lines.append("  </joint>")
    return "\n".join([*lines, "</ros2_control>"])
