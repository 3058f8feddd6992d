"""Why a recorded run ended early, as its trace keeps it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fibril_simulation.errors import DivergedError, RunError
from fibril_simulation.frame import ExternalInput

FAILURE_NOTE = "failure"


@dataclass(frozen=True)
class RunFailure:
    """Why a run ended early.

    If the simulation itself failed, `tick` is the one after the last Frame, and `inputs` were committed in it.
    """

    message: str
    tick: int | None = None
    inputs: tuple[ExternalInput, ...] = ()
    diverged: bool = False


def failure_note(error: BaseException) -> dict[str, Any]:
    if not isinstance(error, RunError) or error.tick is None:
        return {"message": str(error)}
    inputs = [{"id": each.id, "value": each.value, "origin": each.origin} for each in error.inputs]
    return {"message": str(error), "tick": error.tick, "inputs": inputs, "diverged": isinstance(error, DivergedError)}


def read_failure(note: Mapping[str, Any], next_tick: int) -> RunFailure:
    """`next_tick` follows the trace's last Frame. If Frames were lost before the failure, only its message is kept."""
    message = str(note.get("message"))
    if note.get("tick") != next_tick:
        return RunFailure(message)
    inputs = tuple(ExternalInput(str(each["id"]), each["value"], str(each["origin"])) for each in note["inputs"])
    return RunFailure(message, next_tick, inputs, bool(note.get("diverged")))
