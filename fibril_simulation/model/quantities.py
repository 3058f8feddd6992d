"""Check the numbers that users give for a model's options and properties."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fibril_simulation.errors import InputError


@dataclass(frozen=True)
class Quantity:
    """From `fewest` to `most` finite numbers, each at least `least`, or above it if `strict`."""

    fewest: int = 1
    most: int = 1
    least: float = -math.inf
    strict: bool = False
    whole: bool = False

    def read(self, value: object, key: str) -> list[float]:
        """The numbers in a number, a list, or a text that separates them with spaces as MJCF does."""
        if isinstance(value, str):
            value = value.split()
        items: list[Any] = list(value) if isinstance(value, Sequence | np.ndarray) else [value]
        try:
            numbers = [math.nan if isinstance(each, bool) else float(each) for each in items]
        except (TypeError, ValueError, OverflowError):
            numbers = [math.nan]
        if not self.fewest <= len(numbers) <= self.most or not all(map(self._allows, numbers)):
            raise InputError(f"expected {self._describe()}, not {items[0] if len(items) == 1 else items!r}", key=key)
        return numbers

    def _allows(self, number: float) -> bool:
        in_range = number > self.least if self.strict else number >= self.least
        return math.isfinite(number) and in_range and (not self.whole or (number.is_integer() and number < 2**31))

    def _describe(self) -> str:
        noun = "whole number" if self.whole else "finite number"
        count = str(self.most) if self.fewest == self.most else f"{self.fewest} to {self.most}"
        bound = f" above {self.least:g}" if self.strict else f" of {self.least:g} or more"
        return (f"a {noun}" if self.most == 1 else f"{count} {noun}s") + (bound if self.least > -math.inf else "")


NUMBER = Quantity()
POSITIVE = Quantity(least=0, strict=True)
NOT_NEGATIVE = Quantity(least=0)
VECTOR = Quantity(3, 3)
SOLREF = Quantity(1, 2)
SOLIMP = Quantity(1, 5, least=0)
