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

from fibril_simulation.record import Record, freeze

STAGES = ("input", "controller", "transport", "driver", "plant", "sensor", "domain")
"""The order of a tick, and the order in which two frames are compared."""


@dataclass(frozen=True)
class Column:
    """A named run of `Frame.values`, such as `joint:arm_joint.position`."""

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
    """A Device or a controller's output.

    Its Samples' `data` is its fields end to end, flat: of their dtype if they share one, else as bytes.
    `properties` are the constants that give the numbers meaning, such as a lidar's angles.
    """

    id: str
    type: str
    fields: tuple[Field, ...]
    rate: float = 0.0
    properties: Record = dataclasses.field(default_factory=Record)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        kinds = {each.dtype for each in self.fields}
        return np.dtype(kinds.pop() if len(kinds) == 1 else "uint8")

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Where each field lies in `data`."""
        spans, start = {}, 0
        for each in self.fields:
            stop = start + each.size * np.dtype(each.dtype).itemsize // self.dtype.itemsize
            spans[each.name], start = slice(start, stop), stop
        return spans

    @cached_property
    def size(self) -> int:
        """The length of `data`."""
        return max((span.stop for span in self.spans.values()), default=0)

    def view(self, data: NDArray[Any], field: Field) -> NDArray[Any]:
        """One field of a Sample's data, in its own dtype and shape, with no copy."""
        return data[self.spans[field.name]].view(field.dtype).reshape(field.shape)

    def unpack(self, data: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {each.name: self.view(data, each) for each in self.fields}


@dataclass(frozen=True, eq=False)
class Layout:
    """`columns` cover `Frame.values` exactly once, in order. `blocks` give the same numbers as whole arrays.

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

    @cached_property
    def size(self) -> int:
        return sum(column.size for column in self.columns)

    @cached_property
    def by_selector(self) -> Mapping[str, Column]:
        return {column.selector: column for column in self.columns}

    def time_of(self, tick: int) -> float:
        """Seconds, rounded to the picosecond so that tick 9 of 1 ms reads 0.009."""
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
        return cls(**parts)


def ticks_of(seconds: float, timestep: float) -> int:
    """Seconds to the nearest tick. A half rounds up, whatever the binary error of the quotient."""
    return math.floor(seconds / timestep + 0.5 + 1e-9)
