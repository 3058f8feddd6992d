"""Naming contacts, and picking them by the names of what touches."""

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
    """The name of a pair, such as `floor|payload`. An unnamed geom is called by its body and number: `payload#7`."""
    sides = []
    for geom, flex, body in zip(names["geoms"], names["flexes"], names["bodies"], strict=True):
        if geom and geom.startswith("#"):
            sides.append(f"{body or ''}{geom}")
        else:
            sides.append(geom or flex or "?")
    return "|".join(sides)


def describe_contact(layout: Layout, contact: np.void) -> dict[str, Any]:
    """A contact as plain data, with names in place of indices."""
    numbers = {name: contact[name].tolist() for name in ("position", "distance", "frame", "wrench", "adhesion")}
    flags = {"active": bool(contact["active"]), "dimension": int(contact["dimension"])}
    return {**contact_names(layout, contact), **flags, **numbers}


class ContactSubject:
    """What a name stands for in a contact: a geom, a flex, or a body with the bodies that are fixed to it.

    A name that is unknown, or that can never touch anything, raises InputError.
    """

    def __init__(self, layout: Layout, name: str) -> None:
        indices = {part: _indices(getattr(layout, part), name) for part in _PARTS}
        if not any(indices.values()):
            known = [each for part in _PARTS for each in getattr(layout, part)]
            raise InputError(no_such("geom, body or flex", name, known))
        rules = layout.contact_rules
        indices["bodies"] = rules.with_fixed_children(indices["bodies"])
        flexes = {len(layout.geoms) + each for each in indices["flexes"]}
        self.shapes = indices["geoms"] | rules.shapes_of(indices["bodies"]) | flexes
        """As `ContactRules.can_touch` takes them."""
        if rules.is_complete:
            rules.require_touch(name, self.shapes)
        # The last entry of each table is false. It answers for the index -1, and for any that is out of range.
        self._tables = {
            part: np.isin(np.arange(len(getattr(layout, part)) + 1), list(chosen))
            for part, chosen in indices.items()
            if chosen
        }

    def sides(self, contacts: NDArray[np.void]) -> NDArray[np.bool_]:
        """For each contact and each of its two sides, whether that side is this subject."""
        found = np.zeros((len(contacts), 2), bool)
        for part, table in self._tables.items():
            found |= table[np.minimum(contacts[part].astype(np.uint32), len(table) - 1)]
        return found


class ContactFilter:
    """Picks the contacts in which any of the named subjects takes part. With no names it picks all."""

    def __init__(self, layout: Layout, names: Iterable[str], *, active_only: bool = False) -> None:
        self._subjects = [ContactSubject(layout, name) for name in names]
        self._active_only = active_only

    def pick(self, contacts: NDArray[np.void]) -> NDArray[np.void]:
        if not len(contacts):
            return contacts
        chosen = np.full(len(contacts), not self._subjects)
        for subject in self._subjects:
            chosen |= subject.sides(contacts).any(axis=1)
        if self._active_only:
            chosen &= contacts["active"] != 0
        return contacts.compress(chosen)


class Touching:
    """The condition that one subject touches anything, or that two touch each other. Only active contacts count."""

    def __init__(self, layout: Layout, names: Sequence[str]) -> None:
        self._subjects = [ContactSubject(layout, name) for name in names]
        rules = layout.contact_rules
        if len(names) == 2 and rules.is_complete and not rules.can_touch(*(each.shapes for each in self._subjects)):
            if names[0] == names[1]:
                raise InputError(f"{names[0]} cannot touch itself; name it once to mean any contact of it")
            raise InputError(
                f"{names[0]} and {names[1]} can never touch: they are fixed together, both static, joined by one "
                "joint, or kept apart by the model's collision settings; name another pair"
            )

    def holds_in(self, contacts: NDArray[np.void]) -> bool:
        if not len(contacts):
            return False
        sides = self._subjects[0].sides(contacts)
        if len(self._subjects) == 2:
            sides &= self._subjects[1].sides(contacts)[:, ::-1]
        return bool(contacts["active"][sides.any(axis=1)].any())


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


def _indices(names: Sequence[str], name: str) -> set[int]:
    return {index for index, each in enumerate(names) if each == name}


def _name(names: Sequence[str], number: int) -> str | None:
    if number < 0:
        return None
    return names[number] if number < len(names) else f"#{number}"
