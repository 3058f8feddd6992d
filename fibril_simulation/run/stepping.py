"""Stepping a run on the caller's thread, with a full Frame only where something needs one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fibril_simulation.engine.history import History
from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.timing import NEVER
from fibril_simulation.errors import RunError
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.host.schedule import Schedule
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.trace.lean_writer import LeanTraceWriter
from fibril_simulation.trace.writer import TraceWriter

Observer = Callable[[Frame], object]
LiveInputs = Callable[[], list[ExternalInput]]
"""Removes and returns the inputs that an observer has for the next tick."""

_TICKS_BETWEEN_REPORTS = 200


class Stepper:
    """Runs a new Instance, and shows its ticks to the trace, the expectations and the `observers`.

    The `observers` get every Frame from the tick `observe_from` on.
    """

    def __init__(
        self,
        setup: RunSetup,
        instance: SimulationInstance,
        schedule: Schedule,
        writer: TraceWriter | None,
        *,
        observers: Sequence[Observer] = (),
        observe_from: int = 0,
        live_inputs: LiveInputs | None = None,
        warn: Callable[[str], object],
    ) -> None:
        self._setup, self._instance, self._schedule, self._warn = setup, instance, schedule, warn
        self._lean_writer = writer if isinstance(writer, LeanTraceWriter) else None
        self._observers: list[Observer] = [writer.write] if writer else []
        self._later_observers, self._observe_from = observers, observe_from
        self._live_inputs = live_inputs
        if setup.expectations:
            self._observers.append(setup.expectations.observe)
        self._all_full_from = observe_from if observers else NEVER
        if self._lean_writer is not None:
            instance.history = History()
        elif writer is not None:
            self._all_full_from = 0
        self._checked_tick = setup.resume.checked_tick if setup.resume else -1

    def run_to(self, last_tick: int, stop: StopRequest, progress: Callable[[int], object]) -> None:
        """Run from tick 0 to `last_tick`, or until `stop` is set or a verdict ends the run."""
        setup, instance, schedule = self._setup, self._instance, self._schedule
        self._show(instance.first_frame)
        tick = next_report = 0
        is_full = True
        while tick < last_tick:
            if setup.ends_at_verdict and setup.expectations.verdict is not None:
                break
            # A lean trace must end on a full Frame, by which its last ticks can be checked.
            if (stop.reason or tick >= next_report) and (is_full or self._lean_writer is None):
                if stop.is_set():
                    break
                progress(tick)
                next_report = tick + _TICKS_BETWEEN_REPORTS
            tick += 1
            next_full = tick if tick >= self._all_full_from else self._next_full_tick(tick, last_tick)
            is_full = next_full <= tick
            if is_full:
                inputs = schedule.take(tick) if schedule.due <= tick else []
                if self._live_inputs is not None and tick > self._observe_from:
                    inputs += self._live_inputs()
                self._show(instance.step(inputs))
            else:
                tick = min(next_full - 1, last_tick, tick + _TICKS_BETWEEN_REPORTS - 1)
                self._skip_to(tick)
        instance.history = None

    def _next_full_tick(self, tick: int, last_tick: int) -> int:
        needed = min(self._all_full_from, self._setup.expectations.next_needed_tick)
        if tick <= self._checked_tick:
            needed = min(needed, self._checked_tick)
        if self._lean_writer is not None:
            needed = min(needed, self._lean_writer.due, last_tick)
        return needed

    def _show(self, frame: Frame) -> None:
        for observe in self._observers:
            observe(frame)
        if frame.tick >= self._observe_from:
            for observe in self._later_observers:
                observe(frame)
        if frame.tick == self._checked_tick and self._setup.resume is not None:
            self._setup.resume.check(frame, self._warn)

    def _skip_to(self, tick: int) -> None:
        """Run with no Frames made."""
        first = self._instance.tick + 1
        try:
            self._schedule.advance(self._instance, tick)
        except RunError as error:
            last_whole_tick = self._instance.tick if error.tick is None else error.tick - 1
            if last_whole_tick >= first:
                self._note_skipped(last_whole_tick)
            raise
        self._note_skipped(tick)

    def _note_skipped(self, tick: int) -> None:
        self._setup.expectations.skip_to(tick)
        if self._lean_writer is not None and self._instance.history is not None:
            self._lean_writer.skip_to(tick, *self._instance.history.take(tick))
