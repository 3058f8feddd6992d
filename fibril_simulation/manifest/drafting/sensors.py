"""Devices for the sensors of a URDF: from its Gazebo tags, its `<ros2_control>`, and the names of its links."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.cameras import CAMERA_KINDS, CLOUD, defer_camera, stream_topics
from fibril_simulation.manifest.drafting.draft import Draft, Keys, listed, rounded
from fibril_simulation.manifest.drafting.ray_sensors import sees_only_itself
from fibril_simulation.manifest.drafting.sensor_settings import RAY_KINDS, READERS, pose_keys, sensor_offset
from fibril_simulation.manifest.drafting.tags import Tags, plugin_kind
from fibril_simulation.model.urdf.values import rpy_of
from fibril_simulation.model.xml_tree import Node

_LIDAR_LINK = re.compile(r"(^|[_/])(scan|laser|lidar|lrf|rplidar|hokuyo)\d*(_link|_frame)?$", re.IGNORECASE)
_IMU_LINK = re.compile(r"(^|[_/])imu\d*(_link|_frame|_in_\w+)?$", re.IGNORECASE)
# Radians. A MEMS IMU's attitude is good to about 0.3°, and with no compass its heading wanders by 1° in a minute.
_ORIENTATION_STDDEV = 0.005
_YAW_DRIFT = 0.002
_FRAME_TAGS = (
    *(".//optical_frame_id", ".//frame_name", ".//frameName", ".//frameId"),
    *("gz_frame_id", "ignition_frame_id", ".//frame_id"),
)
_TOPIC_TAGS = (".//topicName", ".//bumperTopicName", "topic")
# Plugins of the whole model that are sensors: a word of the file name, the kind, and the tags that name the place.
_SENSOR_PLUGINS = (
    ("imu", "imu", ("bodyName", "body_name")),
    ("ftsensor", "force_torque", ("jointName", "joint_name")),
    ("p3d", "pose", ("bodyName", "body_name")),
    ("gps", "gps", ("bodyName",)),
)
# What these plugins do is done here anyway.
_BUILT_IN_PLUGINS = re.compile(
    "ros2?control|controllermanager|jointstatepublisher|(sensors|imu|contact|forcetorque|navsat)system"
)


@dataclass(frozen=True)
class _Declared:
    """A `<sensor>`, or a plugin that stands for one. `reference` is the link or the joint that it is on."""

    tags: Tags
    kind: str
    title: str
    reference: str


def add_sensors(draft: Draft, anatomy: Anatomy, robot: Node, drive_plugin: Node) -> None:
    """Add the declared sensors. Where none is an IMU or a lidar, add those that the names of links suggest."""
    sensors = _Sensors(draft, anatomy, robot)
    for declared in _gazebo_sensors(robot):
        sensors.add_declared(declared)
    ignored = []
    for plugin in robot.select("gazebo/plugin"):
        if not sensors.add_plugin(plugin) and plugin is not drive_plugin:
            ignored.append(plugin)
    for sensor in robot.select("ros2_control/sensor"):
        sensors.add_from_ros2_control(sensor)
    sensors.add_guessed()
    sensors.note_unread()
    if names := [each.get("filename", "") for each in ignored if not _BUILT_IN_PLUGINS.search(plugin_kind(each))]:
        draft.notes.append(f"these Gazebo plugins are left out: {listed(names)}")


def _gazebo_sensors(robot: Node) -> Iterator[_Declared]:
    for gazebo in robot.select("gazebo"):
        for sensor in gazebo.select("sensor"):
            kind, title = sensor.get("type", "").lower(), sensor.get("name") or "sensor"
            for each in _single_cameras(sensor) if kind == "multicamera" else [sensor]:
                yield _Declared(Tags(each), kind, each.get("name") or title, gazebo.get("reference", "").strip())


def _single_cameras(sensor: Node) -> Iterator[Node]:
    """A sensor for each camera of a multicamera, whose topics lie below that camera's name."""
    for camera in sensor.select("camera"):
        name = camera.get("name", "camera")
        single = Node("sensor", {"type": "camera", "name": f"{sensor.get('name', '')}/{name}"})
        single.extend([camera, *(each for each in sensor.select("*") if each.tag not in ("camera", "plugin"))])
        for plugin in sensor.select("plugin"):
            own = single.add("plugin", plugin.attrib)
            for element in plugin.select("*"):
                child = own.add(element.tag, element.attrib)
                child.extend(element)
                is_name = element.tag in ("cameraName", "camera_name")
                child.text = f"{(element.text or '').strip()}/{name}" if is_name else element.text
        yield single


