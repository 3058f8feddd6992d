"""What is run in both simulators, and the files that each is given for it."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from benchmarks.gazebo import robots, worlds

TIMESTEP = 0.001
WARM_UP_SECONDS = 1.0
"""CPU is counted from this simulated time on."""
COMMAND_RATE = 20
SPEED, TURN_RATE = 0.3, 0.75

MANIFEST, SCENARIO, GAZEBO_WORLD = "simulation.yaml", "scenario.yaml", "gazebo.sdf"

_SYSTEM = '<plugin name="gz::sim::systems::{}" filename="gz-sim-{}-system">{}</plugin>'
# Gazebo would otherwise add its default systems, and name both sides of each contact. Neither is needed here.
_GAZEBO_SETTINGS = (
    "<gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>",
    f'<physics type="dart"><max_step_size>{TIMESTEP}</max_step_size><real_time_factor>0</real_time_factor></physics>',
    _SYSTEM.format("Physics", "physics", "<contacts><include_entity_names>false</include_entity_names></contacts>"),
)


@dataclass(frozen=True)
class Scene:
    """One row of the comparison. `target` is how many times less CPU than Gazebo we aim for."""

    name: str
    seconds: float
    robot: Literal["cart", "arm"] = "cart"
    count: int = 1
    lidar: bool = False
    furnished: bool = False
    target: float = 1

    @property
    def places(self) -> dict[str, tuple[float, float]]:
        """Where each robot starts, by its name."""
        return {f"robot{number}": (1.5 * (number % 5), 1.5 * (number // 5)) for number in range(self.count)}

    @property
    def followed_robot(self) -> str:
        return list(self.places)[-1]

    @property
    def followed_link(self) -> str:
        return "base_link" if self.robot == "cart" else robots.ARM_JOINTS[-1]

    @property
    def sensor_rates(self) -> dict[str, float]:
        """Messages in a simulated second on each of Gazebo's sensor topics."""
        if self.robot == "arm":
            return {"/joint_states": robots.ENCODER_RATE}
        rates = {"/imu": robots.IMU_RATE, "/scan": robots.SCAN_RATE} if self.lidar else {"/imu": robots.IMU_RATE}
        return {topic: rate * self.count for topic, rate in rates.items()}


@dataclass(frozen=True)
class Measurement:
    """One simulator's run of a Scene."""

    cpu_per_second: float
    """CPU seconds of all its threads, for each simulated second after the warm-up."""
    megabytes: float
    path: NDArray[np.float64]
    """Rows of time, x, y and z, for the followed link of the followed robot."""


def write_scene(scene: Scene, folder: Path) -> None:
    """Both get the same URDF and the same world. Gazebo's copy of the world also names its systems and the robots."""
    is_cart = scene.robot == "cart"
    urdf = folder / "robot.urdf"
    urdf.write_text(robots.cart_urdf(lidar=scene.lidar) if is_cart else robots.arm_urdf())
    scenery = worlds.house(folder) if scene.furnished else worlds.yard()
    (folder / "world.sdf").write_text(worlds.world_sdf(scenery))

    added = [*_GAZEBO_SETTINGS, _command_sender(scene)]
    if is_cart:
        added.append(_SYSTEM.format("Imu", "imu", ""))
    if scene.lidar:
        added.append(_SYSTEM.format("Sensors", "sensors", "<render_engine>ogre2</render_engine>"))
    for name, (x, y) in scene.places.items():
        added.append(f"<include><uri>{urdf.as_uri()}</uri><name>{name}</name><pose>{x} {y} 0 0 0 0</pose></include>")
    (folder / GAZEBO_WORLD).write_text(worlds.world_sdf([*scenery, *added]))

    robot = robots.cart_manifest(lidar=scene.lidar) if is_cart else robots.arm_manifest()
    placed = {
        name: {"manifest": "robot.yaml", "pose": {"position": [x, y, 0]}} for name, (x, y) in scene.places.items()
    }
    documents = {
        "robot.yaml": {"model": urdf.name, **robot},
        MANIFEST: {"world": "world.sdf", "physics": {"timestep": TIMESTEP}, "robots": placed},
        SCENARIO: {"duration": scene.seconds, "inputs": _our_commands(scene)},
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))


def _command_sender(scene: Scene) -> str:
    """A system that sends the command while Gazebo is paused. One that is sent from outside is sometimes lost."""
    message_type, message = _gazebo_command(scene)
    trigger = '<input type="gz.msgs.WorldStatistics" topic="/stats"><match field="paused">true</match></input>'
    output = f'<output type="{message_type}" topic="/command">{message}</output>'
    return _SYSTEM.format("TriggeredPublisher", "triggered-publisher", trigger + output)


def _gazebo_command(scene: Scene) -> tuple[str, str]:
    """The type and the text of the one message that moves Gazebo's robots for the whole run."""
    if scene.robot == "cart":
        return "gz.msgs.Twist", f"linear {{x: {SPEED}}} angular {{z: {TURN_RATE}}}"
    lines = [f'joint_names: "{name}_joint"' for name in robots.ARM_JOINTS]
    # Gazebo aims at a point until that point's time has come.
    for number, pose in enumerate(_arm_poses(scene), start=1):
        seconds, nanoseconds = divmod(number * 10**9 // COMMAND_RATE, 10**9)
        lines.append(f"points {{positions: {pose} time_from_start {{sec: {seconds} nsec: {nanoseconds}}}}}")
    return "gz.msgs.JointTrajectory", " ".join(lines)


def _our_commands(scene: Scene) -> list[dict[str, Any]]:
    commands: list[dict[str, Any]] = []
    for name in scene.places:
        input_id = f"{name}/drive/command"
        if scene.robot == "cart":
            twist = {"vx": SPEED, "wz": TURN_RATE}
            commands.append({"until": scene.seconds, "rate": COMMAND_RATE, "input": input_id, "value": twist})
        else:
            for number, pose in enumerate(_arm_poses(scene)):
                commands.append({"at": number / COMMAND_RATE, "input": input_id, "value": pose})
    return commands


def _arm_poses(scene: Scene) -> list[list[float]]:
    """Each joint swings at a rate of its own."""
    times = [number / COMMAND_RATE for number in range(round(scene.seconds * COMMAND_RATE))]
    rates = [0.6 + 0.1 * number for number in range(len(robots.ARM_JOINTS))]
    return [[round(0.7 * math.sin(rate * time), 4) for rate in rates] for time in times]
