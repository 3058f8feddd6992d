"""Inputs that have been checked against a Plan."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.record import freeze


class CheckedInput(ExternalInput):
    """An ExternalInput that `Plan.check` has frozen and parsed. An Instance of that Plan does neither again."""

    port: InputPort | None = None
    """The port that parsed it. A copy made by `_replace` has none, and so is checked again."""
    parsed: Any = None

    def subjects(self) -> frozenset[Hashable] | None:
        """What it sets, such as the joints that it names. None means that it replaces any earlier value."""
        if self.port is None or self.port.subjects is None:
            return None
        return frozenset(self.port.subjects(self.parsed))

    def __reduce__(self) -> tuple[type[ExternalInput], tuple[Any, ...]]:
        # A port belongs to one process.
        return ExternalInput, tuple(self)


def frozen_input(external: ExternalInput) -> ExternalInput:
    """A copy whose value cannot change and can be recorded. Raises InputError if there is no such copy."""
    try:
        return ExternalInput(external.id, freeze(external.value), external.origin)
    except TypeError as error:
        raise InputError(str(error), key=external.id) from error