class _Sensors:
    """Adds the Devices of one URDF, and remembers where each kind is, so that none is added twice."""

    def __init__(self, draft: Draft, anatomy: Anatomy, robot: Node) -> None:
        self._draft, self._anatomy = draft, anatomy
        self._links = [each.get("name", "").strip() for each in robot.select("link") if each.get("name") != "world"]
        self._children = {
            joint.get("name", "").strip(): child.get("link", "").strip()
            for joint in robot.select("joint")
            for child in joint.select("child")
        }
        self._sites: dict[str, list[str]] = {}
        self._unread: dict[str, list[str]] = {}

    def add_declared(self, sensor: _Declared) -> None:
        tags, draft = sensor.tags, self._draft
        link = sensor.reference
        if sensor.kind == "force_torque" or link not in self._links:
            link = self._children.get(link, link)
        problem = self._why_not(sensor.kind, link)
        if problem:
            draft.notes.append(f"the Gazebo sensor {sensor.title!r} is left out: {problem}")
            return

        own = READERS[sensor.kind](tags)
        frame = tags.name(*_FRAME_TAGS)
        if sensor.kind == "contact":
            settings, frame = {**own, **self._touching_part(tags, link)}, None
        else:
            offset = sensor_offset(tags, link)
            measured_in = tags.text("force_torque/frame") or "child"
            if sensor.kind == "force_torque" and measured_in != "sensor":
                offset = self._parent_axes(link) if measured_in == "parent" else None
            settings = {"type": own["type"], "site": link, "offset": offset, **own}
            # A plugin's frame for a pose is the one that the pose is given in, which is the world's.
            if frame == link and not offset and sensor.kind not in (*CAMERA_KINDS, "pose"):
                frame = None
        rate = tags.positive("update_rate", "plugin/update_rate", "plugin/updateRate", "plugin/updateRateHZ")
        if rate:
            settings["rate"] = min(rate, rounded(1 / self._anatomy.model.opt.timestep, 12))
        if sensor.kind in RAY_KINDS and sees_only_itself(self._anatomy, settings):
            settings["exclude_self"] = True
        id = self._add(sensor.title, settings)

        if sensor.kind in CAMERA_KINDS:
            draft.publish(id, None, frame_id=frame)
            for stream, topic in stream_topics(tags, settings).items():
                # A cloud is published only if it has an entry, so it gets one even with no topic of its own.
                message = "sensor_msgs/msg/PointCloud2" if stream == CLOUD else None
                draft.publish(f"{id}/{stream}", topic, type=message)
            defer_camera(draft, id)
        else:
            named = tags.text(*_TOPIC_TAGS)
            sources = ("~/out", "bumper_states", "wrench", "odom")
            topic = next(filter(None, map(tags.remapped, sources)), named)
            if topic is None and self._sites.get("lidar") == [link] and own["type"] == "lidar":
                topic = "scan"
            message = "nav_msgs/msg/Odometry" if sensor.kind == "pose" else None
            draft.publish(id, tags.topic(topic), frame_id=frame, type=message)
        if unread := tags.unread(("bodyName", "body_name", "jointName", "joint_name")):
            self._unread.setdefault(", ".join(unread), []).append(sensor.title)

    def add_plugin(self, plugin: Node) -> bool:
        """Add the sensor that a plugin of the whole model stands for, if it does. Return whether it does."""
        for word, kind, place_tags in _SENSOR_PLUGINS:
            if word not in plugin_kind(plugin) or _BUILT_IN_PLUGINS.search(plugin_kind(plugin)):
                continue
            sensor = Node("sensor")
            sensor.append(plugin)
            tags = Tags(sensor)
            place = tags.text(*(f"plugin/{tag}" for tag in place_tags))
            if kind == "pose" and tags.name(*_FRAME_TAGS) in self._links:
                return False
            imus = self._sites.get("imu", [])
            if kind != "imu" or not imus or (place is not None and not any(self._are_fixed(place, at) for at in imus)):
                title = "imu" if kind == "imu" else tags.name(*_TOPIC_TAGS) or plugin.get("name") or kind
                self.add_declared(_Declared(tags, kind, title, place or self._links[0]))
            return True
        return False

    def add_from_ros2_control(self, sensor: Node) -> None:
        """Add an IMU or a force-torque sensor, unless a Gazebo tag has declared it already."""
        title = sensor.get("name") or "sensor"
        interfaces = {each.get("name", "").partition(".")[0] for each in sensor.select("state_interface")}
        if interfaces & {"orientation", "angular_velocity", "linear_acceleration"}:
            kind, candidates = "imu", [*filter(_IMU_LINK.search, self._links), self._links[0]]
        elif interfaces & {"force", "torque"}:
            kind, candidates = "force_torque", []
        else:
            self._draft.notes.append(f"the ros2_control sensor {title!r} is left out: no Device has its interfaces")
            return
        frame = Tags(sensor).name("param[@name='frame_id']")
        declared = self._sites.get(kind, [])
        if self._draft.get("devices", title) or (declared and (frame not in self._links or frame in declared)):
            return
        names = (frame, title, f"{title}_link", title.removesuffix("_sensor"), self._children.get(title), *candidates)
        link = next((name for name in names if name in self._links), None)
        if link is None:
            self._draft.notes.append(f"the ros2_control sensor {title!r} is left out: give it a link as its frame_id")
        else:
            self._add(title, {"type": kind, "site": link, "rate": 100}, "from <ros2_control>")

    def add_guessed(self) -> None:
        comment = "guessed from the link's name; fill in its data sheet"
        if not self._sites.keys() & {"lidar", "lidar_3d"}:
            for link in filter(_LIDAR_LINK.search, self._links):
                if link in self._sites.get("range", ()):
                    continue
                settings = {"type": "lidar", "site": link, "rate": 10, "beams": 360, "range_min": 0.1, "range_max": 12}
                self._add(
                    "scan", {**settings, "exclude_self": sees_only_itself(self._anatomy, settings) or None}, comment
                )
        if "imu" not in self._sites:
            for link in filter(_IMU_LINK.search, self._links):
                if not any(self._are_fixed(link, other) for other in self._sites.get("imu", ())):
                    self._add("imu", {"type": "imu", "site": link, "rate": 100}, comment)

    def note_unread(self) -> None:
        for tags, titles in self._unread.items():
            self._draft.notes.append(
                f"of the Gazebo sensor {listed(list(map(repr, titles)))}, these are left out: {tags}"
            )

    def _add(self, title: str, settings: Keys, comment: str = "") -> str:
        if settings["type"] == "imu":
            fields = {"orientation": {"noise": {"stddev": _ORIENTATION_STDDEV}}, **(settings.get("fields") or {})}
            settings = {**settings, "yaw_drift": _YAW_DRIFT, "fields": fields}
        self._sites.setdefault(settings["type"], []).append(settings.get("site", ""))
        return self._draft.add("devices", title, settings, comment)

    def _why_not(self, kind: str, link: str) -> str:
        model = self._anatomy.model
        if kind not in READERS:
            return f"no Device is like a {kind!r}"
        if link not in self._links:
            return f"there is no link {link!r}"
        if kind == "contact" and not model.body_contype[model.body(link).id]:
            return f"the link {link!r} has no <collision>"
        return ""

    def _are_fixed(self, first: str, second: str) -> bool:
        """Whether two links are one rigid body."""
        body = self._anatomy.model.body
        return first in self._links and bool(body(first).weldid[0] == body(second).weldid[0])

    def _touching_part(self, tags: Tags, link: str) -> Keys:
        """The one shape that a contact sensor watches, or else the whole link."""
        model = self._anatomy.model
        own = np.flatnonzero((model.geom_bodyid == model.body(link).id) & (model.geom_contype != 0))
        names, wanted = [model.geom(geom).name for geom in own], tags.texts("contact/collision")
        if len(names) > 1:
            # Gazebo adds a suffix to the name of a collision, and a prefix if it merges the link into its parent.
            names = [
                name
                for name in names
                for each in wanted
                if re.search(rf"(^|__){re.escape(name)}(_collision.*)?$", each)
            ]
        return {"geom": names[0]} if len(names) == 1 else {"body": link}

    def _parent_axes(self, link: str) -> Keys | None:
        """The offset that turns a link's axes into those of its parent."""
        w, x, y, z = self._anatomy.model.body(link).quat.tolist()
        return pose_keys([0, 0, 0], rpy_of([w, -x, -y, -z]))
