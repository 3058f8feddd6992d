"""The search for a least set of items that still has some effect: Zeller's delta debugging."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def least_set(items: Sequence[Item], first_with_effect: Callable[[list[list[Item]]], int | None]) -> list[Item]:
    """Remove all the items, or else halves, quarters and so on, until no single one can go. Earlier ones go first.

    All of `items` together must have the effect. `first_with_effect` is given sets that it may try in parallel, and
    returns the index of the first that has the effect too, or None.
    """
    kept = list(items)
    size = len(kept)
    while kept:
        choices = [kept[:start] + kept[start + size :] for start in range(0, len(kept), size)]
        chosen = first_with_effect(choices)
        if chosen is not None:
            kept = choices[chosen]
            size = min(size, len(kept))
        elif size == 1:
            break
        else:
            size = (size + 1) // 2
    return kept
