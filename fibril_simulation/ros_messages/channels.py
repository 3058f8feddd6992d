"""The description of one topic, and the entries of the Manifest's `ros.topics` that set it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.manifest import Manifest, PlacedRobot
from fibril_simulation.manifest.ros import Qos, Topic
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.ros_messages.message_type import MessageType
from fibril_simulation.ros_messages.registry import built_in_types

_COMMON_KEYS = ("topic", "enabled", "type", "qos")


@dataclass(frozen=True, eq=False)
class Channel:
    """One topic that the node publishes or subscribes to. `key` is where the Manifest sets it, or would set it."""

    id: str
    key: str
    topic: str
    type: str
    qos: Qos
    rate: float = 0
    """Hertz; 0 if messages have no fixed rate."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What stays the same in every message, and the ID of its `source` or `input`."""
    own_type: MessageType | None = None
    """The message type that a Device chose, which may be an extension's."""

    @property
    def message_type(self) -> MessageType:
        return self.own_type or built_in_types()[self.type]

    @property
    def absolute_topic(self) -> str:
        """The topic's full name, when there is no namespace and no remapping."""
        return "/" + self.topic.replace("~", "fibril_simulation").removeprefix("/")


@dataclass(frozen=True)
class Subscription:
    """A command topic. `decode` turns a message of rclpy or rosbags into an input's ID and value."""

    channel: Channel
    decode: Callable[[Any], tuple[str, Any]]


@dataclass(frozen=True)
class Entry:
    """The `ros.topics` settings of one ID. `prefix` is that of the robot whose Manifest has them."""

    id: str
    key: str
    prefix: str
    settings: Topic
    named: bool
    """False if the Manifest does not mention the ID, so that `settings` are the defaults."""

    def topic(self, default: str | None = None) -> str:
        """The topic's name. A placed robot's prefix goes after any leading `/` or `~/`."""
        given = self.settings.topic
        if given is None:
            return default or as_topic(self.id)
        root = next(each for each in ("~/", "/", "") if given.startswith(each))
        return root + as_topic(self.prefix) + given.removeprefix(root)

    def frame(self, default: str) -> str:
        given = self.settings.frame_id
        if given is None:
            return default
        return self.prefix + given if given else ""

    def choose_type(self, choices: Collection[str], default: str | None = None) -> str:
        """The message type. The Manifest may write `pkg/msg/Name`, `pkg/Name` or `Name`."""
        given = self.settings.type
        if given is None:
            return default or next(iter(choices))
        for each in choices:
            spellings = (each, each.replace("/msg/", "/"), each.rpartition("/")[2])
            if given.lower() in map(str.lower, spellings):
                return each
        raise InputError(f"{self.id} cannot be a {given}; choose from {', '.join(choices)}", key="type")

    def allow_only(self, *keys: str) -> None:
        """Refuse every key but these and the common ones, since it would do nothing for this ID."""
        stray = self.settings.model_fields_set - {*_COMMON_KEYS, *keys}
        if stray:
            raise InputError(f"this does not apply to {self.id}; remove it", key=min(stray))

    def channel(self, type: str, reliability: str, topic: str | None = None, **facts: Any) -> Channel:
        """`reliability` and `topic` are the defaults, for where the Manifest gives none."""
        qos = self.settings.qos
        if not qos.reliability:
            qos = qos.model_copy(update={"reliability": reliability})
        return Channel(self.id, self.key, self.topic(topic), type, qos, facts=facts)


class Entries:
    """Every robot's `ros.topics`, by full ID. An outer Manifest's entry wins over a placed robot's own."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._asked: set[str] = set()
        self._named: dict[str, Entry] = {}
        for robot in reversed(manifest.parts):
            for name, settings in robot.settings.ros.topics.items():
                id = robot.prefix + name
                self._named[id] = Entry(id, f"{robot.key}ros.topics.{name}", robot.prefix, settings, named=True)

    @contextmanager
    def of(self, id: str) -> Iterator[Entry]:
        """The entry of an ID. An InputError that is raised within the block points at it."""
        self._asked.add(id)
        entry = self._named.get(id) or self._default_entry(id)
        with self._manifest.places.blaming(entry.key):
            yield entry

    def refuse_unused(self) -> None:
        """Refuse an entry whose ID nothing has asked for."""
        for entry in self._named.values():
            if entry.id not in self._asked:
                with self._manifest.places.blaming(entry.key):
                    raise InputError(no_such("ID", entry.id, self._asked))

    def model_of(self, id: str) -> ModelFiles | None:
        """The model of the robot that an ID belongs to."""
        key = self._owner(id).settings.model
        return self._manifest.models[key] if key else None

    def _owner(self, id: str) -> PlacedRobot:
        owners = [robot for robot in self._manifest.parts if id.startswith(robot.prefix)]
        return max(owners, key=lambda each: len(each.prefix))

    def _default_entry(self, id: str) -> Entry:
        robot = self._owner(id)
        return Entry(id, f"{robot.key}ros.topics.{id.removeprefix(robot.prefix)}", robot.prefix, Topic(), named=False)


def as_topic(id: str) -> str:
    """An ID as a topic's name. ROS allows only ASCII letters, digits and `_`, and no part that begins with a digit."""

    def replacement(match: re.Match[str]) -> str:
        return "_" if match[0].isascii() else f"u{ord(match[0]):x}"

    name = re.sub(r"[^\w/]", replacement, id, flags=re.ASCII)
    name = re.sub("/+", "/", name).lstrip("/")
    return re.sub(r"(^|/)(?=\d)", r"\1_", name)
