"""The components of a Manifest and of its placed robots, each with its parsed settings and its full ID."""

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
from fibril_simulation.provenance import FIRST_MODEL_RULES

C = TypeVar("C", bound=Component, covariant=True)
X = TypeVar("X", bound=Context)


@dataclass(frozen=True)
class ComponentSpec(Generic[C]):
    """One component as the Manifest declares it."""

    id: str
    prefix: str
    """That of its robot's names, such as `a/`."""
    key: str
    """Where the Manifest declares it, such as `robots.a.devices.imu`."""
    settings: C

    def context(self, kind: type[X], state: EpisodeState) -> X:
        """The context to build its kernel with."""
        physics_rate = 1 / float(state.model.opt.timestep)
        rate = self.settings.rate
        if rate is not None and rate > physics_rate * (1 + 1e-9):
            raise InputError(
                f"{rate:g} Hz is faster than the physics; use at most {physics_rate:g}, or a smaller physics.timestep",
                key="driver.rate" if isinstance(self.settings, Driver) else "rate",
            )
        rate = min(rate or self.settings.default_rate or physics_rate, physics_rate)
        return kind(state, self.settings.section, self.id, self.prefix, self.key, rate)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Add this component's key to any error that is raised inside."""
        with within(self.key), failing_as(self.key):
            yield


@dataclass(frozen=True)
class ActuatorSpec(ComponentSpec[Driver]):
    """An actuator endpoint. Its `settings` are those of its driver."""

    endpoint: EndpointSettings


@dataclass(frozen=True)
class ComponentSpecs:
    """All components of a run, in the Manifest's order."""

    actuators: tuple[ActuatorSpec, ...]
    devices: tuple[ComponentSpec[Device], ...]
    controllers: tuple[ComponentSpec[Controller], ...]
    domains: tuple[ComponentSpec[Domain], ...]
    has_lockstep: bool = False
    is_released_run: bool = False
    """Whether they are those of a stored run of the first release."""

    def __iter__(self) -> Iterator[ComponentSpec[Component]]:
        return iter((*self.actuators, *self.devices, *self.controllers, *self.domains))


@contextmanager
def failing_as(name: str) -> Iterator[None]:
    """Turn an exception in a component's own code into a RunError that names the component."""
    try:
        yield
    except FibrilError:
        raise
    except Exception as error:
        raise RunError.caused_by(error, f"{name} failed") from error


def read_component_specs(manifest: Manifest) -> ComponentSpecs:
    """Parse every component's settings, or raise InputError."""
    robots, places = manifest.parts, manifest.places
    specs = ComponentSpecs(
        _read_actuators(robots, places),
        _read_section(Device, robots, places),
        _read_section(Controller, robots, places),
        _read_section(Domain, robots, places),
        has_lockstep=manifest.settings.lockstep is not None,
        is_released_run=manifest.model_rules == FIRST_MODEL_RULES,
    )
    first_keys: dict[tuple[str, str], str] = {}
    for spec in specs:
        first_key = first_keys.setdefault((spec.settings.section, spec.id), spec.key)
        if first_key != spec.key:
            with places.blaming(spec.key):
                raise InputError(f"{first_key} has the ID {spec.id!r} too; rename one of them")
    return specs


def _read_actuators(robots: tuple[PlacedRobot, ...], places: SourceLocations) -> tuple[ActuatorSpec, ...]:
    specs = []
    for robot in robots:
        for name, endpoint in robot.settings.actuators.items():
            key = f"{robot.key}actuators.{name}"
            with places.blaming(f"{key}.driver"):
                driver = parse_component(Driver, endpoint.driver, "direct")  # type: ignore[type-abstract]
            specs.append(ActuatorSpec(robot.prefix + name, robot.prefix, key, driver, endpoint))
    return tuple(specs)


def _read_section(
    base: Any, robots: tuple[PlacedRobot, ...], places: SourceLocations
) -> tuple[ComponentSpec[Any], ...]:
    """`base` is Device, Controller or Domain."""
    specs = []
    for robot in robots:
        section: Mapping[str, Mapping[str, Any]] = getattr(robot.settings, base.section)
        for name, data in section.items():
            key = f"{robot.key}{base.section}.{name}"
            with places.blaming(key):
                specs.append(ComponentSpec(robot.prefix + name, robot.prefix, key, parse_component(base, data)))
    return tuple(specs)
