"""A whole run, headless and as fast as it goes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.trace.writer import dated_trace_path

DEFAULT_SECONDS = 5.0
MAX_SECONDS = 1e9

_TICKS_BETWEEN_REPORTS = 500


def frames(plan: Plan, inputs: Iterable[Timed], steps: int, first: int = 0) -> Iterator[Frame]:
    """The Frames from `first` to `steps`, all full."""
    schedule = Schedule(inputs)
    with SimulationInstance(plan) as instance:
        if not first:
            yield instance.first_frame
        schedule.advance(instance, first - 1)
        for tick in range(max(first, 1), steps + 1):
            yield instance.step(schedule.take(tick) if schedule.due <= tick else ())


def run(
    plan: Plan,
    inputs: Iterable[Timed],
    steps: int,
    observers: Sequence[Callable[[Frame], object]] = (),
    progress: Callable[[int], object] = lambda _tick: None,
) -> None:
    """Give every Frame to each observer. With none, no Frame is made."""
    if observers:
        for frame in frames(plan, inputs, steps):
            for observe in observers:
                observe(frame)
            if not frame.tick % _TICKS_BETWEEN_REPORTS:
                progress(frame.tick)
        return
    schedule = Schedule(inputs)
    with SimulationInstance(plan) as instance:
        while instance.tick < steps:
            schedule.advance(instance, min(steps, instance.tick + _TICKS_BETWEEN_REPORTS))
            progress(instance.tick)


def steps_in(seconds: float, plan: Plan) -> int:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"should be from 0 to {MAX_SECONDS:g} seconds, not {seconds}", key="duration")
    return ticks_of(seconds, plan.timestep)


def default_steps(scenario: Scenario | None, plan: Plan) -> int:
    """The Scenario's `duration`; without one, five seconds or as long as it takes to reach every time that it names."""
    if scenario is None:
        return steps_in(DEFAULT_SECONDS, plan)
    settings = scenario.settings
    if settings.duration is not None:
        return steps_in(settings.duration, plan)
    times = [(each.until or each.at) + plan.timestep for each in settings.inputs]
    times += [each.at or each.end or each.start or 0 for each in settings.expect]
    return ticks_of(max([DEFAULT_SECONDS, *times]), plan.timestep)


def trace_path(manifest: Manifest, given: str | Path | None) -> Path | None:
    """Where to record: the path that was given, or else as the Manifest's `trace` section says."""
    policy = manifest.settings.trace
    if given:
        return Path(given)
    return Path(policy.path or dated_trace_path()) if policy.enabled else None
