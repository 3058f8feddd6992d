"""`sensor_msgs/JointState`: an encoder's value, and a joint group's command."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Source
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

FIELDS = ("position", "velocity", "effort")


class JointState(MessageType):
    name = "sensor_msgs/msg/JointState"
    required_fields = FIELDS
    from_hardware = True

    def keys(self, source: Source) -> tuple[str, ...]:
        return ("fields", "state_interfaces")

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        names = source.fields[0].labels
        chosen = [name for name in FIELDS if name in publication.chosen_fields()]
        template = Template().header(publication.frame).constant("u4", len(names))
        for name in names:
            template.string(name)
        for field in FIELDS:
            template.sequence("f8", len(names) if field in chosen else 0)
        spans = [source.spans[field] for field in chosen]
        undeclared = _undeclared(publication)

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            if undeclared:
                data = data.copy()
                data[undeclared] = math.nan
            return template.render(stamp, *[data[span] for span in spans])

        return MessageEncoder(encode, {"name": names, "fields": chosen})

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        """Each joint reads the array of its mode, or in impedance mode all three. NaN is no command."""
        names = list(message.name) or port.properties["joints"]
        modes, impedance_joints = port.properties["modes"], port.properties.get("impedance_joints", ())
        fields = {
            name: FIELDS if name in impedance_joints else (_field_of(modes[name]),) for name in names if name in modes
        }
        if not fields:
            raise InputError(f"none of the joints is one of {', '.join(port.properties['joints'])}")
        command: dict[str, Any] = {}
        for field in FIELDS:
            values = getattr(message, field).tolist()
            if not values or not any(field in each for each in fields.values()):
                continue
            order = _order(field, len(values), names, fields, settings.command_interfaces or {})
            for name, value in zip(order, values, strict=True):
                if field not in fields.get(name, ()) or math.isnan(value):
                    continue
                if name in impedance_joints:
                    command.setdefault(name, {})[field] = value
                else:
                    command[name] = value
        return command

    def facts(self, message: Any) -> dict[str, Any]:
        return {"name": list(message.name), "fields": [field for field in FIELDS if len(getattr(message, field))]}

    def readings(self, message: Any) -> dict[str, float]:
        readings = {}
        for field in FIELDS:
            for name, value in zip(message.name, getattr(message, field).tolist(), strict=False):
                readings[f"{field}[{name}]"] = value
        return readings


def _field_of(mode: str) -> str:
    """The array that carries the command of an endpoint in this mode."""
    return mode if mode in FIELDS else "effort"


def _order(
    field: str,
    count: int,
    names: Sequence[str],
    fields: Mapping[str, Sequence[str]],
    declared: Mapping[str, Sequence[str]],
) -> Sequence[str]:
    """The joints that an array of `count` numbers stands for. `fields` has the arrays that each of our joints reads.

    ros2_control's topic-based hardware packs an array: it holds only the joints that declare that command interface.
    """
    reading = [name for name in names if field in fields.get(name, ())]
    declaring = [name for name in names if field in declared.get(name, ())]
    # A joint that we do not drive, such as a mimic, may have a place in the array too.
    reading_or_foreign = [name for name in names if field in fields.get(name, FIELDS)]
    for order in (names, reading, declaring, reading_or_foreign):
        if len(order) == count:
            return order
    raise InputError(
        f"{field} has {count} numbers; give {len(names)}, or one each for {', '.join(reading)}, "
        "or set this topic's command_interfaces to those that ros2_control declares"
    )


def _undeclared(publication: Publication) -> list[int]:
    """The indices into an encoder's data of the numbers that `state_interfaces` leaves out."""
    source, indices = publication.source, []
    names = source.fields[0].labels
    for joint, fields in (publication.settings.state_interfaces or {}).items():
        if publication.prefix + joint not in names:
            known = [name.removeprefix(publication.prefix) for name in names]
            raise InputError(no_such("joint", joint, known, where=source.id), key="state_interfaces")
        column = names.index(publication.prefix + joint)
        indices += [source.spans[field].start + column for field in FIELDS if field not in fields]
    return indices
