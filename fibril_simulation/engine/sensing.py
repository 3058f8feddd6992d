"""The sensor stage: each Device acquires at its rate, and delivers over its link."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeferredKernel, Device, DeviceKernel
from fibril_simulation.components.api.episode_state import EpisodeState, InputPort, Mailbox
from fibril_simulation.components.api.sensor_errors import Noise
from fibril_simulation.engine.acquisition import Acquisition, field_flaws
from fibril_simulation.engine.component_specs import Member
from fibril_simulation.engine.faults import NO_FAULT
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import Route, Task, due_ticks
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Sample
from fibril_simulation.layout import Source
from fibril_simulation.record import freeze

MAX_BYTES_IN_FLIGHT = 512 * 2**20


class DeviceTask(Task):
    def __init__(self, member: Member[Device], episode_state: EpisodeState, journal: TickRecords) -> None:
        settings, context = member.settings, member.context(PlantContext, episode_state)
        kernel = settings.build(context)
        flaws = field_flaws(settings, kernel)
        properties = {**kernel.properties, "variances": {name: each.variance for name, each in flaws.items()}}
        self.source = source = Source(member.id, settings.type, tuple(kernel.fields), context.rate, freeze(properties))
        if (settings.delay + settings.jitter) * source.rate * source.size * source.dtype.itemsize > MAX_BYTES_IN_FLIGHT:
            problem = f"over {MAX_BYTES_IN_FLIGHT >> 20} MiB would be on their way at once; lower the delay or the rate"
            raise InputError(problem, key="delay")

        plain = all(each.noise == Noise() and not each.dropout for each in flaws.values())
        plain = plain and type(kernel).finish is DeviceKernel.finish
        linked = settings.delay or settings.jitter or settings.loss
        self.likeness = (type(kernel), source.rate, source.size, *flaws.values()) if plain and not linked else None
        """Equal for Devices that can be read as one array."""
        self.kernel, self.name = kernel, f"the Device {member.id}"
        self.needs_contacts = kernel.needs_contacts
        self._id, self._journal = member.id, journal
        self._read = kernel.read
        self._begin = kernel.begin if isinstance(kernel, DeferredKernel) else None
        self._acquisition = acquisition = Acquisition(kernel, source, flaws, context)
        self._route = Route(settings, context) if linked else None
        self._in_flight: deque[tuple[int, int, Any]] = deque()
        self._beats = due_ticks(context.first_tick, context.rate, context.timestep)
        self.due = self._next_read = next(self._beats)
        self._mailbox = episode_state.mailboxes[member.id] = Mailbox(source)
        fault = InputPort(
            f"device:{member.id}/fault", "fault", acquisition.parse_fault, acquisition.set_fault, NO_FAULT
        )
        episode_state.add_input(fault)

    def run(self, tick: int) -> None:
        in_flight = self._in_flight
        if tick == self._next_read:
            self._next_read = next(self._beats)
            arrival = tick if self._route is None else self._route.arrival(tick)
            if self._acquisition.silent:
                arrival = None
            if self._begin is None:
                value: Any = self._acquire(tick, self._read())
            elif arrival is not None:
                value = self._begin()
            if arrival == tick and not in_flight:
                self._deliver(tick, value)
                self.due = self._next_read
                return
            if arrival is not None:
                in_flight.append((arrival, tick, value))
        while in_flight and in_flight[0][0] <= tick:
            self._deliver(*in_flight.popleft()[1:])
        self.due = min(in_flight[0][0], self._next_read) if in_flight else self._next_read

    def _acquire(self, tick: int, raw: NDArray[Any]) -> NDArray[Any]:
        detail = self._journal.detail
        acquired = raw if self._acquisition.exact else self._acquisition.acquire(raw, tick, detail)
        if detail:
            self._journal.samples += Sample(self._id, "raw", tick, raw), Sample(self._id, "acquired", tick, acquired)
        return acquired

    def _deliver(self, acquired_tick: int, value: Any) -> None:
        """`value` is the acquired one or, of a deferred Device, the function that waits for the raw one."""
        data = value if self._begin is None else self._acquire(acquired_tick, value())
        self._mailbox.data, self._mailbox.acquired_tick = data, acquired_tick
        if self._journal.open:
            self._journal.samples.append(Sample(self._id, "delivered", acquired_tick, data))


class DeviceBatch(Task):
    """Like Devices of several robots, read and acquired as one array. It gives what each would alone."""

    def __init__(self, members: Sequence[DeviceTask], read: Callable[[], NDArray[Any]]) -> None:
        self.name, self.due = f"{members[0].name} or one like it", members[0].due
        self._members, self._read, self._journal = members, read, members[0]._journal
        self._acquisition, self._beats = members[0]._acquisition, members[0]._beats

    def run(self, tick: int) -> None:
        self.due, raws, journal = next(self._beats), self._read(), self._journal
        rows = None if journal.detail else self._acquisition.acquire_rows(raws)
        for index, member in enumerate(self._members):
            acquisition = member._acquisition
            acquired = member._acquire(tick, raws[index]) if rows is None or acquisition.faulty else rows[index]
            if not acquisition.silent:
                member._deliver(tick, acquired)


def batched(devices: Sequence[DeviceTask]) -> Iterator[Task]:
    groups: dict[Hashable, list[DeviceTask]] = {}
    for each in devices:
        groups.setdefault(each.likeness or each, []).append(each)
    for group in groups.values():
        read = group[0].kernel.read_together([each.kernel for each in group]) if len(group) > 1 else None
        yield from [DeviceBatch(group, read)] if read else group
