"""From a Device's raw value to its acquired one: its flaws, then any fault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import Context
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.sensor_errors import SensorErrors, corruption
from fibril_simulation.engine.faults import NO_FAULT, DeviceFault
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field, Source


def field_flaws(settings: Device, kernel: DeviceKernel) -> dict[str, SensorErrors]:
    """What each field suffers: its entry in `fields`, over the Device's own settings where those act on it."""
    names = [each.name for each in kernel.fields]
    if stray := [name for name in settings.fields if name not in names]:
        raise InputError(no_such("field", stray[0], names), key=f"fields.{stray[0]}")
    own, clean = settings.over(kernel.default_flaws), SensorErrors()
    flaws = {name: own if kernel.noisy is None or name in kernel.noisy else clean for name in names}
    return flaws | {name: each.over(flaws[name]) for name, each in settings.fields.items()}


class Acquisition:
    """While `exact` is true the acquired value is the raw one. While `silent` is, nothing is sent."""

    def __init__(
        self, kernel: DeviceKernel, source: Source, flaws: Mapping[str, SensorErrors], context: Context
    ) -> None:
        self._kernel, self._source, self._context = kernel, source, context
        self._steps = [
            (source.spans[field.name], field.dtype, step)
            for field in source.fields
            if (step := corruption(flaws[field.name], field, kernel.quantities.get(field.name, "real"), context))
        ]
        self._mixed = len({field.dtype for field in source.fields}) > 1
        self._finish = None if type(kernel).finish is DeviceKernel.finish else kernel.finish
        self.set_fault(DeviceFault(type=NO_FAULT))

    def parse_fault(self, value: Any) -> DeviceFault:
        fault = DeviceFault.parse(value)
        if fault.field is not None and fault.field not in self._source.spans:
            raise InputError(no_such("field", fault.field, self._source.spans), key="field")
        return fault

    def set_fault(self, fault: DeviceFault) -> None:
        self._fault = fault if fault.type in ("freeze", "drift") else None
        self._since = self._context.tick - 1
        self._frozen: NDArray[Any] | None = None
        self.silent = fault.type == "dropout"
        self.faulty = fault.type != NO_FAULT
        self.exact = not (self._steps or self._fault or self._finish)

    def acquire(self, raw: NDArray[Any], tick: int, keep_raw: bool) -> NDArray[Any]:
        value = raw.copy() if keep_raw or self._finish else raw
        for span, dtype, step in self._steps:
            step(value[span].view(dtype) if self._mixed else value[span])
        fault = self._fault
        if fault is None and self._finish is None:
            return value
        if fault is not None and fault.rate:
            drifting = (fault.field,) if fault.field else self._kernel.noisy or self._source.spans
            for field in self._source.fields:
                if field.name in drifting:
                    self._shift(value, field, fault.rate * max(tick - self._since, 0) * self._context.timestep)
        if self._finish is not None:
            self._finish(raw, value)
        if fault is not None and fault.type == "freeze":
            value = self._frozen = value if self._frozen is None else self._frozen
        return value

    def acquire_rows(self, raw: NDArray[Any]) -> NDArray[Any]:
        """Of several Devices whose flaws are these, and are only a resolution or a cutoff."""
        rows = raw.copy()
        for span, _, step in self._steps:
            step(rows[:, span])
        return rows

    def _shift(self, value: NDArray[Any], field: Field, offset: float) -> None:
        numbers, quantity = self._source.view(value, field), self._kernel.quantities.get(field.name, "real")
        if quantity == "quaternion":
            mujoco.mju_quatIntegrate(numbers, np.array((0, 0, 1.0)), offset)
        elif numbers.dtype.kind != "f":
            limits = np.iinfo(numbers.dtype)
            numbers[...] = np.clip(np.round(numbers + offset), limits.min, limits.max)
        elif quantity in ("positive", "range"):
            np.copyto(numbers, np.maximum(numbers + offset, 0), where=numbers >= 0)
        else:
            numbers += offset
