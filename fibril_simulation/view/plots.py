"""Signals of one trace, or of two, on one time axis."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.figures import new_figure
from fibril_simulation.layout import Layout
from fibril_simulation.run.expectations import NOTE
from fibril_simulation.trace.compare import Divergence
from fibril_simulation.trace.reader import Trace
from fibril_simulation.view.series import Gathered, Panel, gather, panels_of

_MAX_MARKED_ROWS = 16
_MAX_FAILURES = 4
_MAX_EVENT_LINES = 30
_MAX_LABEL_CHARACTERS = 44
_PANEL_INCHES = 1.9
_LEGEND_ROWS = 9
_SECOND_RUN_COLOUR = "0.5"
_MARK_STYLES: dict[str, dict[str, Any]] = {
    "failure": {"color": "#c62828", "marker": "X", "markersize": 11},
    "event": {"color": "#6a3fa0", "marker": "D", "markersize": 6},
    "input": {"color": "0.15", "marker": "|", "markersize": 7},
}
_STYLES: dict[str, dict[str, Any]] = {
    "raw": {"alpha": 0.35, "linewidth": 3},
    "command": {"alpha": 0.35, "linewidth": 3},
    "applied": {"alpha": 0.35, "linewidth": 3},
    "acquired": {"linestyle": "", "marker": ".", "markersize": 3},
}


class FailedMoment(NamedTuple):
    """A moment at which a run went wrong."""

    time: float
    caption: str


def failures_of(trace: Trace) -> list[FailedMoment]:
    """The expectations that failed at a time that the run reached, and the error that ended it. Earliest first."""
    outcomes = [each for note in trace.notes if note.kind == NOTE for each in note.data["outcomes"]]
    failures = [
        FailedMoment(each["time"], f"failed: {each['name']}")
        for each in outcomes
        if not each["passed"] and each["time"] is not None and each["time"] <= trace.duration
    ]
    if trace.failure:
        failures.append(FailedMoment(trace.duration, "the run failed"))
    return sorted(failures)


def default_selectors(layout: Layout) -> list[str]:
    """The first few actuators or, with none, the first joint."""
    if layout.endpoints:
        return [f"actuator:{each}" for each in layout.endpoints[:3]]
    return [each.selector for each in layout.columns[:1]]


def plot_traces(
    traces: Sequence[Trace],
    selectors: Sequence[str],
    output: Path | IO[bytes],
    *,
    start: float | None = None,
    end: float | None = None,
    divergence: Divergence | None = None,
    progress: Callable[[int], object] = lambda _done: None,
) -> None:
    """Draw one trace, and a second one dashed. `progress` is told how many frames have been read."""
    first, last = _time_span(traces, start, end)
    panels = [panels_of(trace.layout, selectors) for trace in traces]
    runs, frames_read = [], 0
    for trace, own_panels in zip(traces, panels, strict=True):
        runs.append(gather(trace.frames(start, end), own_panels, last - first, progress, frames_read))
        frames_read += len(trace.window(start, end))

    names = trace_names(traces)
    failures = [failures_of(trace) for trace in traces]
    rows = _mark_rows(runs, names, failures)
    heights = [_PANEL_INCHES] * len(panels[0])
    if rows:
        heights.insert(0, 0.25 + 0.2 * len(rows))
    with new_figure(output, 11, sum(heights) + 1) as figure:
        axes = list(figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0])
        signal_axes = axes[1:] if rows else axes
        for axis, *versions in zip(signal_axes, *panels, strict=False):
            _draw_panel(axis, versions, runs)
        if rows:
            _draw_marks(axes[0], signal_axes, rows)

        title = " and, dashed, ".join(names)
        if divergence is not None and divergence.is_missing_frame:
            title += f"\nthe runs agree until the shorter one ends at {min(each.duration for each in traces)} s"
        elif divergence is not None:
            title += f"\nfirst divergence at {divergence.time} s: {divergence.stage}, {divergence.field} (black line)"
            for axis in axes:
                axis.axvline(divergence.time, color="black", linewidth=1)
        margin = (last - first) / 200 or traces[0].layout.timestep
        axes[-1].set(xlabel="time (s)", xlim=(first - margin, last + margin))
        figure.suptitle(title, fontsize="medium")


def _time_span(traces: Sequence[Trace], start: float | None, end: float | None) -> tuple[float, float]:
    """The first and last time in the window that any of the traces has."""
    times = []
    for trace in traces:
        if ticks := trace.window(start, end):
            times += [trace.layout.time_of(ticks[0]), trace.layout.time_of(ticks[-1])]
    if not times:
        problem = f"there is no frame in that window; the trace lasts {traces[0].duration} s"
        raise InputError(problem, file=traces[0].path)
    return min(times), max(times)


def trace_names(traces: Sequence[Trace]) -> list[str]:
    """The traces' file names, with their folders where that is needed to tell them apart."""
    names = [trace.path.name for trace in traces]
    if len(set(names)) < len(names):
        return [str(Path(*trace.path.absolute().parts[-2:])) for trace in traces]
    return names


