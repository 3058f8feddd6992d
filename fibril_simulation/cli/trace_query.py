"""`fibril_sim trace query`: its window, and its rows streamed as a table, JSON or CSV."""

from __future__ import annotations

import csv
import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from fibril_simulation.cli.json_output import json_stream
from fibril_simulation.cli.output import say, warn
from fibril_simulation.cli.trace_table import print_table
from fibril_simulation.cli.trace_values import brief, stamp_text
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Layout
from fibril_simulation.plain import printable, spreadsheet_cell, strict
from fibril_simulation.run.stopping import Stopped
from fibril_simulation.signals import Signal, find_signal
from fibril_simulation.trace.contacts import pair_name
from fibril_simulation.trace.differences import element_name
from fibril_simulation.trace.incidents import TickLog
from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.overview import Overview
from fibril_simulation.trace.query import Query, Row, run_query, sample_fields
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.stack_log import LOG_EVENT, log_events

_STAMP = re.compile(r"\[?(\d{1,20}(?:\.\d{0,12})?)\]?")
# A larger stamp is in nanoseconds. As seconds it would be three million years, and as nanoseconds it is about a day.
_MIN_NANOSECOND_STAMP = 10**14
_CONTACT_COLUMNS = (
    *("active", "distance", "adhesion"),
    *(f"position[{axis}]" for axis in "xyz"),
    *(f"wrench[{number}]" for number in range(6)),
    *(f"frame[{number}]" for number in range(9)),
)


def window_around(trace: Trace, stamp: str, around: float) -> tuple[float, float]:
    """The simulated seconds within `around` of a stamp, given in seconds or nanoseconds."""
    match = _STAMP.fullmatch(stamp.strip())
    if not match:
        raise InputError(f"--stamp is {stamp!r}; give seconds as a ROS log shows them, such as 1773480413.25")
    if not around >= 0:
        raise InputError(f"--around is {around}; give 0 or more seconds")
    stamps = trace.stamps
    if not stamps.marks:
        raise InputError("this trace is not of a live run, so it has no stamps; use --from and --to", file=trace.path)
    number = Decimal(match[1])
    times = stamps.times_at(int(number if number >= _MIN_NANOSECOND_STAMP else number * 10**9))
    if not times:
        known = [each for _, each in stamps.marks] + [stamps.stamp_at(trace.duration) or stamps.marks[0][1]]
        span = f"{stamp_text(min(known))} to {stamp_text(max(known))}"
        raise InputError(f"no frame bears the stamp {match[1]}; the run's stamps go from {span}", file=trace.path)
    print(f"stamp {match[1]} is {times[0]} s into the run", file=sys.stderr)
    if len(times) > 1:
        warn(f"the clock was rewound, and that stamp came again at {brief(times[1:])} s; reach those with --from")
    return times[0] - around, times[0] + around


def print_query(trace: Trace, asked: Query, style: Literal["table", "json", "csv"], *, context: bool = False) -> None:
    """With `context`, add what the default query shows, and the two ends of the window."""
    layout = trace.layout
    query = asked.or_overview(layout)
    if context:
        run_query(trace, asked)  # The overview replaces the inputs that were named, so check them first.
        query = replace(asked.with_overview(layout), with_ends=True)
    rows: Iterator[Row] = itertools.chain(run_query(trace, query), _failed_tick(trace, query))
    for name in query.events:
        if name not in (*layout.event_types, LOG_EVENT):
            warn(no_such("event type", name, layout.event_types, where="this run"))
    if (query.start, query.end) != (None, None) and not any(_failed_tick(trace, query)):
        trace.require_window(query.start, query.end)
    signals = [find_signal(layout, selector) for selector in query.signals]
    if style == "json":
        _print_json(trace, rows)
    elif style == "csv":
        _print_csv(layout, query, signals, rows)
    elif query != asked:
        _print_overview(trace, asked, query, signals, rows)
    elif not print_table(layout, signals, rows, {}):
        say("No frame matches.")


def _print_overview(trace: Trace, asked: Query, query: Query, signals: list[Signal], rows: Iterable[Row]) -> None:
    """The table without repeated commands, and with streams folded. It names the events `asked` for that are absent."""
    say("Inputs (without repeated commands), events and contact changes.")
    say("`fibril_sim trace info` lists what else can be selected.\n")
    absent = dict.fromkeys(name for name in asked.events if name != LOG_EVENT or not log_events(trace))

    def logs() -> Iterator[TickLog]:
        with suppress(DamagedTraceError):  # The rows report it, after all that can be read.
            for log in trace.logs(query.start, query.end):
                for event in log.events:
                    absent.pop(event.type, None)
                yield log

    overview = Overview(trace.layout, logs())
    window = trace.window(query.start, query.end)
    ends = (window.start, window.stop - 1) if query.with_ends else ()
    if not print_table(trace.layout, signals, overview.rows(rows, keep=ends), overview.starting_at):
        say("There is no input, event or change of contact in this time.")
    for name in absent:
        say(f"There is no event {name} in this time.")
    if trace.failure:
        say(f"The run FAILED: {trace.failure.message}")


