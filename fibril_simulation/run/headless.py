"""A whole run on the caller's thread, as fast as it goes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from fibril_simulation.errors import RunError
from fibril_simulation.run.result import RunResult, finish_trace
from fibril_simulation.run.running import scheduled_instance
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.run.stepping import LiveInputs, Observer, Stepper
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.trace.writer import TraceWriteError, TraceWriter


def run_headless(
    setup: RunSetup,
    observers: Sequence[Observer] = (),
    *,
    observe_from: int = 0,
    live_inputs: LiveInputs | None = None,
    stop: StopRequest | None = None,
    progress: Callable[[int], object] = lambda _tick: None,
    warn: Callable[[str], object] = lambda _text: None,
) -> RunResult:
    """Run to the end, or until the run fails or `stop` is set. A RunError is returned in the result, not raised.

    The `observers` get every Frame from the tick `observe_from` on. Frames that nothing needs are not made.
    Each tick after that one also commits what `live_inputs` gives.
    """
    stop = stop or StopRequest()

    def try_run(writer: TraceWriter | None) -> RunError | None:
        """Returns why the run ended early."""
        plan, steps = setup.plan, setup.steps
        assert steps is not None
        inputs = itertools.chain(setup.resume.inputs, setup.inputs) if setup.resume else setup.inputs
        try:
            with scheduled_instance(plan, inputs, setup.policy, stop) as (instance, schedule):
                stepper = Stepper(
                    setup,
                    instance,
                    schedule,
                    writer,
                    observers=observers,
                    observe_from=observe_from,
                    live_inputs=live_inputs,
                    warn=warn,
                )
                stepper.run_to(steps, stop, progress)
        except RunError as error:
            return error
        if instance.tick < steps and stop.is_set():
            return RunError(f"{stop.reason} at tick {instance.tick} ({plan.layout.time_of(instance.tick)} s)")
        return None

    writer = setup.open_trace(warn)
    if writer is None:
        failure = try_run(None)
        return RunResult(setup.outcomes(), failure)
    try:
        failure = try_run(writer)
        outcomes = setup.outcomes()
        trace_error = failure if isinstance(failure, TraceWriteError) else None
        try:
            finish_trace(writer, outcomes, failure)
        except TraceWriteError as error:
            trace_error = error
    finally:
        # The trace is still open only after an unexpected exception.
        writer.close(complete=False)
    return RunResult(outcomes, failure, trace_error, writer.frames)
