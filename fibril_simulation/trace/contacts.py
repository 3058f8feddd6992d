"""Contacts by the names of what touches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Layout

_PARTS = ("geoms", "flexes", "bodies")


def contact_names(layout: Layout, contact: np.void) -> dict[str, list[str | None]]:
    """The two `geoms`, `flexes` and `bodies` of a contact; None where a side is not of that kind."""
    return {part: [_name(getattr(layout, part), number) for number in contact[part].tolist()] for part in _PARTS}


def pair_name(names: dict[str, list[str | None]]) -> str:
    """Such as `floor|payload`. An unnamed geom goes by its body and its number: `payload#7`."""
    sides = []
    for geom, flex, body in zip(names["geoms"], names["flexes"], names["bodies"], strict=True):
        sides.append(f"{body or ''}{geom}" if geom and geom.startswith("#") else geom or flex or "?")
    return "|".join(sides)


def describe_contact(layout: Layout, contact: np.void) -> dict[str, Any]:
    numbers = {name: contact[name].tolist() for name in ("position", "distance", "frame", "wrench", "adhesion")}
    flags = {"active": bool(contact["active"]), "dimension": int(contact["dimension"])}
    return {**contact_names(layout, contact), **flags, **numbers}


class ContactFilter:
    """Picks the contacts in which any of `names`, each a geom, a body or a flex, takes part. No names pick all."""

    def __init__(self, layout: Layout, names: Iterable[str], *, active_only: bool = False) -> None:
        wanted = list(names)
        known = {name for part in _PARTS for name in getattr(layout, part)}
        for name in wanted:
            if name not in known:
                raise InputError(no_such("geom, body or flex", name, known))
        self._active_only = active_only
        # The last entry of each table answers for the index -1, and for any that is out of range.
        self._tables = {
            part: np.array([name in wanted for name in getattr(layout, part)] + [False]) for part in _PARTS if wanted
        }

    def pick(self, contacts: NDArray[np.void]) -> NDArray[np.void]:
        if not len(contacts):
            return contacts
        chosen = np.full(len(contacts), not self._tables)
        for part, table in self._tables.items():
            chosen |= table[np.minimum(contacts[part].astype(np.uint32), len(table) - 1)].any(axis=1)
        if self._active_only:
            chosen &= contacts["active"] != 0
        return contacts.compress(chosen)


class ContactPairs:
    """Follows which pairs are in contact from frame to frame."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._sides = b""
        self._pairs: set[str] = set()

    def changes(self, contacts: NDArray[np.void]) -> list[tuple[str, bool]]:
        """Each pair that has parted (False) or met (True) since the last call."""
        sides = contacts["geoms"].tobytes() + contacts["flexes"].tobytes()
        if sides == self._sides:
            return []
        before = self._pairs
        self._sides, self._pairs = sides, {pair_name(contact_names(self._layout, each)) for each in contacts}
        return [(pair, pair in self._pairs) for pair in sorted(before ^ self._pairs)]


def _name(names: Sequence[str], number: int) -> str | None:
    if number < 0:
        return None
    return names[number] if number < len(names) else f"#{number}"
