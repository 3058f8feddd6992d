"""The `expect` entries of a Scenario."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fibril_simulation.manifest.settings import NonNegative, Number, Settings

Numbers = Number | tuple[Number, ...]


class Expectation(Settings):
    """A bound on a signal, or an event or a contact that must or must not occur."""

    name: str | None = None
    at: NonNegative | None = None
    """One instant, in seconds."""
    start: NonNegative | None = Field(None, alias="from")
    """A window's start; by default, that of the run."""
    end: NonNegative | None = Field(None, alias="to")
    """A window's end, inclusive; by default, that of the run."""

    signal: str | None = None
    near: Numbers | None = None
    tolerance: NonNegative = 1e-6
    min: Numbers | None = None
    max: Numbers | None = None

    event: str | None = None
    where: dict[str, Any] = Field(default_factory=dict)
    """Values that the event must carry."""
    contact: str | Annotated[tuple[str, ...], Field(min_length=1, max_length=2)] | None = None
    """A geom, body or flex, or a pair of them. Only active contacts count."""
    occurs: bool = True
    count: Annotated[int, Field(ge=0)] | None = None
    """How many times exactly the event occurs."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        subjects = [key for key in _KEYS if getattr(self, key) is not None]
        if len(subjects) != 1:
            raise ValueError("give exactly one of signal, event and contact")
        if stray := self.model_fields_set - {"name", "at", "start", "end", *subjects, *_KEYS[subjects[0]]}:
            raise ValueError(f"{min(stray)} does not go with {subjects[0]}; remove it")
        if self.signal is not None and (self.near, self.min, self.max) == (None, None, None):
            raise ValueError("say what the signal should be: give near, min or max")
        if self.at is not None and (self.start, self.end) != (None, None):
            raise ValueError("give either at, or from and to")
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError("to must not be earlier than from")
        return self


_KEYS = {"signal": ("near", "tolerance", "min", "max"), "event": ("where", "occurs", "count"), "contact": ("occurs",)}
