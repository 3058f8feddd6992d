"""What many expectations cost, and how soon an oversized file is refused."""

from __future__ import annotations

import time
from contextlib import suppress

from benchmarks.figure import Figure, at_most
from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import SourceLocations, parse_yaml
from fibril_simulation.manifest.scenario import Scenario, ScenarioSettings
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import set_up_run


def measure() -> list[Figure]:
    few, many = (_seconds_to_run(count) for count in (1, 5000))
    valid, oversized = (_seconds_to_parse(count) for count in (20_000, 900_000))
    return [
        at_most("A 20 s run with 5,000 `at` expectations", many, "s", "one", few, 1.5),
        at_most("Refusing 1.8 MB of YAML", oversized, "s", "reading 40 kB", valid, 1),
    ]


def _seconds_to_run(count: int) -> float:
    plan = compile_plan(load_manifest("example:arm"))
    expect = [{"at": 20 * (i + 1) / count, "signal": "joint:arm_joint.position", "max": 9} for i in range(count)]
    scenario = Scenario(ScenarioSettings.parse({"expect": expect}), SourceLocations())
    start = time.process_time()
    run_headless(set_up_run(plan, scenario=scenario))
    return time.process_time() - start


def _seconds_to_parse(count: int) -> float:
    start = time.process_time()
    with suppress(InputError):
        parse_yaml("a: [" + "1," * count + "]", "big.yaml")
    return time.process_time() - start
