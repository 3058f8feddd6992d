"""Check the numbers that users give for a model's options and properties."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fibril_simulation.errors import InputError


@dataclass(frozen=True)
class NumberRule:
    """What a value must be: `min_count` to `max_count` finite numbers, each at least `minimum`.

    With `strict`, each must be above `minimum`. With `whole`, each must be an integer.
    """

    min_count: int = 1
    max_count: int = 1
    minimum: float = -math.inf
    strict: bool = False
    whole: bool = False

    def read(self, value: object, key: str) -> list[float]:
        """Check a number, a list of numbers, or a text with spaces between them as in MJCF. Return the numbers."""
        if isinstance(value, str):
            value = value.split()
        items: list[Any] = list(value) if isinstance(value, Sequence | np.ndarray) else [value]
        try:
            numbers = [math.nan if isinstance(each, bool) else float(each) for each in items]
        except (TypeError, ValueError, OverflowError):
            numbers = [math.nan]
        if not self.min_count <= len(numbers) <= self.max_count or not all(map(self._allows, numbers)):
            raise InputError(f"expected {self._describe()}, not {items[0] if len(items) == 1 else items!r}", key=key)
        return numbers

    def _allows(self, number: float) -> bool:
        in_range = number > self.minimum if self.strict else number >= self.minimum
        return math.isfinite(number) and in_range and (not self.whole or (number.is_integer() and number < 2**31))

    def _describe(self) -> str:
        noun = "whole number" if self.whole else "finite number"
        count = str(self.max_count) if self.min_count == self.max_count else f"{self.min_count} to {self.max_count}"
        what = f"a {noun}" if self.max_count == 1 else f"{count} {noun}s"
        if self.minimum == -math.inf:
            return what
        return f"{what} above {self.minimum:g}" if self.strict else f"{what} of {self.minimum:g} or more"


NUMBER = NumberRule()
POSITIVE = NumberRule(minimum=0, strict=True)
NOT_NEGATIVE = NumberRule(minimum=0)
VECTOR = NumberRule(3, 3)
SOLREF = NumberRule(1, 2)
SOLIMP = NumberRule(1, 5, minimum=0)
