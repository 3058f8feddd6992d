"""The topics and tf frames of a Plan's Devices and controller outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.components.api.editor import own_site
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.engine.plan import Plan
from fibril_simulation.layout import Source
from fibril_simulation.manifest.ros import Qos
from fibril_simulation.ros_messages.base_frames import add_base_frame
from fibril_simulation.ros_messages.channels import Channel, Entries, Entry
from fibril_simulation.ros_messages.message_type import Encode, MessageType, Publication
from fibril_simulation.ros_messages.poses import measured_pose
from fibril_simulation.ros_messages.registry import built_in_types, fitting_types
from fibril_simulation.ros_messages.transforms import WORLD, TfTree, tf_template

TF = Channel("tf", "", "/tf", "tf2_msgs/msg/TFMessage", Qos(reliability="reliable", depth=100))

_POSE_KEYS = ("frame_id", "child_frame_id", "tf")
_IMAGE, _CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
_CLOUD = "sensor_msgs/msg/PointCloud2"
# For each field of a camera, the last parts of its topics' names, as image_transport lays them out.
_CAMERA_TOPICS = {
    "color": {"image_raw": _IMAGE, "camera_info": _CAMERA_INFO},
    "depth": {"depth/image_raw": _IMAGE, "depth/camera_info": _CAMERA_INFO, "depth/points": _CLOUD},
}


class SourcePublications:
    """Building it adds the frames of Devices and of odometry to `tree`."""

    def __init__(self, plan: Plan, entries: Entries, tree: TfTree) -> None:
        self._plan, self._entries, self._tree = plan, entries, tree
        self.channels: list[Channel] = []
        self.routes: dict[str, list[tuple[Channel, Encode]]] = {}
        """By the ID of a Device or an output, the messages that each of its values becomes."""
        self.warnings: list[str] = []
        for source in (*plan.layout.outputs.values(), *plan.layout.devices.values()):
            with entries.of(source.id) as entry:
                if entry.settings.enabled:
                    self._add(source, traits_of(plan.layout, source.id), entry)

    def _add(self, source: Source, traits: Traits, entry: Entry) -> None:
        if traits.renders:
            self._add_camera(source, entry)
            return
        choices = fitting_types(source, traits)
        message_type = choices[entry.choose_type(choices)]
        has_pose = traits.is_odometry or traits.measures_pose
        entry.allow_only(*message_type.keys(source), *(_POSE_KEYS if has_pose else ("frame_id",)))
        if traits.is_odometry:
            self._add_odometry(source, entry, message_type)
        elif traits.measures_pose:
            self._add_pose(source, entry, message_type)
        else:
            frame = entry.frame(source.properties.get("frame", ""))
            self._publish(Publication(source, entry.settings, frame, prefix=entry.prefix), entry, message_type)
            self._mount(source, frame)

    def _add_odometry(self, source: Source, entry: Entry, message_type: MessageType) -> None:
        on_tf = entry.settings.tf is not False
        base = add_base_frame(self._plan, self._tree, source, entry.prefix, _given_child(entry), on_tf)
        frame = entry.frame(f"{entry.prefix}odom")
        publication = Publication(source, entry.settings, frame, base.name, entry.prefix)
        self._publish(publication, entry, message_type, convert=base.odometry)
        if on_tf:
            self._publish_edge(source, entry, frame, base.tf_child, base.tf_pose)

    def _add_pose(self, source: Source, entry: Entry, message_type: MessageType) -> None:
        frame = entry.frame(WORLD)
        child = _given_child(entry) or source.properties.get("frame", source.id)
        self._publish(Publication(source, entry.settings, frame, child, entry.prefix), entry, message_type)
        if entry.settings.tf:
            self._publish_edge(source, entry, frame, child, partial(measured_pose, source))
        else:
            self._mount(source, child)

    def _add_camera(self, source: Source, entry: Entry) -> None:
        """The camera's own entry sets the stem, the frame and the QoS of all its topics."""
        entry.allow_only("frame_id")
        tree, mount = self._tree, source.properties["frame"]
        frame = entry.frame(f"{source.id}_optical_frame")
        if entry.settings.frame_id is None or tree.publishes(tree.link_of(source)):
            tree.mount(source, mount, in_urdf=False)
            tree.add_optical_frame(mount, frame)
        for field in source.spans:
            for suffix, type in _CAMERA_TOPICS[field].items():
                with self._entries.of(f"{source.id}/{suffix}") as own:
                    message_type = built_in_types()[own.choose_type([type])]
                    own.allow_only(*message_type.keys(source))
                    # A cloud is three times the size of its image, so it is made only where the Manifest asks.
                    if not own.settings.enabled or (type == _CLOUD and not own.named):
                        continue
                    qos = own.settings.qos if "qos" in own.settings.model_fields_set else entry.settings.qos
                    settings = own.settings.model_copy(update={"qos": qos, "fields": (field,)})
                    publication = Publication(source, settings, frame, prefix=entry.prefix)
                    topic = f"{entry.topic()}/{suffix}"
                    self._publish(publication, replace(own, settings=settings), message_type, topic=topic)

    def _publish(
        self,
        publication: Publication,
        entry: Entry,
        message_type: MessageType,
        *,
        topic: str | None = None,
        convert: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
    ) -> None:
        """`convert` is applied to each value before it is encoded."""
        source, encoder = publication.source, message_type.encoder(publication)
        facts = {**encoder.facts, "source": source.id}
        if message_type.has_header:
            facts["frame_id"] = publication.frame
        channel = entry.channel(message_type.name, "reliable", topic, **facts)
        channel = replace(channel, rate=source.rate, own_type=message_type)
        self.channels.append(channel)
        routes = self.routes.setdefault(source.id, [])
        if convert is None:
            routes.append((channel, encoder.encode))
        else:
            routes.append((channel, lambda stamp, data: encoder.encode(stamp, convert(data))))

    def _publish_edge(
        self, source: Source, entry: Entry, parent: str, child: str, pose_of: Callable[[NDArray[Any]], Array]
    ) -> None:
        if self._tree.attach(parent, child):
            template = tf_template([(parent, child)])
            self.routes[source.id].append((TF, lambda stamp, data: template.render(stamp, pose_of(data))))
            return
        other = self._tree.parent_of(child)
        reason = f"{child} has the parent {other} already" if other else f"{parent!r} cannot be the parent of {child}"
        problem = f"this pose is not put on /tf, since {reason}; set frame_id or child_frame_id to a new name"
        self.warnings.append(self._plan.manifest.places.worded(f"{entry.key}.tf", problem))

    def _mount(self, source: Source, frame: str) -> None:
        if "site" in source.properties:
            # A Device with an `offset` has a frame of its own name, which no URDF knows.
            is_ours = frame == source.id and source.properties["site"] == own_site(source.id)
            self._tree.mount(source, frame, in_urdf=not is_ours)


def _given_child(entry: Entry) -> str | None:
    given = entry.settings.child_frame_id
    return entry.prefix + given if given else None
