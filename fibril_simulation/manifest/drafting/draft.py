"""A Manifest in the making, with the reasons for what it holds."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Draft:
    """`notes` explain keys of `document`, by their path. `omissions` tell what the model has and the draft lacks."""

    document: dict[str, Any] = field(default_factory=dict)
    notes: dict[tuple[str, ...], str] = field(default_factory=dict)
    omissions: list[str] = field(default_factory=list)

    def add(self, section: str, name: str, settings: dict[str, Any], note: str = "") -> str:
        """Add a component, under an ID that is like `name`, unused, and fit to be a topic. Returns the ID."""
        wanted = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100] or section
        wanted = f"{section[:-1]}_{wanted}" if wanted[0].isdigit() else wanted
        chosen, number = wanted, 1
        while any(
            chosen in each.get(section, ()) for each in (self.document, *self.document.get("profiles", {}).values())
        ):
            number += 1
            chosen = f"{wanted}_{number}"
        self.put((section, chosen), {key: value for key, value in settings.items() if value is not None}, note)
        return chosen

    def put(self, path: tuple[str, ...], value: Any, note: str = "") -> None:
        node = self.document
        for key in path[:-1]:
            node = node.setdefault(key, {})
        node[path[-1]] = value
        if note:
            self.notes[path] = note

    def publish(self, name: str, topic: str | None, frame: str | None = None, note: str = "") -> None:
        """Name the topic and frame of an ID, where they are not what it would have anyway."""
        taken = [each.get("topic") for each in self.document.get("ros", {}).get("topics", {}).values()]
        taken += self.document.get("devices", ())
        usable = topic and topic not in taken and re.fullmatch(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", topic, re.ASCII)
        if settings := ({"topic": topic} if usable else {}) | ({"frame_id": frame} if frame else {}):
            self.put(("ros", "topics", name), settings, note)

    def defer(self, device: str, profile: str, note: str) -> None:
        """Move a Device, with its topic, into a profile."""
        self.put(("profiles", profile, "devices", device), self.document["devices"].pop(device))
        if topic := self.document.get("ros", {}).get("topics", {}).pop(device, None):
            self.put(("profiles", profile, "ros", "topics", device), topic)
        self.notes["profiles", profile] = note


def rounded(number: float, digits: int = 3) -> float:
    """To a few significant digits, and whole where it can be, as a person would write it."""
    value = float(f"{number:.{digits}g}")
    return int(value) if value.is_integer() else value
