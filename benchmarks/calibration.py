"""What a calibration costs: CPU time against one plain run of its recording, and memory against a CSV's size."""

from __future__ import annotations

import json
import math
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.figure import Figure, at_most
from benchmarks.processes import peak_megabytes
from fibril_simulation import ExternalInput, Plan, SimulationInstance, compile_plan, load_manifest
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.studies.calibration.fitting import fit
from fibril_simulation.studies.calibration.settings import load_task
from fibril_simulation.studies.subject import Overrides

SECONDS = 63
SKEW_NANOSECONDS = 770_000_000
TRUTH = {"wheel_delay": 0.02, "wheel_radius": 0.052, "wheel_damping": 0.02}
FIT = {
    "wheel_delay": {"keys": [f"actuators.{each}.transport.delay" for each in ("left", "right")], "bounds": [0, 0.1]},
    "wheel_radius": {"keys": [f"body:wheel_{each}.radius" for each in "lr"], "bounds": [0.04, 0.06]},
    "wheel_damping": {"keys": [f"joint:wheel_{each}.damping" for each in "lr"], "bounds": [0, 0.1]},
}
HOUR_OF_ROWS = 3_600_000


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        return [speed(Path(name)), memory(Path(name))]


def speed(folder: Path) -> Figure:
    truth = {key: TRUTH[name] for name, entry in FIT.items() for key in entry["keys"]}
    _write_bag(folder / "bag", compile_plan(load_manifest("example:rover", parameters=truth)))
    (folder / "rover.yaml").write_text(json.dumps({"manifest": "example:rover", "recordings": ["bag"], "fit": FIT}))
    start = time.process_time()
    plan = compile_plan(load_manifest("example:rover"))
    with SimulationInstance(plan) as instance:
        Schedule(_commands(plan)).advance(instance, ticks_of(SECONDS, plan.timestep))
    middle = time.process_time()
    found = fit(load_task(folder / "rover.yaml", Overrides(), print), 1, print, lambda: None).estimates
    end = time.process_time()
    if not all(math.isclose(found[name].value or 0, value, rel_tol=0.02) for name, value in TRUTH.items()):
        raise AssertionError(f"the fit is wrong: {found}")
    return at_most("Fitting three parameters to a 63 s bag", end - middle, "s", "one plain run", middle - start, 100)


def memory(folder: Path) -> Figure:
    """The whole file is read, whatever the window. Only its first second is fitted, to keep this short."""
    fitted = {"joint:arm_joint.damping": {"bounds": [0, 5]}}
    settings = {"manifest": "example:arm", "recordings": [{"path": "arm.csv", "to": 1}], "fit": fitted}
    (folder / "arm.yaml").write_text(json.dumps(settings))
    peaks = []
    for rows in (1000, HOUR_OF_ROWS):
        times = np.arange(rows) / 1000
        table = np.column_stack((times, 0.5 + 0.4 * np.sin(times), 0.5 + 0.4 * np.sin(times - 0.1)))
        header = "time,arm/command,joint:arm_joint.position"
        np.savetxt(folder / "arm.csv", table, "%.3f,%.5f,%.5f", header=header, comments="")
        peaks.append(peak_megabytes("calibrate", folder / "arm.yaml", "--jobs=1"))
    size = (folder / "arm.csv").stat().st_size / 1e6
    return at_most("Memory that an hour's CSV at 1 kHz adds", peaks[1] - peaks[0], "MB", "the file", size, 5)


def _commands(plan: Plan) -> list[Timed]:
    """Ten a second. The twist changes every second and is then undone, so the rover stays clear of the furniture."""
    twists = np.random.default_rng(0).uniform((-0.4, -1), (0.4, 1), (SECONDS // 2 + 1, 2))
    commands = []
    for tenth in range(10 * SECONDS):
        vx, wz = (twists[tenth // 20] * (1 if tenth % 20 < 10 else -1)).tolist()
        commands.append((ticks_of(tenth / 10, plan.timestep) + 1, ExternalInput("base/command", {"vx": vx, "wz": wz})))
    return commands


def _write_bag(path: Path, plan: Plan) -> None:
    """Every topic that the node would publish, with stamps that run ahead, and the commands."""
    store, topics, schedule = get_typestore(Stores.ROS2_JAZZY), TopicMap(plan), Schedule(_commands(plan))
    twist, vector = store.types["geometry_msgs/msg/Twist"], store.types["geometry_msgs/msg/Vector3"]

    def nanoseconds(tick: int) -> int:
        return 10**18 + round(tick * plan.timestep * 1e9)

    with Writer(path, version=8) as bag, SimulationInstance(plan) as instance:
        sensors = [each for each in topics.publications if "source" in each.facts]
        connections = {each: bag.add_connection(each.absolute_topic, each.type, typestore=store) for each in sensors}
        command_topic = bag.add_connection("/cmd_vel", twist.__msgtype__, typestore=store)
        for tick in range(1, ticks_of(SECONDS, plan.timestep) + 1):
            commands = schedule.take(tick)
            for each in commands:
                message = twist(vector(each.value["vx"], 0, 0), vector(0, 0, each.value["wz"]))
                bag.write(command_topic, nanoseconds(tick - 1), store.serialize_cdr(message, twist.__msgtype__))
            frame = instance.step(commands)
            for channel, data in topics.messages(frame, lambda acquired: nanoseconds(acquired) + SKEW_NANOSECONDS):
                if channel in connections:
                    bag.write(connections[channel], nanoseconds(tick), data)
