"""The sensor stage: each Device is read at its rate, and its values are delivered through its transport."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeferredKernel, Device, DeviceKernel
from fibril_simulation.components.api.episode_state import EpisodeState, InputPort, Mailbox
from fibril_simulation.components.api.sensor_errors import Noise, SensorErrors
from fibril_simulation.engine.acquisition import Acquisition, errors_by_field
from fibril_simulation.engine.background import BackgroundReader, Reading, WaitingMailbox
from fibril_simulation.engine.component_specs import ComponentSpec
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.faults import NO_FAULT, DeviceFault, Faults
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import NEVER, Route, Task, due_ticks
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import PendingSample, Sample
from fibril_simulation.layout import Source, ticks_of
from fibril_simulation.record import freeze
from fibril_simulation.trace.incidents import SAMPLE_LATE, SAMPLE_LOST

MAX_BYTES_IN_FLIGHT = 512 * 2**20
MAX_FAULT_DELAY_TICKS = 60_000
"""A live run remembers the wall-clock stamps of not many more ticks than this."""


class DeviceTask(Task):
    """Runs one Device. Each value is read (raw), given its errors (acquired), and then delivered."""

    def __init__(
        self, spec: ComponentSpec[Device], state: EpisodeState, records: TickRecords, events: EngineEvents
    ) -> None:
        settings, context = spec.settings, spec.context(PlantContext, state)
        self.name = f"the Device {spec.id}"
        self.kernel = kernel = settings.build(context)
        self.needs_contacts = kernel.needs_contacts
        errors = errors_by_field(settings, kernel)
        properties = {**kernel.properties, "variances": {name: each.variance for name, each in errors.items()}}
        self.source = Source(spec.id, settings.type, tuple(kernel.fields), context.rate, freeze(properties))
        self._latency = settings.delay + settings.jitter
        _check_bytes_in_flight(self._latency, self.source)
        self.acquisition = Acquisition(kernel, self.source, errors, context)
        self.read_ticks = due_ticks(context.first_tick, context.rate, context.timestep)
        self.due = self._next_read = next(self.read_ticks)

        self._timestep = context.timestep
        self._route = Route(settings, context)
        self.is_direct = self._route.is_perfect
        """Whether a value that is read now is certain to be delivered now, unless the Device has dropped out."""
        self.batch_key = _batch_key(kernel, self.source, errors) if self.is_direct else None
        """Equal for Devices that can be read as one array, and None for a Device that must be read alone."""
        self._id = spec.id
        self._state = state
        self._emit_lost = events.declare(SAMPLE_LOST, f"device:{spec.id}")
        self._emit_late = events.declare(SAMPLE_LATE, f"device:{spec.id}")
        # A sample is late if it comes when the next one should, or later than its delay and jitter allow.
        margin = min(context.ticks(1 / context.rate), context.ticks(settings.jitter) + 1)
        self._late_age = context.ticks(settings.delay) + max(margin, 1)
        self._records = records
        self._read = kernel.read
        self._begin_read = kernel.begin if isinstance(kernel, DeferredKernel) else None
        self._in_flight: deque[tuple[int, int, Any]] = deque()
        """The arrival tick, the acquisition tick and the value."""
        self._background: BackgroundReader | None = None
        self._mailbox = Mailbox(self.source)
        if kernel.reads_in_background:
            self._background = BackgroundReader(kernel, self.acquisition, self.source, state.services)
            self._mailbox = WaitingMailbox(self.source)
        self._reads_at_once = self._begin_read is None and self._background is None
        state.mailboxes[spec.id] = self._mailbox
        state.add_input(InputPort(f"device:{spec.id}/fault", "fault", self._parse_faults, self._set_faults, NO_FAULT))

    def run(self, tick: int) -> None:
        acquisition = self.acquisition
        if self.is_direct and self._reads_at_once and not (acquisition.faulty or self._records.detail):
            # The usual case, which an encoder meets in every tick.
            self.due = self._next_read = next(self.read_ticks)
            self.deliver(tick, acquisition.acquire(self._read(), tick, False))
            return
        in_flight = self._in_flight
        if tick == self._next_read:
            self._next_read = next(self.read_ticks)
            arrival = tick if self.is_direct else self._route.arrival(tick)
            if acquisition.silent:
                arrival = None
            if self._background is not None:
                value: Any = self._begin_reading(tick, self._background)
            elif self._begin_read is None:
                value = self.acquire(tick, self._read())
            elif arrival is not None:
                value = self._begin_read()
            if arrival == tick and not in_flight:
                self.deliver(tick, value)
                self.due = self._next_read
                return
            if arrival is None:
                self.report_loss()
            else:
                in_flight.append((arrival, tick, value))
        self.due = min(self.release(tick), self._next_read)

    def send(self, tick: int, acquired: NDArray[Any]) -> None:
        """Put a value that a batch has acquired into the transport."""
        arrival = self._route.arrival(tick)
        if arrival is None:
            self.report_loss()
        else:
            self._in_flight.append((arrival, tick, acquired))

    def release(self, tick: int) -> int:
        """Deliver the values that have arrived. Returns the tick at which the next one will."""
        in_flight = self._in_flight
        while in_flight and in_flight[0][0] <= tick:
            _, acquired_tick, value = in_flight.popleft()
            self.deliver(acquired_tick, value)
            if tick - acquired_tick >= self._late_age:
                self._emit_late(id=self._id, delay=self._route.seconds(tick - acquired_tick))
        if in_flight:
            return in_flight[0][0]
        self.is_direct = self._route.is_perfect
        return NEVER

    def report_loss(self) -> None:
        self._emit_lost(id=self._id, reason="dropout" if self.acquisition.silent else "loss")

    def acquire(self, tick: int, raw: NDArray[Any]) -> NDArray[Any]:
        """Apply the Device's errors and fault to a raw value. A full Frame records both values."""
        detail = self._records.detail
        acquired = raw if self.acquisition.exact else self.acquisition.acquire(raw, tick, detail)
        if detail:
            self._records.samples += Sample(self._id, "raw", tick, raw), Sample(self._id, "acquired", tick, acquired)
        return acquired

    def deliver(self, acquired_tick: int, value: Any) -> None:
        """Deliver an acquired value or a Reading. For a deferred Device, `value` waits for the raw value."""
        if self._reads_at_once:
            data = value
        elif self._background is not None:
            data = self._take_reading(value)
        else:
            data = self.acquire(acquired_tick, value())
        self._mailbox.data = data
        self._mailbox.acquired_tick = acquired_tick
        if self._records.makes_frame:
            self._records.samples.append(Sample(self._id, "delivered", acquired_tick, data))
        elif self._records.history is not None:
            self._records.history.delivered.append((self._state.tick, data))

    def _begin_reading(self, tick: int, background: BackgroundReader) -> Reading:
        """As `acquire`, with values that are still to be filled in."""
        reading, records = background.begin(tick), self._records
        if records.detail:
            records.samples.append(Sample(self._id, "raw", tick, reading.raw))
            records.samples.append(Sample(self._id, "acquired", tick, reading.acquired))
            records.pending.append(PendingSample("acquired", reading.done))
        return reading

    def _take_reading(self, reading: Reading) -> NDArray[Any]:
        """The data to deliver. All who get it are told what to wait for."""
        assert isinstance(self._mailbox, WaitingMailbox)
        self._mailbox.done = reading.done
        if self._records.makes_frame or self._records.history is not None:
            self._records.pending.append(PendingSample("delivered", reading.done))
        return reading.acquired

    def _parse_faults(self, value: Any) -> Faults[DeviceFault]:
        parsed = Faults.parse(DeviceFault, value)
        for fault in parsed.faults:
            if fault.field is not None and fault.field not in self.source.spans:
                raise InputError(no_such("field", fault.field, self.source.spans), key="field")
            if fault.delay:
                _check_bytes_in_flight(self._latency + fault.delay, self.source)
                if ticks_of(fault.delay, self._timestep) > MAX_FAULT_DELAY_TICKS:
                    longest = MAX_FAULT_DELAY_TICKS * self._timestep
                    raise InputError(f"at this timestep a Device can be slowed by {longest:g} s at most", key="delay")
        return parsed

    def _set_faults(self, faults: Faults[DeviceFault]) -> None:
        if self._background is not None:
            self._background.wait()
        self.acquisition.set_faults(faults)
        self._route.set_faults(faults)
        self.is_direct = self._route.is_perfect and not self._in_flight


