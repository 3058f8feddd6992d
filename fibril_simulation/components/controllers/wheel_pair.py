"""`type: wheel_pair`: two wheels, each commanded as a share of its top speed."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.episode_state import parse_number
from fibril_simulation.components.controllers.support.mobile_base import drive_in_mode
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import Positive


class WheelPair(Controller):
    """Two wheels. `ID/command` is `[left, right]`, each clamped to ±1. Each command is sent to the wheels once."""

    left: str
    right: str
    max_speed: Positive
    """The speed in rad/s for a command of 1."""
    coupled: bool = False
    """The right wheel follows the left."""

    def build(self, context: ControllerContext) -> ControllerKernel:
        return _Kernel(self, context)


class _Kernel(ControllerKernel):
    def __init__(self, settings: WheelPair, context: ControllerContext) -> None:
        self._settings = settings
        self._pending: list[float] = []
        self._ports = [
            drive_in_mode(context, [getattr(settings, key)], key, "velocity")[0] for key in ("left", "right")
        ]
        context.accept("command", "numbers", _parse, self._commit)

    def _commit(self, shares: list[float]) -> None:
        self._pending = [shares[0]] * 2 if self._settings.coupled else shares

    def run(self, tick: int) -> None:
        if self._pending:
            for port, share in zip(self._ports, self._pending, strict=True):
                port.send(share * self._settings.max_speed)
            self._pending = []


def _parse(value: Any) -> list[float]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError("should be two numbers, left then right, such as [0.5, -0.5]")
    return [max(-1.0, min(parse_number(each), 1.0)) for each in value]
