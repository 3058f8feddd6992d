"""Every component of a Manifest, its placed robots' included, parsed and given its full ID."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import Context
from fibril_simulation.components.api.controller import Controller
from fibril_simulation.components.api.device import Device
from fibril_simulation.components.api.domain import Domain
from fibril_simulation.components.api.driver import Driver
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.components.api.registry import parse_component
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.manifest.document import SourceLocations, within
from fibril_simulation.manifest.manifest import Manifest, PlacedRobot
from fibril_simulation.manifest.sections import EndpointSettings

C = TypeVar("C", bound=Component, covariant=True)
X = TypeVar("X", bound=Context)


@dataclass(frozen=True)
class Member(Generic[C]):
    """`key` is where the Manifest declares it, such as `robots.a.devices.imu`."""

    id: str
    prefix: str
    key: str
    settings: C

    def context(self, kind: type[X], episode_state: EpisodeState) -> X:
        most = 1 / float(episode_state.model.opt.timestep)
        rate = self.settings.rate
        if rate is not None and rate > most * (1 + 1e-9):
            problem = f"{rate:g} Hz is faster than the physics; use at most {most:g}, or a smaller physics.timestep"
            raise InputError(problem, key="driver.rate" if isinstance(self.settings, Driver) else "rate")
        rate = min(rate or self.settings.default_rate or most, most)
        return kind(episode_state, self.settings.section, self.id, self.prefix, self.key, rate)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Put this component's key on whatever goes wrong."""
        with within(self.key), failing_as(self.key):
            yield


@dataclass(frozen=True)
class Actuator(Member[Driver]):
    endpoint: EndpointSettings


@dataclass(frozen=True)
class ComponentSpecs:
    actuators: tuple[Actuator, ...]
    devices: tuple[Member[Device], ...]
    controllers: tuple[Member[Controller], ...]
    domains: tuple[Member[Domain], ...]

    def __iter__(self) -> Iterator[Member[Component]]:
        return iter((*self.actuators, *self.devices, *self.controllers, *self.domains))


@contextmanager
def failing_as(name: str) -> Iterator[None]:
    """Turn a fault in a component's own code into a RunError that names the component."""
    try:
        yield
    except FibrilError:
        raise
    except Exception as error:
        raise RunError.caused_by(error, f"{name} failed") from error


def read_roster(manifest: Manifest) -> ComponentSpecs:
    parts, places = manifest.parts, manifest.places
    actuators = []
    for part in parts:
        for name, endpoint in part.settings.actuators.items():
            key = f"{part.key}actuators.{name}"
            with places.blaming(f"{key}.driver"):
                driver = parse_component(Driver, endpoint.driver, "direct")  # type: ignore[type-abstract]
            actuators.append(Actuator(part.prefix + name, part.prefix, key, driver, endpoint))
    component_specs = ComponentSpecs(
        tuple(actuators), *(_members(base, parts, places) for base in (Device, Controller, Domain))
    )
    seen: dict[tuple[str, str], str] = {}
    for member in component_specs:
        if (other := seen.setdefault((member.settings.section, member.id), member.key)) != member.key:
            with places.blaming(member.key):
                raise InputError(f"{other} has the ID {member.id!r} too; rename one of them")
    return component_specs


def _members(base: Any, parts: tuple[PlacedRobot, ...], places: SourceLocations) -> tuple[Member[Any], ...]:
    members = []
    for part in parts:
        section: Mapping[str, Mapping[str, Any]] = getattr(part.settings, base.section)
        for name, data in section.items():
            key = f"{part.key}{base.section}.{name}"
            with places.blaming(key):
                members.append(Member(part.prefix + name, part.prefix, key, parse_component(base, data)))
    return tuple(members)
