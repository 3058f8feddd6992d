"""Finding the settings class of a `type`: in a built-in module, or through another package's entry point."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.device import Device
from fibril_simulation.components.api.traits import OUTPUT_TRAITS, Traits
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Layout

C = TypeVar("C", bound=Component)


def type_names(section: str, *, extensions: bool = True) -> list[str]:
    """Every `type` of "devices", "drivers", "controllers" or "domains"."""
    return sorted({*_built_in(section), *(_extensions(section) if extensions else ())})


def device_traits(name: str) -> Traits:
    """The traits of a `type` of Device. One that is not installed, as in another team's trace, has the default ones."""
    try:
        return component_class(Device, name).traits  # type: ignore[type-abstract]
    except InputError:
        return Traits()


def traits_of(layout: Layout, source_id: str) -> Traits:
    """The traits of a Device or of a controller's output, in a Plan or in a trace of any release."""
    if source_id in layout.devices:
        return device_traits(layout.devices[source_id].type)
    traits: Traits = OUTPUT_TRAITS.get(layout.outputs[source_id].type, Traits())
    return traits


def component_class(base: type[C], name: str) -> type[C]:
    """The subclass of `base` that a `type` names."""
    section = base.section
    if name in _built_in(section):
        module = importlib.import_module(f"fibril_simulation.components.{section}.{name}")
        classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, base)]
        return next(each for each in classes if each.__module__ == module.__name__)
    if name not in _extensions(section):
        raise InputError(no_such("type", name, type_names(section)), key="type")
    entry = _extensions(section)[name]
    try:
        found = entry.load()
    except Exception as error:
        raise InputError(f"the extension {entry.value} failed to load: {error!r}", key="type") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"the extension {entry.value} must be a subclass of {base.__name__}", key="type")
    return found


def parse_component(base: type[C], data: Mapping[str, Any], default_type: str | None = None) -> C:
    """Validate a component's entry in the Manifest against the class of its `type`."""
    name = data.get("type") or default_type
    if not isinstance(name, str):
        raise InputError(f"give a type; choose from {', '.join(type_names(base.section))}", key="type")
    if name.lower() in _built_in(base.section):
        name = name.lower()
    return component_class(base, name).parse({**data, "type": name})


def extension_of(component: Component) -> str | None:
    """The package and version that a component came from, unless it is built in."""
    if component.type in _built_in(component.section):
        return None
    entry = _extensions(component.section)[component.type]
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value


@cache
def _built_in(section: str) -> frozenset[str]:
    package = importlib.import_module(f"fibril_simulation.components.{section}")
    return frozenset(module.name for module in pkgutil.iter_modules(package.__path__) if not module.ispkg)


def _extensions(section: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"fibril_simulation.{section}")}
