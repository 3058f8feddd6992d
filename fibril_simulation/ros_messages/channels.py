"""What a topic is to the node, and how the Manifest names it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.ros import Qos, Topic


@dataclass(frozen=True, eq=False)
class Channel:
    """One topic that the node publishes or subscribes to. `key` is where the Manifest sets it, or would."""

    id: str
    key: str
    topic: str
    type: str
    qos: Qos
    rate: float = 0
    """Hertz; 0 where messages come as things happen."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What stays the same in every message, by the name of the message's field."""

    @property
    def absolute_topic(self) -> str:
        """As it is with no namespace and no remapping."""
        return "/" + self.topic.replace("~", "fibril_simulation").removeprefix("/")


@dataclass(frozen=True)
class Subscription:
    """`decode` takes a message of rclpy or of rosbags. It gives an input's ID and value, or raises InputError."""

    channel: Channel
    decode: Callable[[Any], tuple[str, Any]]


@dataclass(frozen=True)
class Entry:
    """The settings of one ID. `prefix` is that of the robot whose Manifest has them."""

    id: str
    key: str
    prefix: str
    settings: Topic
    named: bool

    def topic(self, default: str | None = None) -> str:
        if (given := self.settings.topic) is None:
            return default or _as_topic(self.id)
        root = re.match("~?/|", given)
        assert root is not None
        return root[0] + _as_topic(self.prefix) + given[root.end() :]

    def frame(self, default: str) -> str:
        given = self.settings.frame_id
        return default if given is None else given and self.prefix + given

    def choose(self, choices: Collection[str], default: str | None = None) -> str:
        """The message type. The Manifest may write `pkg/msg/Name`, `pkg/Name` or `Name`."""
        if (given := self.settings.type) is None:
            return default or next(iter(choices))
        for each in choices:
            if given.lower() in (each.lower(), each.replace("/msg/", "/").lower(), each.rpartition("/")[2].lower()):
                return each
        raise InputError(f"{self.id} cannot be a {given}; choose from {', '.join(choices)}", key="type")

    def allow(self, *keys: str) -> None:
        """Refuse a key that would do nothing for this ID."""
        if stray := self.settings.model_fields_set - {"topic", "enabled", "type", "qos", *keys}:
            raise InputError(f"this does not apply to {self.id}; remove it", key=min(stray))

    def fields(self, known: Collection[str]) -> Collection[str]:
        if stray := [name for name in self.settings.fields or () if name not in known]:
            raise InputError(no_such("field", stray[0], known), key="fields")
        return known if self.settings.fields is None else self.settings.fields

    def channel(self, type: str, reliability: str, rate: float = 0, topic: str | None = None, **facts: Any) -> Channel:
        qos = self.settings.qos
        qos = qos if qos.reliability else qos.model_copy(update={"reliability": reliability})
        return Channel(self.id, self.key, self.topic(topic), type, qos, rate, facts)


class Entries:
    """Every robot's `ros.topics`, by full ID."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._asked = manifest, set[str]()
        self._named = {
            part.prefix + name: Entry(part.prefix + name, f"{part.key}ros.topics.{name}", part.prefix, settings, True)
            for part in reversed(manifest.parts)
            for name, settings in part.settings.ros.topics.items()
        }

    @contextmanager
    def of(self, id: str) -> Iterator[Entry]:
        """An InputError raised within is blamed on this entry."""
        self._asked.add(id)
        part = max((each for each in self._manifest.parts if id.startswith(each.prefix)), key=lambda each: each.prefix)
        key = f"{part.key}ros.topics.{id.removeprefix(part.prefix)}"
        entry = self._named.get(id) or Entry(id, key, part.prefix, Topic(), False)
        with self._manifest.places.blaming(entry.key):
            yield entry

    def refuse_unused(self) -> None:
        for entry in self._named.values():
            if entry.id not in self._asked:
                with self._manifest.places.blaming(entry.key):
                    raise InputError(no_such("ID", entry.id, self._asked))


def _as_topic(id: str) -> str:
    """ROS allows only ASCII letters, digits and `_`, and no part that begins with a digit."""
    plain = re.sub(r"[^\w/]", lambda match: "_" if match[0].isascii() else f"u{ord(match[0]):x}", id, flags=re.ASCII)
    return re.sub(r"(^|/)(?=\d)", r"\1_", re.sub("/+", "/", plain).lstrip("/"))
