"""Reads a rosbag2, stored as MCAP or SQLite. It needs no ROS."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from fibril_simulation.errors import FibrilError, InputError, import_extra
from fibril_simulation.ros_messages.channels import Channel


class Bag:
    """An open bag. `connections` has rosbags' description of each topic that has messages."""

    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self._reader = path, reader
        self.connections: dict[str, Any] = {each.topic: each for each in reader.connections if each.msgcount}

    @cached_property
    def start(self) -> int:
        """When its first message arrived at the recorder, in nanoseconds."""
        with _reading(self.path):
            for _, arrival, _ in self._reader.messages():
                return int(arrival)
        return 0

    def topic_of(self, channel: Channel) -> str | None:
        """The channel's own topic or, for a robot in a namespace, the only topic that ends like it."""
        if channel.absolute_topic in self.connections:
            return channel.absolute_topic
        alike = [topic for topic in self.connections if topic.endswith(channel.absolute_topic)]
        if len(alike) == 1 and not channel.topic.startswith("/"):
            return alike[0]
        return None

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield the topic, the arrival in nanoseconds, and the message, in order of arrival."""
        wanted = [each for each in self._reader.connections if each.topic in topics]
        if not wanted:
            return
        with _reading(self.path):
            for connection, arrival, data in self._reader.messages(wanted):
                yield connection.topic, arrival, self._reader.deserialize(data, connection.msgtype)


def stamp_of(message: Any) -> int | None:
    """The stamp in a message's header, in nanoseconds. None if it has no header, or the stamp was left at zero."""
    header = getattr(message, "header", None)
    if header is None:
        return None
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec) or None


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is the bag's folder, its `metadata.yaml`, or one storage file."""
    highlevel = import_extra("rosbags.highlevel", "bags")
    types = import_extra("rosbags.typesys", "bags")
    with _reading(path):
        source = path.parent if path.name == "metadata.yaml" else path
        reader = highlevel.AnyReader([source], default_typestore=types.get_typestore(types.Stores.ROS2_JAZZY))
        reader.open()
    try:
        yield Bag(path, reader)
    finally:
        reader.close()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn whatever a storage library raises for a damaged bag into an InputError."""
    try:
        yield
    except FibrilError:
        raise
    except Exception as error:
        remedy = "give a rosbag2's folder; if its recording was cut short, run `ros2 bag reindex` on it"
        raise InputError(f"cannot read this as a bag ({error}); {remedy}", file=path) from error
