"""Simulating a lean trace's run again, checked against what the trace stores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Schedule
from fibril_simulation.layout import STAGES
from fibril_simulation.trace.incidents import TickLog, split_events
from fibril_simulation.trace.lean_chunks import LeanChunks
from fibril_simulation.trace.pairing import Pairing
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.spans import Span, checksum_of, delivered_data

_MAX_UNCHECKED_SECONDS = 1.0


class Resimulation:
    """One pass through a lean trace, a stretch at a time. A stretch ends where the trace can check the state.

    Where the run is not the recorded one, its methods raise RunError, and it must not be used again.
    """

    def __init__(self, trace: Trace, chunks: LeanChunks, plan: Plan) -> None:
        ours, theirs = trace.layout, plan.layout
        self._pairing = Pairing(ours, theirs, "state", 0.0)
        if self._pairing.unshared or [each.selector for each in ours.columns] != list(theirs.by_selector):
            raise RunError("its Manifest now gives other signals than it did")
        self.next_tick = 0
        self._layout, self._chunks = ours, chunks
        self._stretches = self._find_stretches(trace.ticks)
        self._stretch: list[Span] = []
        self._instance = SimulationInstance(plan)

    def close(self) -> None:
        self._instance.close()

    def next_ticks(self) -> range:
        """The ticks of the next stretch."""
        if not self._stretch:
            self._stretch = next(self._stretches)
        return range(self.next_tick, self._stretch[-1].ticks.stop)

    def skip(self) -> None:
        """Run the next stretch, making only its last Frame."""
        ticks = self.next_ticks()
        logs = [log for span in self._stretch for log in self._chunks.logs(span)]
        schedule = Schedule((log.tick, each) for log in logs for each in log.inputs)
        try:
            schedule.advance(self._instance, ticks[-1] - 1)
            last = self._instance.step(schedule.take(ticks[-1])) if ticks[-1] else self._instance.first_frame
        except InputError as error:
            raise RunError(f"an input no longer fits: {error}") from error
        self._end_stretch(last)

    def frames(self) -> list[Frame]:
        """The Frames of the next stretch."""
        self.next_ticks()
        made: list[Frame] = []
        for span in self._stretch:
            made += self._frames_of(span)
        self._end_stretch(made[-1])
        return made

    def _frames_of(self, span: Span) -> list[Frame]:
        logs = {log.tick: log for log in self._chunks.logs(span)}
        made = []
        checksum = 0
        for tick in span.ticks:
            _, inputs, events = logs.get(tick) or TickLog(tick, (), ())
            try:
                frame = self._instance.step(inputs) if tick else self._instance.first_frame
            except InputError as error:
                raise RunError(f"an input no longer fits: {error}") from error
            if frame.samples:
                checksum = checksum_of(delivered_data(frame), checksum)
            if (events or frame.events) and _of_domains(frame) != _of_domains(logs.get(tick)):
                raise RunError(f"at {frame.time} s, the Domains' events are not the recorded ones")
            # Another release may report other events of its own, so the recorded ones are shown.
            events, incidents = split_events(events)
            made.append(frame._replace(layout=self._layout, events=events, incidents=incidents))
        if checksum != span.samples_checksum:
            raise RunError(f"up to {made[-1].time} s, the Devices do not deliver the recorded samples")
        return made

    def _end_stretch(self, last: Frame) -> None:
        span = self._stretch[-1]
        stored = self._chunks.stored_frame(span)
        if stored is not None and not self._pairing.identical(stored, last):
            for stage in STAGES:
                for found in self._pairing.differences(stage, stored, last):
                    raise RunError(f"at {last.time} s, {found.field} is {found.actual} and was {found.expected}")
        if span.values_checksum not in (None, checksum_of([last.values])):
            raise RunError(f"at {last.time} s, the state is not the recorded one")
        self.next_tick = last.tick + 1
        self._stretch = []

    def _find_stretches(self, ticks: range) -> Iterator[list[Span]]:
        stretch: list[Span] = []
        for span in self._chunks.spans(ticks):
            if not span.ticks:
                continue
            stretch.append(span)
            if self._seconds(stretch) > _MAX_UNCHECKED_SECONDS + self._layout.timestep:
                raise RunError(
                    f"it has nothing to check the run against after {self._layout.time_of(self.next_tick)} s"
                )
            if span.values_checksum is not None:
                yield stretch
                stretch = []
        if stretch:
            yield stretch

    def _seconds(self, stretch: Sequence[Span]) -> float:
        return self._layout.time_of(stretch[-1].ticks.stop - stretch[0].ticks.start)


def _of_domains(log: Frame | TickLog | None) -> str:
    """The Domains' events of a tick, as text, since NaN is not equal to itself."""
    return repr([event for event in log.events if not event.from_engine] if log else [])