def _draw_panel(axis: Any, versions: Sequence[Panel], runs: Sequence[Gathered]) -> None:
    for panel, run in zip(versions, runs, strict=True):
        is_second = run is not runs[0]
        colours = itertools.count()
        for line in panel.lines:
            times, values = run.envelopes[id(line)].points()
            for index, (element, column) in enumerate(zip(line.elements, values.T, strict=True)):
                colour = index if len(line.elements) > 1 else next(colours)
                style = {"linewidth": 1, "color": f"C{colour}"} | _STYLES.get(line.label, {})
                if not is_second:
                    style["label"] = f"{element} {line.label}".strip()
                elif "marker" in style:
                    style["marker"] = "x"
                else:
                    style["linestyle"] = "--"
                axis.plot(times, np.where(np.isfinite(column), column, np.nan), drawstyle="steps-post", **style)
    axis.set_title(versions[0].title, loc="left", fontsize="medium")
    axis.set_ylabel(versions[0].unit)
    axis.grid(alpha=0.3)
    if count := len(axis.get_legend_handles_labels()[1]):
        columns = math.ceil(count / _LEGEND_ROWS)
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False, ncols=columns)


class _MarkRow(NamedTuple):
    """One row of the strip above the signals: the times of one thing in one run."""

    label: str
    times: Sequence[float]
    kind: Literal["failure", "event", "input"]
    owner: str
    """The trace's name, if there are two."""
    is_second: bool


def _mark_rows(
    runs: Sequence[Gathered], names: Sequence[str], failures: Sequence[list[FailedMoment]]
) -> list[_MarkRow]:
    """The first run's rows and then the second's. In each, failures come first, then events, then inputs."""
    rows = []
    for run, name, own_failures in zip(runs, names, failures, strict=True):
        owner = name if len(runs) > 1 else ""
        is_second = run is not runs[0]
        own = [
            _MarkRow(each.caption, [each.time], "failure", owner, is_second) for each in own_failures[:_MAX_FAILURES]
        ]
        for label in sorted(run.marks, key=lambda label: not label.startswith("event ")):
            kind: Literal["event", "input"] = "event" if label.startswith("event ") else "input"
            own.append(_MarkRow(label, run.marks[label], kind, owner, is_second))
        rows += own[:_MAX_MARKED_ROWS]
    return rows


def _draw_marks(strip: Any, signal_axes: Sequence[Any], rows: Sequence[_MarkRow]) -> None:
    strip.set_yticks(range(len(rows)), [_shortened(row.label) for row in rows], fontsize="small")
    strip.set_ylim(len(rows) - 0.4, -0.6)
    strip.grid(alpha=0.3)
    for number, (row, label) in enumerate(zip(rows, strip.get_yticklabels(), strict=True)):
        style = _MARK_STYLES[row.kind]
        if row.is_second:
            style = style | {"markerfacecolor": "none"}
            if row.kind != "failure":
                style["color"] = _SECOND_RUN_COLOUR
        strip.plot(row.times, [number] * len(row.times), linestyle="", **style)
        label.set(color=style["color"], fontweight="bold" if row.kind == "failure" else "normal")
        if row.owner:
            place = strip.get_yaxis_transform()
            strip.text(1.01, number, row.owner, transform=place, color=style["color"], fontsize="small", va="center")
        for axis in signal_axes:
            if row.kind == "failure":
                axis.axvline(row.times[0], color=style["color"], linewidth=2, linestyle="--" if row.is_second else "-")
            elif row.kind == "event" and not row.is_second and len(row.times) <= _MAX_EVENT_LINES:
                for time in row.times:
                    axis.axvline(time, color=style["color"], linewidth=0.7, linestyle=":")


def _shortened(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_CHARACTERS else label[: _MAX_LABEL_CHARACTERS - 3] + "..."
