"""What the controllers that take goals share. A goal is an input, and its result is an event."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import NonNegative, Settings

Status = Literal["succeeded", "aborted", "canceled"]

# No goal that waits for the next tick is replaced by a newer one, unless their numbers differ by a multiple of this.
_MAX_WAITING_GOALS = 1024


class Goal(Settings):
    """The value of an input `ID/goal`."""

    goal: Annotated[int, Field(ge=0)] = 0
    """A number of the sender's choice. The events about this goal carry it, and `ID/cancel` takes it."""


class Gains(Settings):
    """A controller's own position loop, for an endpoint that takes a velocity or an effort."""

    p: NonNegative
    d: NonNegative = 0


G = TypeVar("G", bound=Goal)


def accept_goals(
    context: ControllerContext,
    kind: str,
    parse: Callable[[Any], G],
    start: Callable[[G], None],
    cancel: Callable[[int | None], None],
    **properties: Any,
) -> None:
    """Add the inputs `ID/goal` and `ID/cancel`. `cancel` gets a goal's number, or None for whichever is active."""
    context.accept("goal", kind, parse, start, subjects=lambda goal: [goal.goal % _MAX_WAITING_GOALS], **properties)
    context.accept("cancel", "cancel", _parse_cancel, cancel, subjects=_cancelled)


def _parse_cancel(value: Any) -> int | None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int)):
        raise InputError("should be a goal's number, or no value to cancel whichever goal is active")
    return value


def _cancelled(number: int | None) -> list[int | None]:
    return [None if number is None else number % _MAX_WAITING_GOALS]
