"""Translate Gazebo's ray, lidar and sonar sensors into a `range`, a `lidar` or a `lidar_3d`."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.draft import Keys, rounded
from fibril_simulation.manifest.drafting.sensor_noise import noise_at
from fibril_simulation.manifest.drafting.tags import Tags, plugin_kind
from fibril_simulation.model.sight import blocked_share
from fibril_simulation.model.urdf.values import quaternion_of

_DEFAULT_RANGE = 30.0
_PROBE_RAYS = 24
# Masts and legs hide a smaller share of a scan than this, and a housing hides more.
_ENCLOSED = 1 / 3


def ray_settings(tags: Tags) -> Keys:
    """The settings of the Device, without its place and rate."""
    common = _range_and_errors(tags)
    beams, channels = _ray_count(tags, "horizontal"), _ray_count(tags, "vertical") or 1
    angles = _angles(tags, "horizontal", "angle")
    elevations = _angles(tags, "vertical", "elevation")
    output = (tags.text(".//output_type") or "").lower()
    is_range = "range" in output or any("rosrange" in plugin_kind(each) for each in tags.node.select("plugin"))
    is_one_ray = beams == 1 and channels == 1 and "scan" not in output
    tags.text(".//radiation_type", ".//radiation")
    if is_range or is_one_ray or tags.node.get("type", "").lower() == "sonar":
        return {"type": "range", "field_of_view": _cone(tags, angles, common["range_max"]), **common}
    if channels > 1 or "cloud" in output:
        return {"type": "lidar_3d", "channels": channels, "beams": beams, **angles, **_level(elevations), **common}
    return {"type": "lidar", "beams": beams, **angles, **common}


def sees_only_itself(anatomy: Anatomy, settings: Keys) -> bool:
    """Whether many of a drafted Device's rays end on the robot, as they do from inside a housing."""
    body = anatomy.data.body(settings["site"])
    offset = settings.get("offset") or {}
    origin, turn = np.zeros(3), np.zeros(4)
    mujoco.mju_rotVecQuat(origin, np.array(offset.get("position", (0, 0, 0)), float), body.xquat)
    mujoco.mju_mulQuat(turn, body.xquat, np.array(quaternion_of(offset.get("rpy", (0, 0, 0)))))
    angles = [0.0]
    if "field_of_view" not in settings:
        first, last = settings.get("angle_min"), settings.get("angle_max")
        angles = np.linspace(
            -math.pi if first is None else first, math.pi if last is None else last, _PROBE_RAYS
        ).tolist()
    directions = np.array([(math.cos(angle), math.sin(angle), 0) for angle in angles])
    return blocked_share(anatomy.model, anatomy.data, body.id, body.xpos + origin, turn, directions) > _ENCLOSED


def _range_and_errors(tags: Tags) -> Keys:
    nearest = tags.positive("*/range/min", "sonar/min")
    furthest = tags.positive("*/range/max", "sonar/max")
    errors = noise_at(tags, "ray/noise", "lidar/noise", "noise")
    if stddev := tags.positive("plugin/gaussianNoise", "plugin/gaussian_noise"):
        errors.setdefault("noise", {}).setdefault("stddev", stddev)
    # Gazebo does not round ranges, so some models have a value here that would leave nothing of the reading.
    resolution = tags.positive("*/range/resolution")
    if resolution and resolution < (furthest or _DEFAULT_RANGE) / 10:
        errors["resolution"] = resolution
    elif resolution:
        tags.reject("*/range/resolution")
    return {"range_min": nearest, "range_max": furthest, **errors}


def _ray_count(tags: Tags, direction: str) -> int | None:
    """Gazebo reports `samples` times `resolution` ranges."""
    samples = tags.positive(f"*/scan/{direction}/samples")
    resolution = tags.positive(f"*/scan/{direction}/resolution") or 1
    return None if samples is None else max(1, round(samples * resolution))


def _angles(tags: Tags, direction: str, key: str) -> Keys:
    values = [tags.number(f"*/scan/{direction}/{end}_angle") for end in ("min", "max")]
    first, last = (None if value is None else rounded(value, 7) for value in values)
    if first is not None and last is not None and last < first:
        first, last = last, first
    return {f"{key}_min": first, f"{key}_max": last}


def _level(elevations: Keys) -> Keys:
    """An elevation that is not given is 0 in Gazebo."""
    return {key: value or 0 for key, value in elevations.items()}


def _cone(tags: Tags, angles: Keys, reach: float | None) -> float | None:
    """The whole angle of a range sensor's cone."""
    radius = tags.positive("sonar/radius")
    declared = tags.positive("plugin/fov")
    if radius:
        return rounded(2 * math.atan2(radius, reach or _DEFAULT_RANGE), 4)
    return declared or rounded(min((angles["angle_max"] or 0) - (angles["angle_min"] or 0), math.pi), 5) or None
