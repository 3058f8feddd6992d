"""Finds the differences between two values of one kind: numbers, JSON values, samples or contacts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.frame import Frame, Sample
from fibril_simulation.layout import Source
from fibril_simulation.trace.contacts import contact_names, pair_name
from fibril_simulation.trace.schema import PHASES

ABSENT = "absent"
PRESENT = "present"

_CONTACT_LABELS = {
    "position": ("x", "y", "z"),
    "distance": (),
    "frame": (),
    "wrench": (),
    "adhesion": (),
}


class Difference(NamedTuple):
    """A field whose two values differ. `query` holds the options of `trace query` that show it."""

    field: str
    expected: Any
    actual: Any
    query: tuple[str, ...] = ()


def first_unequal(expected: NDArray[Any], actual: NDArray[Any], tolerance: float) -> int | None:
    """The flat index of the first pair further apart than `tolerance`. NaN equals NaN only, an infinity itself only."""
    with np.errstate(all="ignore"):
        left, right = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
        close = (np.abs(left - right) <= tolerance) & np.isfinite(left) & np.isfinite(right)
        equal = close | (left == right) | (np.isnan(left) & np.isnan(right))
    return None if equal.all() else int(equal.argmin())


def element_name(selector: str, index: int, size: int, labels: Sequence[str]) -> str:
    """The selector of one element of a signal, such as `body:payload.position[z]`."""
    if len(labels) == size:
        return f"{selector}[{labels[index]}]"
    return selector if size == 1 else f"{selector}[{index}]"


def value_differences(path: str, expected: Any, actual: Any, tolerance: float | None) -> Iterator[Difference]:
    """Compare two JSON values. Floats are skipped if `tolerance` is None. Two integers must be exactly equal."""
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key in {**expected, **actual}:
            if key in expected and key in actual:
                yield from value_differences(f"{path}.{key}", expected[key], actual[key], tolerance)
            else:
                yield Difference(f"{path}.{key}", expected.get(key, ABSENT), actual.get(key, ABSENT))
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple) and len(expected) == len(actual):
        for index, (left, right) in enumerate(zip(expected, actual, strict=True)):
            yield from value_differences(f"{path}[{index}]", left, right, tolerance)
    elif not _leaves_agree(expected, actual, tolerance):
        yield Difference(path, expected, actual)


def _leaves_agree(expected: Any, actual: Any, tolerance: float | None) -> bool:
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    numbers = isinstance(expected, int | float) and isinstance(actual, int | float)
    if not numbers or (isinstance(expected, int) and isinstance(actual, int)):
        return bool(expected == actual)
    both_nan = expected != expected and actual != actual
    if tolerance is None or expected == actual or both_nan:
        return True
    # An infinity, or an integer too large for a float, is within no tolerance of anything else.
    return bool(abs(expected) < 1e308 and abs(actual) < 1e308 and math.fabs(expected - actual) <= tolerance)


def sample_differences(
    kind: str,
    sources: Mapping[str, Source],
    expected: Sequence[Sample],
    actual: Sequence[Sample],
    tolerance: float | None,
) -> Iterator[Difference]:
    """Compare the Samples of `sources`, phase by phase. If `tolerance` is None, compare only their timing."""
    if len(expected) == len(actual) and all(
        a[:3] == b[:3] and (tolerance is None or a.data.tobytes() == b.data.tobytes())
        for a, b in zip(expected, actual, strict=True)
    ):
        return
    for phase in PHASES:
        suffix = f" ({phase})" if kind == "device" else ""
        for name in dict.fromkeys(each.source for each in (*expected, *actual) if each.phase == phase):
            if name not in sources:
                continue
            left = [each for each in expected if each.source == name and each.phase == phase]
            right = [each for each in actual if each.source == name and each.phase == phase]
            left_ticks, right_ticks = _acquired_ticks(left), _acquired_ticks(right)
            query = ("--device", name)
            if left_ticks != right_ticks:
                yield Difference(f"{kind}:{name}.acquired_tick{suffix}", left_ticks, right_ticks, query)
            elif tolerance is not None:
                for a, b in zip(left, right, strict=True):
                    for found in _field_differences(f"{kind}:{name}", sources[name], a, b, tolerance):
                        yield found._replace(field=found.field + suffix, query=query)


def _acquired_ticks(samples: Sequence[Sample]) -> int | list[int] | str:
    """When the Samples were acquired, in the form that a Difference shows."""
    ticks = [each.acquired_tick for each in samples]
    if len(ticks) == 1:
        return ticks[0]
    return ticks or ABSENT


def _field_differences(prefix: str, source: Source, a: Sample, b: Sample, tolerance: float) -> Iterator[Difference]:
    for field in source.fields:
        left, right = source.view(a.data, field).ravel(), source.view(b.data, field).ravel()
        if (at := first_unequal(left, right, tolerance)) is not None:
            name = element_name(f"{prefix}.{field.name}", at, field.size, field.labels)
            yield Difference(name, left[at].item(), right[at].item())


def contact_differences(expected: Frame, actual: Frame, tolerance: float) -> Iterator[Difference]:
    """Compare two frames' contacts. They are matched by the names of their sides, and then by their order."""
    left, right = _by_pair(expected), _by_pair(actual)
    for pair in {**left, **right}:
        ours, theirs = left.get(pair, []), right.get(pair, [])
        names = (ours or theirs)[0][0]
        query = ("--contact", names["bodies"][1] or names["flexes"][1] or "")
        if len(ours) != len(theirs):
            yield Difference(f"contact:{pair}.count", len(ours), len(theirs), query)
            continue
        for number, ((a_names, a), (b_names, b)) in enumerate(zip(ours, theirs, strict=True)):
            path = element_name(f"contact:{pair}", number, len(ours), ())
            a_facts = {**a_names, "active": bool(a["active"]), "dimension": int(a["dimension"])}
            b_facts = {**b_names, "active": bool(b["active"]), "dimension": int(b["dimension"])}
            yield from (each._replace(query=query) for each in value_differences(path, a_facts, b_facts, None))
            for part, labels in _CONTACT_LABELS.items():
                x, y = np.ravel(a[part]), np.ravel(b[part])
                if (at := first_unequal(x, y, tolerance)) is not None:
                    yield Difference(
                        element_name(f"{path}.{part}", at, x.size, labels), x[at].item(), y[at].item(), query
                    )


def _by_pair(frame: Frame) -> dict[str, list[tuple[dict[str, list[str | None]], np.void]]]:
    pairs: dict[str, list[tuple[dict[str, list[str | None]], np.void]]] = {}
    for contact in frame.contacts:
        names = contact_names(frame.layout, contact)
        pairs.setdefault(pair_name(names), []).append((names, contact))
    return pairs
