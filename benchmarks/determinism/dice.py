"""The seeded source of every choice in a random run."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class Dice(random.Random):
    """Its draws depend only on the seed, and never on the process."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def one_of(self, *options: T) -> T:
        return self.choice(options)

    def some_of(self, options: Sequence[T]) -> list[T]:
        """At least one, in any order."""
        return self.sample(options, self.randint(1, len(options)))

    def vector(self, bound: float, length: int = 3) -> list[float]:
        return [self.uniform(-bound, bound) for _ in range(length)]

    def maybe(self, probability: float = 0.3, /, **keys: Any) -> dict[str, Any]:
        """Each of the keys, with this probability."""
        return {key: value for key, value in keys.items() if self.chance(probability)}


def spaced(numbers: Iterable[float]) -> str:
    """Numbers as XML holds them."""
    return " ".join(map(str, numbers))
