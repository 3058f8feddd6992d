"""A whole run on a Host, paced by the wall clock, for a frontend such as the node."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from fibril_simulation.errors import RunError
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.pacing import tune_process
from fibril_simulation.run.event_log import showing_engine_log
from fibril_simulation.run.expectations import watching
from fibril_simulation.run.recorder import Recorder
from fibril_simulation.run.result import RunResult
from fibril_simulation.run.setup import RunSetup


class LiveRun:
    """A Host with the run's trace and expectations attached to it.

    Subscribe to `host` first. Entering opens the trace and starts the Host; leaving stops the Host and closes the
    trace. A trace that cannot be written does not stop the run: `on_trace_error` is told, from the trace's thread.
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
        self._on_trace_error = on_trace_error
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.setup.trace is not None:
                recorder = Recorder(self.host, self.setup.trace, on_error=self._on_trace_error)
                stack.callback(lambda: recorder.finish(self.setup.outcomes()))
                self.recorder = recorder
                for warning in recorder.writer.warnings:
                    self._warn(warning)
            stack.enter_context(watching(self.host, self.setup.expectations, self.setup.ends_at_verdict))
            stack.enter_context(showing_engine_log(self._warn))
            tune_process()
            stack.enter_context(self.host)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._cleanup.close()

    def result(self) -> RunResult:
        """How the run went. Ask after leaving the `with` block."""
        outcomes = self.setup.outcomes()
        if self.recorder is None:
            return RunResult(outcomes, self.host.error)
        return RunResult(outcomes, self.host.error, self.recorder.error, self.recorder.writer.frames)
