"""Every component of a Manifest, its placed robots' included, parsed and given its full ID."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fibril_simulation.components.component import Component
from fibril_simulation.components.context import Context
from fibril_simulation.components.controller import Controller
from fibril_simulation.components.device import Device
from fibril_simulation.components.domain import Domain
from fibril_simulation.components.driver import Driver
from fibril_simulation.components.registry import parse_component
from fibril_simulation.components.wiring import Wiring
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.manifest.document import Places, within
from fibril_simulation.manifest.manifest import Manifest, Part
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

    def context(self, kind: type[X], wiring: Wiring) -> X:
        most = 1 / float(wiring.model.opt.timestep)
        rate = self.settings.rate
        if rate is not None and rate > most * (1 + 1e-9):
            problem = f"{rate:g} Hz is faster than the physics; use at most {most:g}, or a smaller physics.timestep"
            raise InputError(problem, key="driver.rate" if isinstance(self.settings, Driver) else "rate")
        rate = min(rate or self.settings.default_rate or most, most)
        return kind(wiring, self.settings.section, self.id, self.prefix, self.key, rate)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Put this component's key on whatever goes wrong."""
        with within(self.key), failing_as(self.key):
            yield


@dataclass(frozen=True)
class Actuator(Member[Driver]):
    endpoint: EndpointSettings


@dataclass(frozen=True)
class Roster:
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


def read_roster(manifest: Manifest) -> Roster:
    parts, places = manifest.parts, manifest.places
    actuators = []
    for part in parts:
        for name, endpoint in part.settings.actuators.items():
            key = f"{part.key}actuators.{name}"
            with places.blaming(f"{key}.driver"):
                driver = parse_component(Driver, endpoint.driver, "direct")  # type: ignore[type-abstract]
            actuators.append(Actuator(part.prefix + name, part.prefix, key, driver, endpoint))
    roster = Roster(tuple(actuators), *(_members(base, parts, places) for base in (Device, Controller, Domain)))
    seen: dict[tuple[str, str], str] = {}
    for member in roster:
        if (other := seen.setdefault((member.settings.section, member.id), member.key)) != member.key:
            with places.blaming(member.key):
                raise InputError(f"{other} has the ID {member.id!r} too; rename one of them")
    return roster


def _members(base: Any, parts: tuple[Part, ...], places: Places) -> tuple[Member[Any], ...]:
    members = []
    for part in parts:
        section: Mapping[str, Mapping[str, Any]] = getattr(part.settings, base.section)
        for name, data in section.items():
            key = f"{part.key}{base.section}.{name}"
            with places.blaming(key):
                members.append(Member(part.prefix + name, part.prefix, key, parse_component(base, data)))
    return tuple(members)
