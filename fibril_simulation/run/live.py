"""A whole run on a Host, paced by the wall clock, for a frontend such as the node."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Self

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.errors import RunError
from fibril_simulation.host.clock import is_rewind
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.pacing import tune_process
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.run.event_log import showing_engine_log
from fibril_simulation.run.expectations import watching
from fibril_simulation.run.recorder import Recorder
from fibril_simulation.run.result import RunResult, finish_trace
from fibril_simulation.run.resuming import Resume
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.run.stepping import Stepper
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.trace.writer import TraceWriter


class LiveRun:
    """A Host with the run's trace and expectations attached to it.

    Subscribe to `host` first. Entering opens the trace and starts the Host; leaving stops the Host and closes the
    trace. A trace that cannot be written does not stop the run: `on_trace_error` is told, from the trace's thread.

    Entering a resumed run first runs its recorded part at full speed, which `progress` follows and `stop` cuts short.
    """

    def __init__(
        self,
        setup: RunSetup,
        *,
        real_time_factor: float,
        paused: bool,
        simulated_stamps: bool = False,
        warn: Callable[[str], object],
        on_trace_error: Callable[[RunError], object],
        stop: StopRequest | None = None,
        progress: Callable[[int], object] = lambda _tick: None,
    ) -> None:
        self.setup = setup
        self.host = SimulationHost(
            setup.plan,
            inputs=setup.inputs,
            steps=setup.steps,
            real_time_factor=real_time_factor,
            paused=paused,
            simulated_stamps=simulated_stamps,
        )
        self.recorder: Recorder | None = None
        self._warn = warn
        self._stop = stop or StopRequest()
        self._progress = progress
        self._on_trace_error = on_trace_error
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            writer = self.setup.open_trace(self._warn)
            if writer is not None:
                stack.callback(writer.close, complete=False)  # It is still open only after an unexpected exception.
            if self.setup.resume is not None and self.setup.resume.tick:
                try:
                    self._catch_up(self.setup.resume, writer)
                except RunError as error:
                    if writer is not None:
                        finish_trace(writer, self.setup.outcomes(), error)
                    raise
            if writer is not None:
                recorder = Recorder(self.host, writer, on_error=self._on_trace_error)
                stack.callback(lambda: recorder.finish(self.setup.outcomes()))
                self.recorder = recorder
            stack.enter_context(watching(self.host, self.setup.expectations, self.setup.ends_at_verdict))
            stack.enter_context(showing_engine_log(self._warn))
            tune_process()
            stack.enter_context(self.host)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._cleanup.close()

    def _catch_up(self, resume: Resume, writer: TraceWriter | None) -> None:
        """Run the recorded part on this thread, and hand the Instance to the Host. The Host sends the last Frame."""
        rewinds: list[Timed] = []

        def inputs() -> Iterator[Timed]:
            for timed in resume.inputs:
                if is_rewind(timed[1]):
                    rewinds.append(timed)
                yield timed

        schedule = Schedule(inputs())
        with ExitStack() as unless_handed_over:
            instance = unless_handed_over.enter_context(SimulationInstance(self.setup.plan))
            stepper = Stepper(self.setup, instance, schedule, writer, warn=self._warn)
            stepper.run_to(resume.tick - 1, self._stop, self._progress)
            frame = instance.step(schedule.take(instance.tick + 1))
            unless_handed_over.pop_all()
        if frame.tick == resume.checked_tick:
            resume.check(frame, self._warn)
        self.host.take_over(instance, frame, [timed for timed in rewinds if timed[0] <= frame.tick])

    def result(self) -> RunResult:
        """How the run went. Ask after leaving the `with` block."""
        outcomes = self.setup.outcomes()
        if self.recorder is None:
            return RunResult(outcomes, self.host.error)
        return RunResult(outcomes, self.host.error, self.recorder.error, self.recorder.writer.frames)
