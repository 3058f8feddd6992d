"""The Frames of a run whose inputs are known beforehand or come from a policy, and the length of a run."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.run.stopping import StopRequest

DEFAULT_SECONDS = 5.0
MAX_SECONDS = 1e9


@contextmanager
def scheduled_instance(
    plan: Plan, inputs: Iterable[Timed], policy: Policy | None = None, stop: StopRequest | None = None
) -> Iterator[tuple[SimulationInstance, Schedule]]:
    """A new Instance, and the Schedule that gives it `inputs` and the policy's. `stop` interrupts the policy."""
    with SimulationInstance(plan) as instance:
        if policy is None:
            yield instance, Schedule(inputs)
        else:
            with policy.schedule(instance, inputs, stop) as schedule:
                yield instance, schedule


def frames(
    plan: Plan,
    inputs: Iterable[Timed],
    steps: int,
    first: int = 0,
    policy: Policy | None = None,
    stop: StopRequest | None = None,
) -> Generator[Frame, None, None]:
    """The full Frames of the ticks from `first` to `steps`. Earlier ticks are run with no Frames made."""
    with scheduled_instance(plan, inputs, policy, stop) as (instance, schedule):
        if first == 0:
            yield instance.first_frame
        schedule.advance(instance, first - 1)
        for tick in range(max(first, 1), steps + 1):
            yield instance.step(schedule.take(tick) if schedule.due <= tick else ())


def steps_in(seconds: float, plan: Plan) -> int:
    """The number of ticks in a duration that the user gave."""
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
