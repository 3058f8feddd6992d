"""Devices, from a URDF's `<gazebo>` tags or, where it has no sensor there, from the names of its links."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from fibril_simulation.manifest.drafting import tags
from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.draft import Draft, rounded
from fibril_simulation.model.xml_tree import Node

Keys = dict[str, Any]

_LIDAR_LINK = re.compile(r"(^|[_/])(scan|laser|lidar|lrf|rplidar|hokuyo)\d*(_link|_frame)?$", re.IGNORECASE)
_IMU_LINK = re.compile(r"(^|[_/])imu\d*(_link|_frame)?$", re.IGNORECASE)


def add_sensors(draft: Draft, anatomy: Anatomy, robot: Node) -> None:
    links = [each.get("name", "").strip() for each in robot.select("link")]
    declared = [(each, tag.get("reference", "")) for tag in robot.select("gazebo") for each in tag.select("sensor")]
    with_imu = [link for sensor, link in declared if sensor.get("type") == "imu"]
    for plugin in robot.select("gazebo/plugin"):
        # In ROS 1, an IMU is often a plugin of the whole model.
        if "imu" in plugin.get("filename", "").lower() and (link := tags.text(plugin, "bodyName")) not in with_imu:
            sensor = Node("sensor", {"type": "imu", "name": "imu"})
            sensor.append(plugin)
            declared.append((sensor, link or links[0]))
    for sensor, link in declared:
        _add_declared(draft, anatomy, sensor, link, links)
    if not declared:
        _add_guessed(draft, anatomy, links)


def _add_guessed(draft: Draft, anatomy: Anatomy, links: list[str]) -> None:
    note = "guessed from the link's name; fill in its data sheet"
    for link in filter(_LIDAR_LINK.search, links):
        settings = {"type": "lidar", "site": link, "rate": 10, "beams": 360, "range_min": 0.1, "range_max": 12}
        draft.add("devices", "scan", {**settings, "exclude_self": anatomy.is_enclosed(link) or None}, note)
    for link in filter(_IMU_LINK.search, links):
        draft.add("devices", "imu", {"type": "imu", "site": link, "rate": 100}, note)


def _add_declared(draft: Draft, anatomy: Anatomy, sensor: Node, link: str, links: list[str]) -> None:
    kind, title = sensor.get("type", "").lower(), sensor.get("name") or "sensor"
    if kind not in _KINDS or link not in links:
        reason = f"there is no link {link!r}" if kind in _KINDS else f"no Device is like a {kind!r}"
        draft.omissions.append(f"the Gazebo sensor {title!r} is left out: {reason}")
        return
    own = _KINDS[kind](sensor)
    rate = _rate(sensor, anatomy.model.opt.timestep) or own.pop("rate", None)
    settings = {"type": own["type"], "site": link, "offset": _offset(sensor), **own, "rate": rate}
    if own["type"] != "camera" and "range_max" in own and anatomy.is_enclosed(link):
        settings["exclude_self"] = True
    name = draft.add("devices", title, settings)
    frame = tags.text(sensor, ".//frame_name", ".//frameName", "gz_frame_id", "ignition_frame_id")
    frame = frame.lstrip("/") if frame and (frame != link or settings["offset"]) else None
    if own["type"] == "camera":
        draft.publish(name, None, frame)
        draft.defer(name, "cameras", "they need OpenGL, and much CPU where there is no GPU")
    else:
        draft.publish(name, _topic(sensor) or ("scan" if own["type"] == "lidar" else None), frame)


def _rays(sensor: Node) -> Keys:
    limits = {f"range_{end}": tags.positive(sensor, f"*/range/{end}") for end in ("min", "max")}
    stddev = tags.positive(sensor, "*/noise/stddev", "plugin/gaussianNoise")
    common = {**limits, "noise": stddev and {"stddev": stddev}}
    angles = {f"angle_{end}": tags.number(sensor, f"*/scan/horizontal/{end}_angle") for end in ("min", "max")}
    angles = {key: None if angle is None else rounded(angle, 6) for key, angle in angles.items()}
    beams, channels = (_count(sensor, f"*/scan/{way}/samples") or 1 for way in ("horizontal", "vertical"))
    if "range" in (tags.text(sensor, ".//output_type") or "").lower() or sensor.get("type") == "sonar":
        cone = (angles["angle_max"] or 0) - (angles["angle_min"] or 0)
        return {"type": "range", "field_of_view": cone or None, **common}
    if channels > 1:
        angles |= {f"elevation_{end}": tags.number(sensor, f"*/scan/vertical/{end}_angle") for end in ("min", "max")}
        return {"type": "lidar_3d", "channels": channels, "beams": beams, **angles, **common}
    return {"type": "lidar", "beams": beams if beams > 1 else None, **angles, **common}


def _camera(sensor: Node) -> Keys:
    size = {key: _count(sensor, f"camera/image/{key}") for key in ("width", "height")}
    depth: Keys = {"depth": True} if sensor.get("type") != "camera" else {}
    depth |= {"range_max": tags.positive(sensor, "camera/clip/far")} if depth else {}
    # The delay is the time that rendering may take without holding up the run.
    return {
        "type": "camera",
        **size,
        "field_of_view": tags.positive(sensor, "camera/horizontal_fov"),
        **depth,
        "delay": 0.1,
    }


def _imu(sensor: Node) -> Keys:
    noises = {
        "angular_velocity": tags.positive(sensor, "imu/angular_velocity/*/noise/stddev", ".//noise/rate/stddev"),
        "linear_acceleration": tags.positive(sensor, "imu/linear_acceleration/*/noise/stddev", ".//noise/accel/stddev"),
    }
    fields = {name: {"noise": {"stddev": stddev}} for name, stddev in noises.items() if stddev}
    return {"type": "imu", "rate": 100, "fields": fields or None}


def _count(sensor: Node, path: str) -> int | None:
    count = tags.positive(sensor, path)
    return None if count is None else round(count)


def _rate(sensor: Node, timestep: float) -> float | None:
    rate = tags.positive(sensor, "update_rate", "plugin/updateRate", "plugin/updateRateHZ")
    return min(rate, rounded(1 / timestep, 12)) if rate else None


def _topic(node: Node) -> str | None:
    topic = tags.remapped(node, "~/out") or tags.text(node, ".//topicName", "topic")
    return topic.lstrip("/") if topic else None


def _offset(sensor: Node) -> Keys | None:
    pose = tags.numbers(sensor, "pose")
    if len(pose) != 6:
        return None
    return {key: part for key, part in (("position", pose[:3]), ("rpy", pose[3:])) if any(part)} or None


_KINDS: dict[str, Callable[[Node], Keys]] = {
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar", "sonar"), _rays),
    **dict.fromkeys(("camera", "depth", "depth_camera", "rgbd_camera"), _camera),
    "magnetometer": lambda _: {"type": "magnetometer"},
    "imu": _imu,
}
