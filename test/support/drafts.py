"""Take a model through `fibril_sim init`, and run what it wrote."""

import math
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML
from runs import cli

from fibril_simulation import ExternalInput, Plan, SimulationInstance, compile_plan, load_manifest

CASES = Path(__file__).parents[1] / "cases"


class Drafted(NamedTuple):
    path: Path
    document: dict
    warnings: str

    def plan(self, profile=None, **parameters) -> Plan:
        return compile_plan(load_manifest(self.path, profile=profile, parameters=parameters))

    def topics(self, *flags):
        return {each["topic"]: each for each in cli("check", self.path, "--json", *flags).json["topics"]}


def case(name, *more):
    """The text of a small model in `cases/`, with more elements at its end."""
    return (CASES / name).read_text().replace("</robot>", "".join(more) + "</robot>")


def drafted(folder, text, *flags):
    model = folder / ("robot.urdf" if "<robot" in text else "robot.xml")
    model.write_text(text)
    path = folder / "simulation.yaml"
    result = cli("init", model, "--output", path, *flags)
    assert result.status == 0, result.err
    return Drafted(path, YAML(typ="safe").load(path), result.err)


def frames_at(plan, times, commands=None):
    """The Frame at each of `times`. The commands are repeated throughout, so that no watchdog acts."""
    inputs = [ExternalInput(id, value) for id, value in (commands or {}).items()]
    frames = []
    with SimulationInstance(plan) as instance:
        for time in times:
            while (left := round(time / plan.timestep) - instance.tick - 1) > 0:
                instance.advance(min(left, 200), inputs)
            frames.append(instance.step())
    return frames


def drive(plan, seconds, **twist):
    return frames_at(plan, [seconds], {"base/command": twist})[0]


def tilt(frame):
    """Degrees between the first free body's z and the world's."""
    _, x, y, _ = frame.qpos[3:7]
    return math.degrees(math.acos(1 - 2 * (x * x + y * y)))
