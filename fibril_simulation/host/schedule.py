"""Inputs whose ticks are known beforehand: a Scenario's, or a trace's."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterable, Iterator

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.engine.timing import NEVER, due_ticks
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.scenario import Scenario, TimedInput
from fibril_simulation.record import freeze

Timed = tuple[int, ExternalInput]
"""An input, and the tick of the Frame that shows it."""

REPEAT_RATE = 50.0
"""Hertz, for a command that has `until` and no `rate`."""


class Schedule:
    """Hands out inputs, which must come in the order of their ticks. `due` is the tick of the next."""

    def __init__(self, inputs: Iterable[Timed] = ()) -> None:
        self._inputs = iter(inputs)
        self._pull()

    def take(self, tick: int) -> list[ExternalInput]:
        taken = []
        while self.due <= tick:
            taken.append(self._next)
            self._pull()
        return taken

    def advance(self, instance: SimulationInstance, tick: int) -> None:
        """Run an Instance up to `tick` with these inputs, making no Frames."""
        while (now := instance.tick) < tick:
            committed = self.take(now + 1)
            instance.advance(min(tick, self.due - 1) - now, committed)

    def _pull(self) -> None:
        self.due, self._next = next(self._inputs, (NEVER, ExternalInput("")))


def scenario_inputs(scenario: Scenario, plan: Plan) -> Iterator[Timed]:
    """Check every entry now, and yield the inputs as they are wanted. Those of one tick keep the file's order."""
    endings, streams = [], []
    for index, entry in enumerate(scenario.settings.inputs):
        with scenario.places.blaming(f"inputs.{index}.input"):
            port = plan.port(entry.input)
        with scenario.places.blaming(f"inputs.{index}.value"):
            port.parse(freeze(entry.value))
        with scenario.places.blaming(f"inputs.{index}.rate"):
            if entry.rate and entry.rate * plan.timestep > 1 + 1e-9:
                raise InputError(f"this is faster than the physics; use at most {1 / plan.timestep:g}")
        first = ticks_of(entry.at, plan.timestep) + 1
        stop = NEVER if entry.until is None else max(ticks_of(entry.until, plan.timestep) + 1, first + 1)
        if port.release is not None and entry.until is not None:
            endings.append([(stop, ExternalInput(entry.input, port.release, "scenario"))])
        rate = entry.rate or (REPEAT_RATE if entry.until is not None and port.release is None else None)
        streams.append(_repeated(entry, due_ticks(first, rate, plan.timestep) if rate else [first], stop))
    # Endings go first, so that a fault may begin at the time when another ends.
    return iter(heapq.merge(*endings, *streams, key=lambda each: each[0]))


def _repeated(entry: TimedInput, ticks: Iterable[int], stop: int) -> Iterator[Timed]:
    external = ExternalInput(entry.input, freeze(entry.value), "scenario")
    return ((tick, external) for tick in itertools.takewhile(stop.__gt__, ticks))
