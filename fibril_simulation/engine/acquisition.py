"""Acquisition: from a Device's raw value to its acquired one, by its sensor errors and then its fault."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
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

_MAX_NESTED_FAULTS = 64


def errors_by_field(settings: Device, kernel: DeviceKernel) -> dict[str, SensorErrors]:
    """The errors of each field. Its entry in `fields` overrides the Device's own settings."""
    names = [field.name for field in kernel.fields]
    for name in settings.fields:
        if name not in names:
            raise InputError(no_such("field", name, names), key=f"fields.{name}")
    device_errors = settings.over(kernel.default_errors)
    errors = {}
    for name in names:
        is_noisy = kernel.noisy is None or name in kernel.noisy
        errors[name] = device_errors if is_noisy else SensorErrors()
        if name in settings.fields:
            errors[name] = settings.fields[name].over(errors[name])
    return errors


@dataclass
class _FaultState:
    """A fault, and what it has built up since it began."""

    settings: DeviceFault
    start_tick: int
    frozen_value: NDArray[Any] | None = None


class Acquisition:
    """Applies the errors and the fault of one Device."""

    exact: bool
    """Whether the acquired value is the raw one."""
    faulty: bool
    silent: bool
    """Whether the Device has dropped out, and sends nothing."""

    def __init__(
        self, kernel: DeviceKernel, source: Source, errors: Mapping[str, SensorErrors], context: Context
    ) -> None:
        self._kernel = kernel
        self._source = source
        self._context = context
        self._corruptions = []
        for field in source.fields:
            corrupt = corruption(errors[field.name], field, kernel.quantities.get(field.name, "real"), context)
            if corrupt is not None:
                self._corruptions.append((source.spans[field.name], field.dtype, corrupt))
        self._mixed_dtypes = len({field.dtype for field in source.fields}) > 1
        self._finish = None if type(kernel).finish is DeviceKernel.finish else kernel.finish
        self._faults: list[_FaultState] = []
        """The fault in effect is the last. Those before it were interrupted."""
        self.set_fault(DeviceFault(type=NO_FAULT))

    def parse_fault(self, value: Any) -> DeviceFault:
        fault = DeviceFault.parse(value)
        if fault.field is not None and fault.field not in self._source.spans:
            raise InputError(no_such("field", fault.field, self._source.spans), key="field")
        return fault

    def set_fault(self, fault: DeviceFault) -> None:
        """Replace the fault. One that was interrupted by another goes on with its frozen value or its drift."""
        earlier = [state.settings for state in self._faults]
        if fault.type == NO_FAULT:
            self._faults.clear()
        elif fault in earlier:
            del self._faults[earlier.index(fault) + 1 :]
        else:
            self._faults.append(_FaultState(fault, self._context.tick - 1))
            del self._faults[:-_MAX_NESTED_FAULTS]
        self._value_fault = self._faults[-1] if fault.type in ("freeze", "drift") else None
        self.silent = fault.type == "dropout"
        self.faulty = fault.type != NO_FAULT
        self.exact = not (self._corruptions or self._value_fault or self._finish)

    def acquire(self, raw: NDArray[Any], tick: int, keep_raw: bool) -> NDArray[Any]:
        """The acquired value. Unless `keep_raw` is true, `raw` may be overwritten."""
        value = raw.copy() if keep_raw or self._finish else raw
        for span, dtype, corrupt in self._corruptions:
            corrupt(value[span].view(dtype) if self._mixed_dtypes else value[span])
        fault = self._value_fault
        if fault is not None and fault.settings.rate:
            offset = fault.settings.rate * max(tick - fault.start_tick, 0) * self._context.timestep
            self._drift(value, fault.settings.field, offset)
        if self._finish is not None:
            self._finish(raw, value)
        if fault is not None and fault.settings.type == "freeze":
            if fault.frozen_value is None:
                fault.frozen_value = value
            return fault.frozen_value
        return value

    def acquire_rows(self, raw: NDArray[Any]) -> NDArray[Any]:
        """Acquire a row for each Device of a batch. Their errors are these, and are only a resolution or a cutoff."""
        rows = raw.copy()
        for span, _, corrupt in self._corruptions:
            corrupt(rows[:, span])
        return rows

    def _drift(self, value: NDArray[Any], only_field: str | None, offset: float) -> None:
        drifting = (only_field,) if only_field else self._kernel.noisy or self._source.spans
        for field in self._source.fields:
            if field.name in drifting:
                self._shift(value, field, offset)

    def _shift(self, value: NDArray[Any], field: Field, offset: float) -> None:
        numbers = self._source.view(value, field)
        quantity = self._kernel.quantities.get(field.name, "real")
        if quantity == "quaternion":
            mujoco.mju_quatIntegrate(numbers, np.array((0, 0, 1.0)), offset)
        elif numbers.dtype.kind != "f":
            limits = np.iinfo(numbers.dtype)
            numbers[...] = np.clip(np.round(numbers + offset), limits.min, limits.max)
        elif quantity in ("positive", "range"):
            np.copyto(numbers, np.maximum(numbers + offset, 0), where=numbers >= 0)
        else:
            numbers += offset
