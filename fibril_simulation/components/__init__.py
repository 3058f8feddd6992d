"""Devices, drivers, controllers and Domains. These names are what an extension builds on: see docs/extending.md."""

from __future__ import annotations

from fibril_simulation.components.api.context import ControllerContext, PlantContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.driver import Driver, DriverKernel, Endpoint, FeedbackLaw
from fibril_simulation.components.api.episode_state import parse_number, parse_switch
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.layout import Field

__all__ = [
    "Controller",
    "ControllerContext",
    "ControllerKernel",
    "Device",
    "DeviceKernel",
    "Domain",
    "DomainKernel",
    "Driver",
    "DriverKernel",
    "Endpoint",
    "FeedbackLaw",
    "Field",
    "Motors",
    "PlantContext",
    "Traits",
    "parse_number",
    "parse_switch",
]
