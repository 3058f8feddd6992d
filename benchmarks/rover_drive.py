"""The run that the trace benchmarks record: the example rover, driving in a circle."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.loading import load_manifest

COMMAND_PERIOD = 0.05


def rover_plan() -> Plan:
    return compile_plan(load_manifest(Path("example:rover")))


def rover_frames(plan: Plan, seconds: float) -> Iterator[Frame]:
    command = [ExternalInput("base/command", {"vx": 0.2, "wz": 0.8})]
    period = ticks_of(COMMAND_PERIOD, plan.timestep)
    with SimulationInstance(plan) as instance:
        yield instance.first_frame
        for tick in range(ticks_of(seconds, plan.timestep)):
            yield instance.step(() if tick % period else command)
