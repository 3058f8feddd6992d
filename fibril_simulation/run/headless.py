"""A whole run on the caller's thread, as fast as it goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing

from fibril_simulation.errors import RunError
from fibril_simulation.frame import Frame
from fibril_simulation.run.result import RunResult, finish_trace
from fibril_simulation.run.running import frames, scheduled_instance
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.trace.writer import TraceWriteError, TraceWriter

Observer = Callable[[Frame], object]

_TICKS_BETWEEN_REPORTS = 200


def run_headless(
    setup: RunSetup,
    observers: Sequence[Observer] = (),
    *,
    observe_from: int = 0,
    stop: StopRequest | None = None,
    progress: Callable[[int], object] = lambda _tick: None,
    warn: Callable[[str], object] = lambda _text: None,
) -> RunResult:
    """Run to the end, or until the run fails or `stop` is set. A RunError is returned in the result, not raised.

    The `observers` get every Frame from the tick `observe_from` on, and may get earlier ones. Frames that nothing
    needs are not made.
    """
    observers = list(observers)
    if setup.expectations:
        observers.append(setup.expectations.observe)
    if setup.expectations or setup.trace:
        observe_from = 0
    stop = stop or StopRequest()
    if setup.trace is None:
        failure = _try_run(setup, observers, observe_from, stop, progress)
        return RunResult(setup.outcomes(), failure)

    writer = TraceWriter(setup.trace, setup.plan.trace_header())
    try:
        for warning in writer.warnings:
            warn(warning)
        failure = _try_run(setup, [writer.write, *observers], observe_from, stop, progress)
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


def _try_run(
    setup: RunSetup,
    observers: Sequence[Observer],
    first_tick: int,
    stop: StopRequest,
    progress: Callable[[int], object],
) -> RunError | None:
    """Returns why the run ended early."""
    plan, steps = setup.plan, setup.steps
    assert steps is not None

    def report(tick: int) -> None:
        if stop.is_set():
            raise RunError(f"{stop.reason} at tick {tick} ({plan.layout.time_of(tick)} s)")
        progress(tick)

    try:
        if observers:
            with closing(frames(plan, setup.inputs, steps, first_tick, setup.policy, stop)) as made:
                for frame in made:
                    for observe in observers:
                        observe(frame)
                    if setup.ends_at_verdict and setup.expectations.verdict is not None:
                        break
                    if stop.reason or frame.tick % _TICKS_BETWEEN_REPORTS == 0:
                        report(frame.tick)
        else:
            with scheduled_instance(plan, setup.inputs, setup.policy, stop) as (instance, schedule):
                while instance.tick < steps:
                    schedule.advance(instance, min(steps, instance.tick + _TICKS_BETWEEN_REPORTS))
                    report(instance.tick)
    except RunError as error:
        return error
    return None
