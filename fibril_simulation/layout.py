"""The names of everything in a Frame. A trace stores its Layout, so it can be read without the model."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.contact_rules import ContactRules
from fibril_simulation.event_data import EventData
from fibril_simulation.record import Record, freeze

STAGES = ("input", "controller", "transport", "driver", "plant", "sensor", "domain")
"""The order of a tick, and the order in which two frames are compared."""


@dataclass(frozen=True)
class Column:
    """A named part of `Frame.values`, such as `joint:arm_joint.position`."""

    selector: str
    stage: str
    start: int
    size: int = 1
    unit: str = ""
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Field:
    """A named part of a Device's value. The shape `()` is a scalar; `labels` name the elements of a vector."""

    name: str
    shape: tuple[int, ...] = ()
    unit: str = ""
    labels: tuple[str, ...] = ()
    dtype: str = "float64"

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Source:
    """Something that produces Samples: a Device, or a controller's output.

    A Sample's `data` is a flat array of the fields, end to end. It has their dtype if they share one, or else is bytes.
    `properties` are the constants that give the numbers meaning, such as a lidar's angles.
    """

    id: str
    type: str
    fields: tuple[Field, ...]
    rate: float = 0.0
    properties: Record = dataclasses.field(default_factory=Record)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of `data`."""
        kinds = {each.dtype for each in self.fields}
        return np.dtype(kinds.pop() if len(kinds) == 1 else "uint8")

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Where each field lies in `data`."""
        spans = {}
        start = 0
        for each in self.fields:
            stop = start + each.size * np.dtype(each.dtype).itemsize // self.dtype.itemsize
            spans[each.name] = slice(start, stop)
            start = stop
        return spans

    @cached_property
    def size(self) -> int:
        """The length of `data`."""
        return max((span.stop for span in self.spans.values()), default=0)

    def view(self, data: NDArray[Any], field: Field) -> NDArray[Any]:
        """One field of a Sample's data, in its own dtype and shape, with no copy."""
        return data[self.spans[field.name]].view(field.dtype).reshape(field.shape)

    def unpack(self, data: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Every field of a Sample's data, by name."""
        return {each.name: self.view(data, each) for each in self.fields}


@dataclass(frozen=True)
class EngineEventType:
    """A type of event that the engine itself records, such as `watchdog`."""

    keys: tuple[str, ...]
    """The keys of each such event's `data`."""
    origins: tuple[str, ...]
    """What can emit it in this run, such as `actuator:left`. An event's `domain` is one of these."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The names and shapes of everything in a run's Frames.

    `columns` cover `Frame.values` exactly once, in order. `blocks` give the same numbers as whole arrays.

    Blocks: command, released, applied (one for each endpoint); qpos, qvel, sensordata, xpos, xquat; force (one for
    each endpoint); actuator_force, qfrc_actuator, qfrc_constraint; physics. An unnamed thing is called `#INDEX`.
    """

    timestep: float
    columns: tuple[Column, ...]
    blocks: Mapping[str, tuple[int, int]]
    bodies: tuple[str, ...]
    geoms: tuple[str, ...]
    flexes: tuple[str, ...]
    endpoints: tuple[str, ...]
    inputs: tuple[str, ...]
    devices: Mapping[str, Source]
    outputs: Mapping[str, Source]
    domains: Mapping[str, tuple[str, ...]]
    """The event types that each Domain can emit."""
    engine_events: Mapping[str, EngineEventType] = dataclasses.field(default_factory=Record)
    """The engine's own event types that this run records. A trace of an earlier version may lack some."""
    contact_rules: ContactRules = dataclasses.field(default_factory=ContactRules)
    """This and the fields below are empty in a trace of the first release."""
    free_joints: Mapping[str, str] = dataclasses.field(default_factory=Record)
    """The name of each free joint, by the name of its body."""
    max_ages: Mapping[str, float] = dataclasses.field(default_factory=Record)
    """Seconds after which each `device:ID` and `output:ID` is overdue."""
    output_devices: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=Record)
    """By output, the Devices that its controller reads."""
    event_data: Mapping[str, EventData] = dataclasses.field(default_factory=Record)
    """What the events of each Domain carry, as far as it declares that."""

    @cached_property
    def event_types(self) -> tuple[str, ...]:
        """Every declared type of event that can occur in this run."""
        from_domains = [event_type for types in self.domains.values() for event_type in types]
        from_engine = [name for name, event_type in self.engine_events.items() if event_type.origins]
        return tuple(dict.fromkeys(from_domains + from_engine))

    @cached_property
    def size(self) -> int:
        """The length of `Frame.values`."""
        return sum(column.size for column in self.columns)

    @cached_property
    def by_selector(self) -> Mapping[str, Column]:
        return {column.selector: column for column in self.columns}

    def time_of(self, tick: int) -> float:
        """The time of a tick in seconds, rounded to the picosecond so that tick 9 of 1 ms reads 0.009."""
        return round(tick * self.timestep, 12)

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Layout:
        parts = dict(freeze(document))
        parts["columns"] = tuple(Column(**each) for each in parts["columns"])
        for section in ("devices", "outputs"):
            parts[section] = {
                name: Source(**{**each, "fields": tuple(Field(**field) for field in each["fields"])})
                for name, each in parts[section].items()
            }
        parts["engine_events"] = {
            name: EngineEventType(**each) for name, each in dict(parts.get("engine_events", {})).items()
        }
        parts["contact_rules"] = ContactRules(**parts.get("contact_rules", {}))
        return cls(**parts)


def ticks_of(seconds: float, timestep: float) -> int:
    """A duration as the nearest whole number of ticks. A half rounds up, even with a floating-point error."""
    return math.floor(seconds / timestep + 0.5 + 1e-9)
