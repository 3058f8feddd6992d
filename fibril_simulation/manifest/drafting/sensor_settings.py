"""Read the settings of a Device from the tags of a Gazebo sensor. `READERS` has a function for each kind."""

from __future__ import annotations

import math
from collections.abc import Callable

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.cameras import CAMERA_KINDS, camera_settings
from fibril_simulation.manifest.drafting.draft import Keys, rounded
from fibril_simulation.manifest.drafting.ray_sensors import ray_settings
from fibril_simulation.manifest.drafting.sensor_noise import noise_at, noise_by_axis
from fibril_simulation.manifest.drafting.tags import Tags
from fibril_simulation.model.urdf.values import quaternion_of, rpy_of

RAY_KINDS = ("ray", "gpu_ray", "lidar", "gpu_lidar", "sonar")


def sensor_offset(tags: Tags, link: str) -> Keys | None:
    """A sensor's `<pose>` in its link, and for a camera its own `<pose>` after that."""
    position, quaternion = np.zeros(3), np.array([1.0, 0, 0, 0])
    for path in ("pose", "camera/pose"):
        element, numbers = tags.node.first(path), tags.numbers(path)
        if element is None or not numbers:
            continue
        if len(numbers) not in (6, 7) or element.get("relative_to", link) not in ("", link):
            tags.reject(path)
            continue
        if len(numbers) == 7:
            turn = [numbers[6], *numbers[3:6]]
        elif element.get("degrees", "").lower() in ("true", "1"):
            turn = quaternion_of([math.radians(angle) for angle in numbers[3:]])
        else:
            turn = quaternion_of(numbers[3:])
        mujoco.mju_mulPose(
            position, quaternion, position.copy(), quaternion.copy(), np.array(numbers[:3]), np.array(turn)
        )
    return pose_keys(position.tolist(), rpy_of(quaternion.tolist()))


def pose_keys(position: list[float], rpy: list[float]) -> Keys | None:
    """A pose as a Manifest has it, or None if it is the identity."""
    parts = {"position": position, "rpy": rpy}
    short = {key: [rounded(round(each, 9), 9) for each in values] for key, values in parts.items()}
    return {key: values for key, values in short.items() if any(values)} or None


def _fields(**errors: Keys) -> Keys | None:
    return {name: settings for name, settings in errors.items() if settings} or None


def _plugin_noise(tags: Tags) -> Keys:
    stddev = tags.positive("plugin/gaussianNoise", "plugin/gaussian_noise")
    return {"noise": {"stddev": stddev}} if stddev else {}


def _imu(tags: Tags) -> Keys:
    fields = _fields(
        orientation=noise_by_axis(tags, "imu/orientation"),
        angular_velocity=noise_by_axis(tags, "imu/angular_velocity", "imu/noise/rate"),
        linear_acceleration=noise_by_axis(tags, "imu/linear_acceleration", "imu/noise/accel"),
    )
    return {"type": "imu", "rate": 100, **_plugin_noise(tags), "fields": fields}


def _force_torque(tags: Tags) -> Keys:
    fields = _fields(force=noise_by_axis(tags, "force_torque/force"), torque=noise_by_axis(tags, "force_torque/torque"))
    is_reversed = tags.text("force_torque/measure_direction") == "parent_to_child"
    return {
        "type": "force_torque",
        "rate": 100,
        "reversed": is_reversed or None,
        **_plugin_noise(tags),
        "fields": fields,
    }


def _magnetometer(tags: Tags) -> Keys:
    return {"type": "magnetometer", **noise_by_axis(tags, "magnetometer")}


def _gnss(tags: Tags) -> Keys:
    """From a `navsat` or `gps` sensor, or from hector's GPS plugin, whose noise has a number for each field."""
    errors = {}
    for name, direction in (("latitude", "horizontal"), ("longitude", "horizontal"), ("altitude", "vertical")):
        errors[name] = noise_at(tags, *(f"{kind}/position_sensing/{direction}/noise" for kind in ("navsat", "gps")))
        errors[name].pop("resolution", None)
    tags.reject(".//precision")
    for name, stddev in zip(errors, tags.numbers("plugin/gaussianNoise"), strict=False):
        if stddev > 0:
            errors[name] = {"noise": {"stddev": stddev}}
    origin = {name: tags.number(f"plugin/reference{name.title()}") or 0 for name in errors}
    return {"type": "gnss", "origin": origin, "fields": _fields(**errors)}


READERS: dict[str, Callable[[Tags], Keys]] = {
    **dict.fromkeys(RAY_KINDS, ray_settings),
    **dict.fromkeys(CAMERA_KINDS, camera_settings),
    "imu": _imu,
    "force_torque": _force_torque,
    "magnetometer": _magnetometer,
    "navsat": _gnss,
    "gps": _gnss,
    "contact": lambda tags: {"type": "bumper"},
    "pose": lambda tags: {"type": "pose", **_plugin_noise(tags)},
}
