"""Draft: a Manifest that is being written, with the reasons for what it holds."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

Keys = dict[str, Any]
"""A part of a Manifest, as it is written to the file."""

_TOPIC = re.compile(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_NAMES_LISTED = 8


@dataclass
class Draft:
    """A Manifest's data, with the comments that will be written beside it."""

    document: Keys = field(default_factory=dict)
    comments: dict[tuple[str, ...], str] = field(default_factory=dict)
    """The reason for a key of `document`, by its path."""
    notes: list[str] = field(default_factory=list)
    """What the user must know: above all, what the model has and the draft lacks."""
    wheel_links: list[str] = field(default_factory=list)
    """The wheels of the base that have no rollers in the model, for mending."""

    def add(self, section: str, name: str, settings: Keys, comment: str = "") -> str:
        """Add a component and return its ID, which is like `name`, is unused, and can be a topic."""
        wanted = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100] or section
        if wanted[0].isdigit():
            wanted = f"{section.removesuffix('s')}_{wanted}"
        taken = {id for part in self._parts() for id in part.get(section, ())}
        if section == "devices":
            taken |= self._topics()
        chosen, number = wanted, 1
        while chosen in taken:
            number += 1
            chosen = f"{wanted}_{number}"
        self.put((section, chosen), without_none(settings), comment)
        return chosen

    def get(self, *path: str) -> Any:
        """The value at a path, or None."""
        node: Any = self.document
        for key in path:
            node = (node or {}).get(key)
        return node

    def put(self, path: tuple[str, ...], value: Any, comment: str = "") -> None:
        node = self.document
        for key in path[:-1]:
            node = node.setdefault(key, {})
        node[path[-1]] = value
        if comment:
            self.comments[path] = comment

    def set_property(self, section: str, name: str, key: str, value: Any, comment: str = "") -> None:
        """Set one property of a link or a joint. `section` is "links" or "joints"."""
        self.put((section, name, key), value)
        if comment:
            self.comments.setdefault((section, name), comment)

    def exclude_contact(self, first: str, second: str) -> None:
        pairs = self.get("exclude_contacts") or []
        if sorted([first, second]) not in pairs:
            comment = "their collision shapes would block a joint"
            self.put(("exclude_contacts",), [*pairs, sorted([first, second])], comment)

    def publish(self, id: str, topic: str | None, comment: str = "", **settings: Any) -> None:
        """Give an ID its topic and other `ros` settings, where they differ from the defaults."""
        if topic == id:
            topic = None
        devices = {each for part in self._parts() for each in part.get("devices", ())}
        if topic and (topic in self._topics() | devices or not _TOPIC.fullmatch(topic)):
            self.notes.append(f"{id} does not use the topic {topic!r}, which is taken or is not a valid name")
            topic = None
        if entry := without_none({"topic": topic, **settings}):
            self.put(("ros", "topics", id), entry, comment)

    def move_to_profile(self, device: str, profile: str, comment: str) -> None:
        """Move a Device and its topics into a profile."""
        self.put(("profiles", profile, "devices", device), self.document["devices"].pop(device))
        for id, entry in self._pop_topics(self.document, device).items():
            self.put(("profiles", profile, "ros", "topics", id), entry)
        self.comments["profiles", profile] = comment

    def device(self, id: str) -> Keys:
        """The settings of a Device, which may be in a profile."""
        settings: Keys = next(part["devices"][id] for part in self._parts() if id in part.get("devices", ()))
        return settings

    def remove_device(self, device: str) -> None:
        for part in self._parts():
            part.get("devices", {}).pop(device, None)
            self._pop_topics(part, device)

    def _parts(self) -> list[Keys]:
        return [self.document, *self.document.get("profiles", {}).values()]

    def _topics(self) -> set[str]:
        entries = (entry for part in self._parts() for entry in part.get("ros", {}).get("topics", {}).values())
        return {entry["topic"] for entry in entries if "topic" in entry}

    @staticmethod
    def _pop_topics(part: Keys, device: str) -> Keys:
        topics = part.get("ros", {}).get("topics", {})
        return {id: topics.pop(id) for id in list(topics) if id.partition("/")[0] == device}


def without_none(settings: Keys) -> Keys:
    return {key: value for key, value in settings.items() if value is not None}


def rounded(number: float, digits: int = 3) -> float:
    """A number with a few significant digits, and as an integer if it is whole, as a person would write it."""
    value = float(f"{round(number, 12):.{digits}g}")
    return int(value) if value.is_integer() else value


def listed(names: list[str]) -> str:
    """Names for a note. A long list is cut short."""
    names = list(dict.fromkeys(names))
    more = len(names) - _MAX_NAMES_LISTED
    return ", ".join(names[:_MAX_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")
