"""What events carry, and the check of a `where` against that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fibril_simulation.errors import InputError, no_such

NUMBER = "number"
ANY = "any"

EventData = Mapping[str, Mapping[str, object]]
"""For each event type, its keys. Each key has a tuple of its possible values, or NUMBER, or ANY."""

Emitters = dict[str, Mapping[str, object] | None]
"""The Domains that may emit one type of event, each with that event's keys; None where it does not declare them."""


def possible_values(event: str, domains: Mapping[str, tuple[str, ...]], data: Mapping[str, EventData]) -> Emitters:
    """What an event can carry. `domains` has the event types of each Domain, and `data` what those carry."""
    return {id: data.get(id, {}).get(event) for id, types in domains.items() if event in types or not types}


def check_where(event: str, where: Mapping[str, Any], emitters: Emitters) -> None:
    """Raise InputError unless one of `emitters` can match all of `where`."""
    if not emitters:
        return
    if "domain" in where:
        domain = where["domain"]
        if not isinstance(domain, str) or domain not in emitters:
            raise InputError(no_such(f"Domain that emits {event} called", str(domain), emitters), key="where.domain")
        emitters = {domain: emitters[domain]}
    candidates = [keys for keys in emitters.values() if keys is not None]
    if len(candidates) < len(emitters):
        return
    for key, value in where.items():
        if key == "domain":
            continue
        having = [keys for keys in candidates if key in keys]
        if not having:
            known = ["domain", *(each for keys in candidates for each in keys)]
            raise InputError(no_such("key", key, known, where=f"the event {event}"), key=f"where.{key}")
        candidates = [keys for keys in having if allows(keys[key], value)]
        if not candidates:
            raise InputError(_impossible(event, key, value, [keys[key] for keys in having]), key=f"where.{key}")


def allows(declared: object, value: Any) -> bool:
    """Whether a key that is declared so can have this value."""
    if isinstance(declared, tuple):
        return value in declared
    if declared == NUMBER:
        return isinstance(value, int | float) and not isinstance(value, bool)
    return True


def _impossible(event: str, key: str, value: Any, declared: list[object]) -> str:
    if NUMBER in declared:
        return f"the {key} of the event {event} is a number, not {repr(value)[:80]}"
    known = [str(each) for values in declared if isinstance(values, tuple) for each in values]
    if str(value) in known:
        return f"{value!r} has the wrong type; put a name in quotes, and write a number without them"
    return no_such(key, str(value), known, where=f"the event {event}")
