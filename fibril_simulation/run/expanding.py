"""The `Trace` that users and commands open. It gives a lean trace's Frames by simulating them again.

MuJoCo is imported only when that is first needed, so a full trace and the stored part of a lean one open without it.
"""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from fibril_simulation.errors import FibrilError, RunError
from fibril_simulation.frame import Frame
from fibril_simulation.outputs import output_file
from fibril_simulation.trace import reader
from fibril_simulation.trace.compare import provenance_differences
from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.writer import TraceWriter

if TYPE_CHECKING:
    from fibril_simulation.engine.plan import Plan
    from fibril_simulation.run.resimulation import Resimulation

Report = Callable[[int], object]
Progress = Callable[[int], AbstractContextManager[Report]]
"""Takes the number of ticks to simulate. Its context gives a function to call with the number that is done."""

# Readers look a little way back, and two of them may take turns. Neither should start the run again.
_STRETCHES_KEPT = 5
_SIMULATIONS_KEPT = 2
_MIN_TICKS_FOR_PROGRESS = 500
_VERSIONS = ("mujoco_version", "package_version", "platform", "renderer", "extensions")


def _no_progress(_ticks: int) -> AbstractContextManager[Report]:
    return nullcontext(lambda _done: None)


class Trace(reader.Trace):
    """An open trace, full or lean. `start` and `end` are simulated seconds, and inclusive.

    A lean trace's Frames are simulated again, and checked against the stored ones before they are given out. From
    where they do not agree, only the stored Frames are given: `disagreement` then says why, and `warn` is told once.
    """

    def __init__(
        self, path: str | Path, *, progress: Progress = _no_progress, warn: Callable[[str], object] = warnings.warn
    ) -> None:
        self.disagreement: str | None = None
        self._progress, self._warn = progress, warn
        self._plan: Plan | None = None
        self._simulations: list[Resimulation] = []
        self._stretches: deque[list[Frame]] = deque(maxlen=_STRETCHES_KEPT)
        self._open_bars = ExitStack()
        super().__init__(path)
        self._agrees_before = self.ticks.stop

    def close(self) -> None:
        self._open_bars.close()
        while self._simulations:
            self._simulations.pop().close()
        self._stretches.clear()
        super().close()

    def may_lack(self, tick: int) -> bool:
        return self._agrees_before <= tick < self.ticks.stop

    def _lean_frames(self, ticks: range) -> Iterator[Frame]:
        if not ticks:
            return
        tick = ticks.start
        began = max((each.next_tick for each in self._simulations if each.next_tick <= ticks.stop), default=0)
        to_simulate = min(ticks.stop, self._agrees_before) - min(began, tick)
        with ExitStack() as bar:
            progress = self._progress if to_simulate >= _MIN_TICKS_FOR_PROGRESS else _no_progress
            report = bar.enter_context(progress(ticks.stop))
            if progress is not _no_progress:
                self._open_bars.callback(bar.close)  # A reader may stop early and keep the iterator.
            while tick < min(ticks.stop, self._agrees_before):
                stretch = self._stretch_at(tick, report)
                if stretch:
                    yield from stretch[tick - stretch[0].tick : ticks.stop - stretch[0].tick]
                    tick = stretch[-1].tick + 1
        yield from self._stored_lean_frames(range(tick, ticks.stop))

    def _stretch_at(self, tick: int, report: Report) -> list[Frame]:
        """The checked Frames around `tick`; none if simulating does not agree."""
        for stretch in self._stretches:
            if stretch[0].tick <= tick <= stretch[-1].tick:
                return stretch
        try:
            simulation = self._take_simulation(tick)
        except (FibrilError, ImportError) as error:
            self._disagree(0, f"it cannot be simulated here: {getattr(error, 'problem', error)}")
            return []
        with ExitStack() as unless_kept:
            unless_kept.callback(simulation.close)
            try:
                while tick not in simulation.next_ticks():
                    simulation.skip()
                    report(simulation.next_tick)
                self._stretches.append(simulation.frames())
            except DamagedTraceError as error:
                list(self._stored_lean_frames(range(tick, tick + 1)))  # Raises if the damage is here, and not before.
                self._disagree(simulation.next_tick, error.problem.partition(";")[0])
                return []
            except RunError as error:
                self._disagree(simulation.next_tick, f"simulating it again does not agree: {error}")
                return []
            unless_kept.pop_all()
        report(simulation.next_tick)
        self._simulations.append(simulation)
        if len(self._simulations) > _SIMULATIONS_KEPT:
            self._simulations.pop(0).close()
        return self._stretches[-1]

    def _take_simulation(self, tick: int) -> Resimulation:
        """The simulation that is nearest before `tick`, or a new one."""
        from fibril_simulation.run.replay import recorded_plan
        from fibril_simulation.run.resimulation import Resimulation

        usable = [each for each in self._simulations if each.next_tick <= tick]
        if usable:
            nearest = max(usable, key=lambda each: each.next_tick)
            self._simulations.remove(nearest)
            return nearest
        if self._plan is None:
            self._plan = recorded_plan(self)
        return Resimulation(self, self.lean_chunks, self._plan)

    def _disagree(self, tick: int, reason: str) -> None:
        if self._plan is not None:
            for each in provenance_differences(self.provenance, self._plan.provenance):
                if each.key.startswith(_VERSIONS):
                    reason += f"; {each.key} was {each.expected} and is {each.actual}"
        self._agrees_before = tick
        is_first = self.disagreement is None
        self.disagreement = reason
        if is_first:
            time = self.layout.time_of(tick)
            self._warn(f"{self.path} is lean, and from {time} s only its stored frames are shown, since {reason}")


def expand_trace(trace: Trace, output: Path, start: float | None, end: float | None) -> tuple[range, Path | None]:
    """Write the full trace of a window. Returns its ticks, and where a file that was at `output` has been moved.

    If the Frames cannot all be had, it raises RunError and writes nothing.
    """
    ticks = trace.require_window(start, end)
    with output_file(output, inputs=[trace.path], if_exists="move_aside") as copy:
        writer = TraceWriter(copy.partial, trace.header)
        try:
            for frame in trace.frames(start, end):
                if trace.may_lack(frame.tick):
                    break
                writer.write(frame)
            if writer.frames < len(ticks):
                raise RunError(f"{trace.path} cannot be expanded, since {trace.disagreement}")
            for note in trace.notes:
                writer.note(*note)
            for mark in trace.stamps.marks_around(ticks):
                writer.mark_stamp(*mark)
        finally:
            writer.close(complete=trace.complete or ticks.stop < trace.ticks.stop)
    return ticks, copy.moved_aside
