"""Resuming a recorded run: its inputs are run up to a moment, and the new run carries on from there."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import NOTE, from_note
from fibril_simulation.run.replay import recorded_inputs, recorded_steps
from fibril_simulation.trace.compare import compare_frames, provenance_differences
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.spans import SECONDS_BETWEEN_STORED_FRAMES


@dataclass(frozen=True)
class Resume:
    """The recorded part of a resumed run. It serves once, and its trace must stay open until it has been run."""

    path: Path
    tick: int
    """The last tick of that part."""
    recorded_steps: int
    """How long the whole recorded run lasted."""
    inputs: Iterable[Timed]
    recorded_frame: Frame | None
    """The last Frame of that part which the trace stores."""
    outcomes: tuple[Outcome, ...] = ()
    """Those of the recorded run, if nothing in the set-up has changed since."""

    @property
    def checked_tick(self) -> int:
        """The tick whose Frame `check` wants; -1 for none."""
        return self.recorded_frame.tick if self.recorded_frame else -1

    def check(self, frame: Frame, warn: Callable[[str], object]) -> None:
        """Warn unless the run has come to the recorded state."""
        assert self.recorded_frame is not None
        for found in list(compare_frames([self.recorded_frame], [frame]).stages.values())[:1]:
            warn(
                f"the run does not resume from the state in {self.path}: at {found.time} s, {found.field} is "
                f"{found.actual} and was {found.expected}; `fibril_sim replay` shows where they begin to differ"
            )


def resume_at(trace: Trace, plan: Plan, seconds: float | None, *, live: bool = False) -> Resume:
    """Resume `trace` at a time, by default its end. A `live` lockstep run resumes where that period began."""
    steps = recorded_steps(trace, plan)
    if seconds is None:
        seconds = trace.duration
    if not (math.isfinite(seconds) and seconds >= 0 and ticks_of(seconds, trace.layout.timestep) < trace.ticks.stop):
        problem = f"cannot resume at {seconds:g} s; give a time from 0 to the trace's end, {trace.duration} s"
        raise InputError(problem, file=trace.path)
    tick = ticks_of(seconds, plan.timestep)
    lockstep = plan.manifest.settings.lockstep
    if live and lockstep:
        tick -= tick % max(1, ticks_of(lockstep.period, plan.timestep))
    end = plan.layout.time_of(tick)
    inputs = (timed for timed in recorded_inputs(trace, plan, end) if timed[0] <= tick)
    stored: deque[Frame] = deque(maxlen=1)
    if plan.timestep == trace.layout.timestep:
        start = end if trace.detail == "full" else end - 2 * SECONDS_BETWEEN_STORED_FRAMES
        stored.extend(trace.stored_frames(start, end))
    return Resume(trace.path, tick, steps, inputs, stored[0] if stored else None, _valid_outcomes(trace, plan))


def _valid_outcomes(trace: Trace, plan: Plan) -> tuple[Outcome, ...]:
    if provenance_differences(trace.provenance, plan.provenance):
        return ()
    try:
        return tuple(from_note(each) for note in trace.notes if note.kind == NOTE for each in note.data["outcomes"])
    except (KeyError, TypeError, AttributeError):
        return ()  # They only save time, so the run does without.
