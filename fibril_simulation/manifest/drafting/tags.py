"""Read the tags that ros2_control and Gazebo add to a URDF, and keep track of those that nothing has read."""

from __future__ import annotations

import math
import re
from collections.abc import Collection

from fibril_simulation.model.xml_tree import Node

# These change nothing that a stack can see.
_WITHOUT_EFFECT = frozenset(
    {"alwayson", "visualize", "enablemetrics", "rosdebuglevel", "legacymode", "type", "format", "robotparam"}
)
_OFF = ("", "false", "__default_topic__", "__default__")


class Tags:
    """The children of one element, such as a `<sensor>` or a `<plugin>`.

    Each method takes several paths, since every version of Gazebo spells a tag its own way. The first that has a
    value counts. A value that cannot be read counts as absent, and is reported by `unread`.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._read: set[Node] = set()

    def texts(self, *paths: str) -> list[str]:
        elements = [each for path in paths for each in self.node.select(path)]
        self._read.update(elements)
        return [text for text in map(_text, elements) if text and not text.startswith("__default")]

    def text(self, *paths: str) -> str | None:
        return next(iter(self.texts(*paths)), None)

    def numbers(self, *paths: str) -> list[float]:
        try:
            values = [float(word) for word in (self.text(*paths) or "").split()]
        except ValueError:
            values = [math.nan]
        if all(map(math.isfinite, values)):
            return values
        self.reject(*paths)
        return []

    def number(self, *paths: str) -> float | None:
        values = self.numbers(*paths)
        if not values:
            return None
        return int(values[0]) if values[0].is_integer() else values[0]

    def positive(self, *paths: str) -> float | None:
        """The first value above 0. Gazebo takes 0 to mean that a value is not given."""
        values = [self.number(path) for path in paths]
        return next((value for value in values if value is not None and value > 0), None)

    def flag(self, *paths: str) -> bool | None:
        text = self.text(*paths)
        return None if text is None else text.lower() in ("true", "1")

    def name(self, *paths: str) -> str | None:
        """A frame's name, without the leading slash that ROS 1 allowed."""
        return (self.text(*paths) or "").lstrip("/") or None

    def topic(self, default: str | None) -> str | None:
        """A topic after the plugin's remappings and its namespace, with no leading slash."""
        if default is None:
            return None
        topic = self.remapped(default) or default
        namespace = self.text(".//ros/namespace", ".//robotNamespace") or ""
        if topic.startswith("/"):
            return topic.strip("/")
        return f"{namespace.strip('/')}/{topic}".strip("/")

    def remapped(self, topic: str) -> str | None:
        """What a plugin's `<ros>` remaps a topic to."""
        for element in (*self.node.select(".//ros/remapping"), *self.node.select(".//ros/argument")):
            rule = re.fullmatch(r"(\S+?)\s*:=\s*(\S+)", _text(element))
            if rule and rule[1].lstrip("/") == topic.lstrip("/"):
                self._read.add(element)
                return rule[2]
        return None

    def reject(self, *paths: str) -> None:
        """Count tags as unread, because their values could not be used."""
        self._read.difference_update(each for path in paths for each in self.node.select(path))

    def unread(self, harmless: Collection[str] = ()) -> list[str]:
        """The tags that have a value other than 0 or false, and that nothing has read."""
        leaves = [each for each in self.node.select(".//*") if not len(each) and each not in self._read]
        leaves = [each for each in leaves if each.tag.lower().replace("_", "") not in _WITHOUT_EFFECT]
        tags = (each.tag for each in leaves if each.tag not in harmless and not _is_off(_text(each)))
        return [f"<{tag}>" for tag in dict.fromkeys(tags)]


def plugin_kind(plugin: Node) -> str:
    """A plugin's file name and class in lower case and without punctuation, to search for a word in."""
    name = plugin.get("name", "")
    words = plugin.get("filename", "") + (name if "::" in name else "")
    return re.sub("[^a-z0-9]", "", words.lower())


def _text(element: Node) -> str:
    return (element.text or "").strip() or element.get("value", "").strip()


def _is_off(text: str) -> bool:
    try:
        return not any(float(word) for word in text.split())
    except ValueError:
        return text.lower() in _OFF