def _failed_tick(trace: Trace, query: Query) -> Iterator[Row]:
    """A last row for the selected inputs of a tick that failed. That tick has no Frame, and so no other values."""
    failure = trace.failure
    if failure is None or failure.tick is None:
        return
    time = trace.layout.time_of(failure.tick)
    if (query.start is not None and time < query.start) or (query.end is not None and time > query.end):
        return
    inputs = [each for each in failure.inputs if each.id in query.inputs]
    if inputs:
        signals = {find_signal(trace.layout, selector).selector: None for selector in query.signals}
        yield Row(
            failure.tick,
            time,
            signals,
            contacts=[],
            contact_changes=[],
            inputs=inputs,
            devices=[],
            events=[],
            domains=[],
        )


def _print_json(trace: Trace, rows: Iterable[Row]) -> None:
    """Print one document, a row at a time, so that a long trace needs little memory."""
    ending, out = "", json_stream()
    out.write(f'{{"complete": {json.dumps(trace.complete)}, "frames": [')
    try:
        for number, row in enumerate(rows):
            document = row._asdict() | {
                "contact_changes": [{"pair": pair, "touching": touching} for pair, touching in row.contact_changes],
                "inputs": [each._asdict() for each in row.inputs],
                "devices": [
                    {
                        "id": sample.source,
                        "phase": sample.phase,
                        "acquired_tick": sample.acquired_tick,
                        "value": sample_fields(trace.layout, sample),
                    }
                    for sample in row.devices
                ],
                "events": [each._asdict() for each in row.events],
                "domains": [each._asdict() for each in row.domains],
            }
            out.write((",\n" if number else "\n") + json.dumps(strict(document), allow_nan=False))
    except (InputError, Stopped) as error:
        # Rows are already out, so the document is closed, and says why it stops short.
        ending = f', "error": {json.dumps(str(error))}'
        raise
    finally:
        out.write(f"\n]{ending}}}\n")
        out.flush()


def _print_csv(layout: Layout, query: Query, signals: list[Signal], rows: Iterable[Row]) -> None:
    """A line for each record, or for the frame if it has none. Each line has the frame's signals."""
    record_columns = _record_columns(query)
    names = [element_name(each.selector, n, each.size, each.labels) for each in signals for n in range(each.size)]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_csv_cell, ["time", *names, *record_columns]))
    for row in rows:
        cells: list[float | None] = [row.time]
        for signal in signals:
            value = row.signals[signal.selector]
            cells += [None] * signal.size if value is None else np.ravel(value).tolist()
        for record in list(_csv_records(layout, row)) or [{}]:
            writer.writerow([*cells, *(_csv_cell(record.get(column)) for column in record_columns)])


def _record_columns(query: Query) -> list[str]:
    columns = []
    if query.selects_records:
        columns += ["record", "name", "value"]
    if query.inputs or query.events:
        columns += ["origin"]
    if query.devices:
        columns += ["phase", "acquired_tick"]
    if query.lists_contacts:
        columns += _CONTACT_COLUMNS
    return columns


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | tuple | bool):
        return json.dumps(strict(value))
    if isinstance(value, str):
        return printable(spreadsheet_cell(value))
    return value


def _csv_records(layout: Layout, row: Row) -> Iterator[dict[str, Any]]:
    for each in row.inputs:
        yield {"record": "input", "name": each.id, "value": each.value, "origin": each.origin}
    for contact in row.contacts:
        numbers = [contact["active"], contact["distance"], contact["adhesion"]]
        numbers += contact["position"] + contact["wrench"] + contact["frame"]
        yield {"record": "contact", "name": pair_name(contact), **dict(zip(_CONTACT_COLUMNS, numbers, strict=True))}
    for pair, touching in row.contact_changes:
        yield {"record": "contact", "name": pair, "value": "touching" if touching else "parted"}
    for sample in row.devices:
        yield {"record": "device", "name": sample.source, "value": sample_fields(layout, sample), **sample._asdict()}
    for event in row.events:
        yield {"record": "event", "name": event.type, "value": event.data, "origin": event.domain}
    for domain in row.domains:
        yield {"record": "domain", "name": domain.id, "value": domain.state}
