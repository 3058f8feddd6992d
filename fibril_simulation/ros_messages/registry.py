"""Every built-in message type, by its ROS name. Each module of `types/` defines one, and is found by itself."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from fibril_simulation.components.api.traits import Traits
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages import types
from fibril_simulation.ros_messages.message_type import MessageType


@cache
def built_in_types() -> Mapping[str, MessageType]:
    found = {}
    for listed in pkgutil.iter_modules(types.__path__):
        module = importlib.import_module(f"{types.__name__}.{listed.name}")
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, MessageType) and member.__module__ == module.__name__:
                found[member.name] = member()
    return found


def declared_types(traits: Traits) -> list[MessageType]:
    """The message types that a Device or an output names in its traits."""
    found = []
    for each in traits.messages:
        if isinstance(each, type) and issubclass(each, MessageType):
            found.append(each())
        elif isinstance(each, str) and each in built_in_types():
            found.append(built_in_types()[each])
        else:
            problem = no_such("built-in message type", str(each), built_in_types())
            raise InputError(f"the Device's traits are wrong: {problem} For another type, give a MessageType class.")
    return found


def fitting_types(source: Source, traits: Traits) -> dict[str, MessageType]:
    """By name, the types that a Device or an output can be published as. The first is the default."""
    declared = declared_types(traits)
    fitting = {each.name: each for each in declared if each.fits(source)}
    if not fitting:
        needs = "; ".join(f"{each.name} needs {', '.join(each.required_fields)}" for each in declared)
        raise InputError(f"no message in the traits of {source.id} fits its fields: {needs or 'it names none'}")
    return fitting
