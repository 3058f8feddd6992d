"""Random Devices, with random rates, delays and errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from benchmarks.determinism import drivers
from benchmarks.determinism.dice import Dice

_ON_A_LINK = ("imu", "lidar", "lidar_3d", "range", "force_torque", "magnetometer", "gnss", "pose", "bumper")
# Starting a renderer costs as much as several whole runs.
_CAMERA_CHANCE = 0.005
_FIELDS = {"imu": "orientation", "pose": "orientation", "encoder": "velocity", "force_torque": "torque"}


def random_devices(dice: Dice, links: Sequence[str], sensors: Sequence[str]) -> dict[str, Any]:
    """`sensors` are the names of the model's MJCF sensors."""
    kinds = dice.choices(_ON_A_LINK, k=dice.randint(0, 3))
    if dice.chance(_CAMERA_CHANCE):
        kinds.append("camera")
    devices = {f"{kind}{number}": _on_a_link(dice, kind, dice.choice(links)) for number, kind in enumerate(kinds)}
    return devices | {name: with_errors(dice, {"type": "sensor", "sensor": name}) for name in sensors}


def with_errors(dice: Dice, device: dict[str, Any]) -> dict[str, Any]:
    """The Device with a random rate, transport and errors."""
    errors = _errors(dice)
    if device["type"] == "gnss":
        errors = {key: value for key, value in errors.items() if key not in ("resolution", "cutoff")}
    if device["type"] in _FIELDS and dice.chance(0.3):
        errors["fields"] = {_FIELDS[device["type"]]: {"noise": _noise(dice)}}
    return dice.maybe(0.8, rate=drivers.rate(dice)) | drivers.transport(dice) | errors | device


def _noise(dice: Dice) -> dict[str, Any]:
    return dice.maybe(0.5, **{key: dice.uniform(0, 0.05) for key in ("stddev", "bias", "bias_stddev", "drift")})


def _errors(dice: Dice) -> dict[str, Any]:
    rare = dice.maybe(0.15, resolution=dice.uniform(0.001, 0.05), cutoff=dice.uniform(1, 20), dropout=0.1)
    return dice.maybe(0.6, noise=_noise(dice)) | rare


def _on_a_link(dice: Dice, kind: str, link: str) -> dict[str, Any]:
    if kind == "bumper":
        return with_errors(dice, {"type": kind, "body": link} | dice.maybe(threshold=dice.uniform(0, 5)))
    device = {"type": kind, "site": link} | dice.maybe(offset={"position": dice.vector(0.1), "rpy": dice.vector(1)})
    if kind in ("lidar", "lidar_3d", "range"):
        device |= dice.maybe(exclude_self=True, range_min=0.2, range_max=dice.uniform(0.5, 3))
        device["rate"] = dice.uniform(10, 60)
    if kind in ("lidar", "lidar_3d"):
        device["beams"] = dice.randint(2, 40)
    if kind == "lidar_3d":
        device["channels"] = dice.randint(2, 4)
    elif kind == "imu":
        device |= dice.maybe(yaw_drift=0.01)
    elif kind == "gnss":
        device["origin"] = {"latitude": dice.uniform(-80, 80), "longitude": dice.uniform(-180, 180)}
    elif kind == "camera":
        device |= {"width": dice.randint(4, 24), "height": dice.randint(4, 16), "rate": dice.uniform(5, 15)}
        device |= dice.one_of({}, {"depth": True}, {"depth": True, "color": False})
    return with_errors(dice, device)
