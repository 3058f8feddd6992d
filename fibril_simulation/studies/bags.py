"""Reading a rosbag2, MCAP or SQLite, with no ROS."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fibril_simulation.errors import FibrilError, InputError, import_extra
from fibril_simulation.ros_messages.channels import Channel

# Past this many seconds between a message's stamp and its arrival, the two are taken to be on different clocks.
SAME_CLOCK_SECONDS = 1.0


class Bag:
    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self._reader = path, reader
        self.connections: dict[str, Any] = {each.topic: each for each in reader.connections if each.msgcount}

    def topic_of(self, channel: Channel) -> str | None:
        """The channel's own topic or, from a robot in a namespace, the only one that ends like it."""
        if channel.absolute_topic in self.connections:
            return channel.absolute_topic
        alike = [topic for topic in self.connections if topic.endswith(channel.absolute_topic)]
        return alike[0] if len(alike) == 1 and not channel.topic.startswith("/") else None

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Each topic, arrival in nanoseconds, and message."""
        wanted = [each for each in self._reader.connections if each.topic in topics]
        stream = self._reader.messages(wanted) if wanted else iter(())
        while True:
            with _reading(self.path):
                if (found := next(stream, None)) is None:
                    return
                message = self._reader.deserialize(found[2], found[0].msgtype)
            yield found[0].topic, found[1], message


def stamp_of(message: Any) -> int | None:
    header = getattr(message, "header", None)
    return (header.stamp.sec * 10**9 + header.stamp.nanosec or None) if header else None


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is the bag's folder, its `metadata.yaml`, or one storage file."""
    highlevel, types = import_extra("rosbags.highlevel", "bags"), import_extra("rosbags.typesys", "bags")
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
    """A damaged bag raises whatever its storage's library does."""
    try:
        yield
    except FibrilError:
        raise
    except Exception as error:
        remedy = "give a rosbag2's folder; if its recording was cut short, run `ros2 bag reindex` on it"
        raise InputError(f"cannot read this as a bag ({error}); {remedy}", file=path) from error
