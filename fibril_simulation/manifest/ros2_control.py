"""The interfaces that a URDF's `<ros2_control>` tags declare for its joints."""

from __future__ import annotations

from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.placement import is_binary
from fibril_simulation.model.xml_tree import parse_xml

INTERFACES = ("position", "velocity", "effort")
"""Those that a `JointState` can carry."""

Interfaces = dict[str, tuple[str, ...]]
"""By joint, in the order of `INTERFACES`."""


def command_interfaces(files: ModelFiles | None) -> Interfaces:
    return _declared(files, "command_interface")


def state_interfaces(files: ModelFiles | None) -> Interfaces:
    return _declared(files, "state_interface")


def _declared(files: ModelFiles | None, tag: str) -> Interfaces:
    if files is None or is_binary(files) or b"ros2_control" not in files.files[files.main]:
        return {}
    found: dict[str, set[str]] = {}
    for joint in parse_xml(files.files[files.main], files.main).select("ros2_control/joint"):
        names = {each.get("name", "").strip() for each in joint.select(tag)}
        found.setdefault(joint.get("name", "").strip(), set()).update(names)
    return {joint: tuple(each for each in INTERFACES if each in names) for joint, names in found.items()}
