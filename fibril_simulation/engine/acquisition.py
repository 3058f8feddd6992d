"""Acquisition: from a Device's raw value to its acquired one, by its sensor errors and then its faults."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import Context
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.sensor_errors import Noise, SensorErrors, Step, corruption
from fibril_simulation.engine.faults import DeviceFault, Faults
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field, Source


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
    fields: list[Field]
    """Those that a drift, noise or offset acts on."""
    noise: list[tuple[Field, Step]]
    frozen_value: NDArray[Any] | None = None


class Acquisition:
    """Applies the errors and the faults of one Device."""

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
        self._errors = errors
        self._corruptions = []
        for field in source.fields:
            corrupt = corruption(errors[field.name], field, kernel.quantities.get(field.name, "real"), context)
            if corrupt is not None:
                self._corruptions.append((source.spans[field.name], field.dtype, corrupt))
        self._mixed_dtypes = len({field.dtype for field in source.fields}) > 1
        self._finish = None if type(kernel).finish is DeviceKernel.finish else kernel.finish
        self._fault_states: dict[DeviceFault, _FaultState] = {}
        self.set_faults(Faults())

    def set_faults(self, faults: Faults[DeviceFault]) -> None:
        """Take the `dropout`, `freeze`, `drift`, `noise` and `offset` faults."""
        kept = self._fault_states if faults.is_list else {}
        states = self._fault_states = {fault: kept.get(fault) or self._begin(fault) for fault in faults.faults}
        acting = faults.acting()
        self._value_faults = [states[fault] for fault in acting if fault.type in ("drift", "noise", "offset")]
        freeze = faults.find("freeze")
        self._freeze = states[freeze] if freeze else None
        self.silent = faults.find("dropout") is not None
        self.faulty = bool(acting)
        self.exact = not (self._corruptions or self._value_faults or self._freeze or self._finish)

    def acquire(self, raw: NDArray[Any], tick: int, keep_raw: bool) -> NDArray[Any]:
        """The acquired value. Unless `keep_raw` is true, `raw` may be overwritten."""
        value = raw.copy() if keep_raw or self._finish else raw
        for span, dtype, corrupt in self._corruptions:
            corrupt(value[span].view(dtype) if self._mixed_dtypes else value[span])
        for fault in self._value_faults:
            self._apply(fault, value, tick)
        if self._finish is not None:
            self._finish(raw, value)
        if self._freeze is not None:
            if self._freeze.frozen_value is None:
                self._freeze.frozen_value = value
            return self._freeze.frozen_value
        return value

    def for_rows(self, count: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
        """A function that acquires a row for each of `count` Devices with these errors, which must not be random."""
        corruptions = []
        for field in self._source.fields:
            of_all = replace(field, shape=(count * field.size,), labels=())
            quantity = self._kernel.quantities.get(field.name, "real")
            if corrupt := corruption(self._errors[field.name], of_all, quantity, self._context):
                corruptions.append((self._source.spans[field.name], corrupt))

        def acquire(raw: NDArray[Any]) -> NDArray[Any]:
            rows = raw.copy()
            for span, corrupt in corruptions:
                # NumPy is several times quicker on a flat copy than on columns.
                columns = raw[:, span].copy()
                corrupt(columns.ravel())
                rows[:, span] = columns
            return rows

        return acquire

    def _begin(self, fault: DeviceFault) -> _FaultState:
        names = (fault.field,) if fault.field else self._kernel.noisy or self._source.spans
        fields = [field for field in self._source.fields if field.name in names]
        noise = []
        for field in fields if fault.stddev else ():
            # The field's name chooses the random stream. Under another name, the Device's own noise stays as it is.
            renamed = replace(field, name=f"{field.name} fault")
            errors = SensorErrors(noise=Noise(stddev=fault.stddev or 0))
            corrupt = corruption(errors, renamed, self._kernel.quantities.get(field.name, "real"), self._context)
            if corrupt is not None:
                noise.append((field, corrupt))
        return _FaultState(fault, self._context.tick - 1, fields, noise)

    def _apply(self, fault: _FaultState, value: NDArray[Any], tick: int) -> None:
        settings = fault.settings
        for field, corrupt in fault.noise:
            corrupt(value[self._source.spans[field.name]].view(field.dtype))
        if settings.rate:
            offset = settings.rate * max(tick - fault.start_tick, 0) * self._context.timestep
        elif settings.value:
            offset = settings.value
        else:
            return
        for field in fault.fields:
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
