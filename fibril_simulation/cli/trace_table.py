"""A query's rows for people: signals in columns, and each record on a line of its own."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from rich.cells import cell_len

from fibril_simulation.cli.output import say
from fibril_simulation.cli.trace_values import MAX_ELEMENTS, brief
from fibril_simulation.layout import Layout
from fibril_simulation.signals import Signal
from fibril_simulation.trace.contacts import pair_name
from fibril_simulation.trace.overview import Fold
from fibril_simulation.trace.query import Row, sample_fields
from fibril_simulation.trace.stack_log import LOG_EVENT

# Rows are streamed, so a column is as wide as its widest possible value.
_NUMBER_WIDTH = len("-1.23456e-05")
_SUMMARY_WIDTH = len("(1081 values, 0.123456 to 12.3456, 1000 not finite)")


def print_table(
    layout: Layout, signals: list[Signal], rows: Iterator[Row], folds: Mapping[int, Sequence[Fold]]
) -> bool:
    """`folds` are by the tick of the row that shows them. Returns false, and prints nothing, if there is no row."""
    first = next(rows, None)
    if first is None:
        return False
    decimals = max(-int(Decimal(f"{layout.timestep:.6g}").as_tuple().exponent), 0)
    titles = [f"{each.selector} ({each.unit})" if each.unit else each.selector for each in signals]
    labels = [_elements(each.labels or map(str, range(each.size))) if _is_split(each) else "" for each in signals]
    widths = [max(cell_len(title), _width(each)) for title, each in zip(titles, signals, strict=True)]

    def line(time: str, tick: str, text: str) -> None:
        say(f"{time:>9} {tick:>7}  {text}".rstrip())

    def columns(cells: Iterable[str]) -> str:
        return "  ".join(map(_padded, cells, widths))

    indent = "  " if signals else ""
    line("time (s)", "frame", columns(titles))
    if any(labels):
        line("", "", columns(labels))
    for row in itertools.chain([first], rows):
        folded = [_fold_line(layout, fold) for fold in folds.get(row.tick, ())]
        texts = [indent + each for each in (*folded, *_record_lines(layout, row))]
        if signals:
            texts.insert(0, columns(map(_cell, signals, row.signals.values())))
        line(f"{row.time:.{decimals}f}", str(row.tick), texts[0] if texts else "-")
        for text in texts[1:]:
            line("", "", text)
    return True


def _fold_line(layout: Layout, fold: Fold) -> str:
    until = f"until {layout.time_of(fold.last_tick)} s"
    if fold.kind == "input":
        values = f"first {brief(fold.first)}, last {brief(fold.last)}"
        return f"stream   {fold.name}  {fold.count} inputs {until}, {values}  from {fold.origin}"
    return f"events   {fold.name}  {fold.count} times {until}, first {brief(fold.first)}  from {fold.origin}"


def _is_split(signal: Signal) -> bool:
    """Whether each element gets a column of its own."""
    return not signal.scalar and signal.size <= MAX_ELEMENTS


def _width(signal: Signal) -> int:
    return (_NUMBER_WIDTH + 1) * signal.size - 1 if signal.size <= MAX_ELEMENTS else _SUMMARY_WIDTH


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _elements(cells: Iterable[str]) -> str:
    """The headings of a signal's elements. A long one keeps its end, where names such as `wheel_front_left` differ."""
    fitted = (each if len(each) <= _NUMBER_WIDTH else f"…{each[1 - _NUMBER_WIDTH :]}" for each in cells)
    return " ".join(_padded(each, _NUMBER_WIDTH) for each in fitted)


def _cell(signal: Signal, value: Any) -> str:
    if value is None or not _is_split(signal):
        return brief(value)
    return " ".join(brief(each).ljust(_NUMBER_WIDTH) for each in value.tolist())


def _record_lines(layout: Layout, row: Row) -> Iterator[str]:
    """A line for each record of a row, in the order of the tick's stages."""
    for each in row.inputs:
        value = "" if each.value is None else f" = {brief(each.value)}"
        yield f"input    {each.id}{value}  from {each.origin}"
    pairs: dict[str, list[dict[str, Any]]] = {}
    for contact in row.contacts:
        pairs.setdefault(pair_name(contact), []).append(contact)
    for pair, points in pairs.items():
        yield f"contact  {pair}  {_pair_summary(points)}"
    for pair, touching in row.contact_changes:
        yield f"contact  {pair}  {'touching' if touching else 'parted'}"
    for sample in row.devices:
        age = f" (from frame {sample.acquired_tick})" if sample.acquired_tick != row.tick else ""
        yield f"device   {sample.source}  {sample.phase:9}  {brief(sample_fields(layout, sample))}{age}"
    for event in row.events:
        data = (
            "{level}: {message}".format(**event.data)
            if event.type == LOG_EVENT and event.from_engine
            else brief(event.data)
        )
        yield f"event    {event.type}  {data}  from {event.domain}"
    for domain in row.domains:
        yield f"domain   {domain.id}  {brief(domain.state)}"


def _pair_summary(points: list[dict[str, Any]]) -> str:
    """The forces of all the points of one pair together. Friction is summed as vectors, in the world frame."""
    active = [each for each in points if each["active"]]
    parts = ["inactive"]
    with np.errstate(all="ignore"):
        if active:
            friction = sum(np.dot(each["wrench"][1:3], np.reshape(each["frame"], (3, 3))[1:]) for each in active)
            normal = sum(each["wrench"][0] for each in active)
            parts = [f"normal {normal:.4g} N", f"friction {round(float(np.linalg.norm(friction)), 6):.4g} N"]
        centre = np.mean([each["position"] for each in points], axis=0)
    adhesion = sum(each["adhesion"] for each in points)
    if adhesion:
        parts.append(f"adhesion {adhesion:.4g} N")
    parts.append(f"distance {min(each['distance'] for each in points):.3g} m")
    where = "at"
    if len(points) > 1:
        idle = f" ({len(points) - len(active)} inactive)" if 0 < len(active) < len(points) else ""
        where = f"{len(points)} points{idle} around"
    return f"{', '.join(parts)}, {where} [{', '.join(f'{each:z.3f}' for each in centre.tolist())}]"
