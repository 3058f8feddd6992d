"""Which parts of a model are fixed together, and which can touch. It needs no MuJoCo."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fibril_simulation.errors import InputError

Pairs = tuple[tuple[int, int], ...]


class Collider(NamedTuple):
    """A geom or a flex, as MuJoCo's collision filter sees it. A flex has the body -1."""

    body: int
    contype: int
    conaffinity: int


@dataclass(frozen=True)
class ContactRules:
    """The model's collision filter, by index. The Layout of a trace from the first release has an empty one."""

    fixed_to: tuple[int, ...] = ()
    """For each body, the parent that it is fixed to; -1 for the world, a mocap body or a body with a joint."""
    mocap_bodies: tuple[int, ...] = ()
    geoms: tuple[tuple[int, int, int], ...] = ()
    """The body, `contype` and `conaffinity` of each geom."""
    flexes: tuple[tuple[int, int], ...] = ()
    """The `contype` and `conaffinity` of each flex."""
    geom_pairs: Pairs = ()
    """Geoms that collide whatever the other rules say: MJCF's `<pair>`."""
    excluded_bodies: Pairs = ()
    """MJCF's `<exclude>`."""
    excluded_links: Pairs = ()
    """Parents and children across a joint. Each is given by the first of the bodies that are fixed together."""

    @property
    def is_complete(self) -> bool:
        """False for a trace of the first release, of which `fixed_to` at most is known."""
        return bool(self.geoms or self.flexes)

    @cached_property
    def link_of(self) -> tuple[int, ...]:
        """For each body, the first of the bodies that it is fixed to. That is 0, the world, for a static body."""
        links: list[int] = []
        for body, parent in enumerate(self.fixed_to):
            links.append(links[parent] if 0 <= parent < body else body)
        return tuple(links)

    def with_fixed_children(self, bodies: Iterable[int]) -> set[int]:
        """These bodies, and every body that hangs from one of them with no joint between."""
        found = set(bodies)
        for body, parent in enumerate(self.fixed_to):
            if parent in found:
                found.add(body)
        return found

    def shapes_of(self, bodies: Collection[int]) -> set[int]:
        """The geoms of these bodies."""
        return {geom for geom, (body, _, _) in enumerate(self.geoms) if body in bodies}

    def can_touch(self, first: Collection[int], second: Collection[int] | None = None) -> bool:
        """Whether a shape of `first` can collide with one of `second`, or by default with any.

        A shape is a geom's index, or a flex's index plus the number of geoms.
        """
        if second is None:
            second = range(len(self._colliders))
        for one, other in self.geom_pairs:
            if (one in first and other in second) or (other in first and one in second):
                return True
        ours = {self._colliders[each] for each in first}
        theirs = {self._colliders[each] for each in second}
        return any(self._collide(one, other) for one in ours for other in theirs)

    def require_touch(self, name: str, shapes: Collection[int]) -> None:
        """Raise InputError if these shapes, which the user calls `name`, can never touch anything."""
        if self.can_touch(shapes):
            return
        if any(self._colliders[each].contype or self._colliders[each].conaffinity for each in shapes):
            reason = "the model has nothing that it collides with"
        else:
            reason = "neither it nor a body fixed to it has collision geometry"
        raise InputError(f"{name} can never touch anything: {reason}; name a part that collides")

    @cached_property
    def _colliders(self) -> list[Collider]:
        return [Collider(*each) for each in self.geoms] + [Collider(-1, *each) for each in self.flexes]

    @cached_property
    def _exclusions(self) -> tuple[set[frozenset[int]], set[frozenset[int]]]:
        return set(map(frozenset, self.excluded_bodies)), set(map(frozenset, self.excluded_links))

    def _collide(self, one: Collider, other: Collider) -> bool:
        if not (one.contype & other.conaffinity or other.contype & one.conaffinity):
            return False
        if one.body < 0 or other.body < 0:
            return True
        links = {self.link_of[one.body], self.link_of[other.body]}
        if len(links) == 1 or links <= {0, *self.mocap_bodies}:
            return False
        excluded_bodies, excluded_links = self._exclusions
        return {one.body, other.body} not in excluded_bodies and links not in excluded_links