class DeviceBatch(Task):
    """Reads equal Devices of several robots as one array. Each delivers the same values as it would alone."""

    def __init__(self, devices: Sequence[DeviceTask], read: Callable[[], NDArray[Any]], records: TickRecords) -> None:
        first = devices[0]
        self.name = f"{first.name} or one like it"
        self.due = self._next_read = first.due
        self._delayed: list[DeviceTask] = []
        """The Devices whose values pass a transport, because of a fault."""
        self._devices = devices
        self._read = read
        self._records = records
        self._acquire_rows = first.acquisition.for_rows(len(devices))
        self._read_ticks = first.read_ticks

    def run(self, tick: int) -> None:
        if tick == self._next_read:
            self._next_read = next(self._read_ticks)
            self._read_all(tick)
        self.due = self._next_read
        if self._delayed:
            self.due = min(self.due, *[device.release(tick) for device in self._delayed])
            self._delayed = [device for device in self._delayed if not device.is_direct]

    def _read_all(self, tick: int) -> None:
        raw_rows = self._read()
        acquired_rows = None if self._records.detail else self._acquire_rows(raw_rows)
        for index, device in enumerate(self._devices):
            acquisition = device.acquisition
            if acquired_rows is None or acquisition.faulty:
                acquired = device.acquire(tick, raw_rows[index])
            else:
                acquired = acquired_rows[index]
            if acquisition.silent:
                device.report_loss()
                continue
            if device.is_direct:
                device.deliver(tick, acquired)
                continue
            device.send(tick, acquired)
            if device not in self._delayed:
                self._delayed.append(device)


def batched(devices: Sequence[DeviceTask], records: TickRecords) -> Iterator[Task]:
    """The tasks that run these Devices, with those that can be read together in batches."""
    groups: dict[Hashable, list[DeviceTask]] = {}
    for device in devices:
        groups.setdefault(device.batch_key or device, []).append(device)
    for group in groups.values():
        kernels = [device.kernel for device in group]
        read = kernels[0].read_together(kernels) if len(kernels) > 1 else None
        if read is None:
            yield from group
        else:
            yield DeviceBatch(group, read, records)


def _batch_key(kernel: DeviceKernel, source: Source, errors: Mapping[str, SensorErrors]) -> Hashable | None:
    is_random = any(each.noise != Noise() or each.dropout for each in errors.values())
    if is_random or kernel.reads_in_background or type(kernel).finish is not DeviceKernel.finish:
        return None
    return (type(kernel), source.rate, source.size, *errors.values())


def _check_bytes_in_flight(latency: float, source: Source) -> None:
    samples_in_flight = latency * source.rate
    if samples_in_flight * source.size * source.dtype.itemsize > MAX_BYTES_IN_FLIGHT:
        problem = f"over {MAX_BYTES_IN_FLIGHT >> 20} MiB would be on their way at once; lower the delay or the rate"
        raise InputError(problem, key="delay")
