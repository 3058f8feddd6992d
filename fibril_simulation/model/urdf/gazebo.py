"""Read the physical properties that `<gazebo reference="...">` gives a link or a joint."""

from __future__ import annotations

import math
from collections.abc import Iterator

from fibril_simulation.model.xml_tree import Node


class GazeboProperties:
    """The `<gazebo>` elements of a URDF, by the link or joint that they refer to. Of two values, the later counts."""

    def __init__(self, robot: Node) -> None:
        self._elements: dict[str, list[Node]] = {}
        for element in robot.select("gazebo"):
            self._elements.setdefault(element.get("reference", ""), []).append(element)

    def numbers(self, reference: str, *paths: str) -> list[float]:
        """The numbers at any of the paths, or none if they are absent or unreadable."""
        found: list[float] = []
        for text in self._texts(reference, paths):
            try:
                values = [float(word) for word in text.split()]
            except ValueError:
                continue
            if values and all(map(math.isfinite, values)):
                found = values
        return found

    def number(self, reference: str, *paths: str) -> float | None:
        return next(iter(self.numbers(reference, *paths)), None)

    def flag(self, reference: str, *paths: str) -> bool | None:
        texts = list(self._texts(reference, paths))
        return texts[-1].lower() in ("true", "1", "yes") if texts else None

    def friction(self, link: str) -> float | None:
        """The link's first coefficient of friction."""
        return self.number(link, "mu1", ".//ode/mu")

    def is_weightless(self, link: str) -> bool:
        """Whether gravity is turned off for the link, as it is for an arm with a counterbalance."""
        return self.flag(link, "gravity") is False or self.flag(link, "turnGravityOff") is True

    def _texts(self, reference: str, paths: tuple[str, ...]) -> Iterator[str]:
        for element in self._elements.get(reference, ()):
            for path in paths:
                for each in element.select(path):
                    yield (each.text or "").strip() or each.get("value", "")
