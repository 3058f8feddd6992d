"""The `expect` entries of a Scenario."""

from __future__ import annotations

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from fibril_simulation.manifest.settings import NonNegative, Number, Settings

Numbers = Number | tuple[Number, ...]
ContactNames = str | Annotated[tuple[str, ...], Field(min_length=1, max_length=2)]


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
    eventually: bool = False
    """The signal must be within its bounds at some time in the window, and not throughout."""

    event: str | None = None
    where: dict[str, Any] = Field(default_factory=dict)
    """Values that the event must carry."""
    contact: ContactNames | None = None
    """A geom, body or flex, or a pair of them. A body includes the bodies fixed to it. Only active contacts count."""
    occurs: bool = True
    count: Annotated[int, Field(ge=0)] | None = None
    """The exact number of times that the event must occur."""

    @property
    def bounds(self) -> dict[str, Numbers]:
        """Those of `near`, `min` and `max` that are given."""
        given = {"near": self.near, "min": self.min, "max": self.max}
        return {key: value for key, value in given.items() if value is not None}

    def limits(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and the highest value that satisfy all the bounds."""
        low = np.array(-np.inf if self.min is None else self.min)
        high = np.array(np.inf if self.max is None else self.max)
        if self.near is not None:
            low = np.maximum(low, np.subtract(self.near, self.tolerance))
            high = np.minimum(high, np.add(self.near, self.tolerance))
        return low, high

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        subjects = [key for key in _KEYS_BY_SUBJECT if getattr(self, key) is not None]
        if len(subjects) != 1:
            raise ValueError("give exactly one of signal, event and contact")
        subject = subjects[0]
        if stray := self.model_fields_set - {*_COMMON_KEYS, subject, *_KEYS_BY_SUBJECT[subject]}:
            raise ValueError(f"{min(stray)} does not go with {subject}; remove it")
        return self

    @model_validator(mode="after")
    def _has_one_window(self) -> Self:
        if self.at is not None and (self.start, self.end) != (None, None):
            raise ValueError("give either at, or from and to")
        if self.at is not None and self.eventually:
            raise ValueError("eventually needs a window; give to in place of at")
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError("to must not be earlier than from")
        return self

    @model_validator(mode="after")
    def _has_possible_bounds(self) -> Self:
        if self.signal is None:
            return self
        if not self.bounds:
            raise ValueError("say what the signal should be: give near, min or max")
        if len({len(each) for each in self.bounds.values() if isinstance(each, tuple)}) > 1:
            raise ValueError("the lists of near, min and max differ in length; give each a number for every element")
        low, high = self.limits()
        if (low > high).any():
            raise ValueError(f"no value satisfies {' and '.join(self.bounds)} together; correct one of them")
        return self

    @model_validator(mode="after")
    def _has_one_count(self) -> Self:
        if "occurs" in self.model_fields_set and self.count is not None and self.occurs != (self.count > 0):
            raise ValueError(f"occurs: {str(self.occurs).lower()} contradicts count: {self.count}; remove one of them")
        if self.eventually and (not self.occurs or self.count == 0):
            raise ValueError("eventually does not go with something that must never occur; remove it")
        return self


_COMMON_KEYS = ("name", "at", "start", "end", "eventually")
_KEYS_BY_SUBJECT = {
    "signal": ("near", "tolerance", "min", "max"),
    "event": ("where", "occurs", "count"),
    "contact": ("occurs",),
}
