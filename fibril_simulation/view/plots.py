"""Signals of one trace, or of two, on one time axis."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.figures import new_figure
from fibril_simulation.trace.compare import Divergence
from fibril_simulation.trace.reader import Trace
from fibril_simulation.view.series import Gathered, Panel, gather, panels_of

_MAX_MARKED_ROWS = 16
_MAX_EVENT_LINES = 30
_STYLES: dict[str, dict[str, Any]] = {
    "raw": {"alpha": 0.35, "linewidth": 3},
    "command": {"alpha": 0.35, "linewidth": 3},
    "applied": {"alpha": 0.35, "linewidth": 3},
    "acquired": {"linestyle": "", "marker": ".", "markersize": 3},
}


def default_selectors(trace: Trace) -> list[str]:
    """The first few actuators or, with none, the first joint."""
    return [f"actuator:{each}" for each in trace.layout.endpoints[:3]] or [
        each.selector for each in trace.layout.columns[:1]
    ]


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
    """A second trace is drawn dashed. `progress` is told how many frames have been read."""
    spans = [
        (trace.layout.time_of(ticks[0]), trace.layout.time_of(ticks[-1]))
        for trace in traces
        if (ticks := trace.window(start, end))
    ]
    if not spans:
        raise InputError(
            f"there is no frame in that window; the trace lasts {traces[0].duration} s", file=traces[0].path
        )
    first, last = min(each[0] for each in spans), max(each[1] for each in spans)
    panels = [panels_of(trace.layout, selectors) for trace in traces]
    done = [0, len(traces[0].window(start, end))]
    runs = [
        gather(trace.frames(start, end), own, last - first, lambda count, before=before: progress(before + count))  # type: ignore[misc]
        for trace, own, before in zip(traces, panels, done, strict=False)
    ]
    rows = list(dict.fromkeys(name for run in runs for name in run.marks))[:_MAX_MARKED_ROWS]
    heights = [0.25 + 0.2 * len(rows)] * bool(rows) + [1.9] * len(panels[0])
    with new_figure(output, 11, sum(heights) + 1) as figure:
        axes = list(figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0])
        for axis, versions in zip(axes[bool(rows) :], zip(*panels, strict=False), strict=False):
            _draw_panel(axis, versions, runs)
        if rows:
            _draw_marks(axes, rows, runs)
        title = " and, dashed, ".join(trace.path.name for trace in traces)
        if divergence is not None:
            title += f"\nfirst divergence at {divergence.time} s: {divergence.stage}, {divergence.field}"
            for axis in axes:
                axis.axvline(divergence.time, color="red", linewidth=1)
        margin = (last - first) / 200 or traces[0].layout.timestep
        axes[-1].set(xlabel="time (s)", xlim=(first - margin, last + margin))
        figure.suptitle(title, fontsize="medium")


def _draw_panel(axis: Any, versions: Sequence[Panel], runs: Sequence[Gathered]) -> None:
    for second, (panel, run) in enumerate(zip(versions, runs, strict=True)):
        colours = itertools.count()
        for line in panel.lines:
            times, values = run.envelopes[id(line)].points()
            for index, (element, column) in enumerate(zip(line.elements, values.T, strict=True)):
                style = {"linewidth": 1, "color": f"C{index if len(line.elements) > 1 else next(colours)}"}
                style |= _STYLES.get(line.label, {})
                if second:
                    style |= {"marker": "x"} if "marker" in style else {"linestyle": "--"}
                label = " ".join(filter(None, (element, line.label)))
                column = np.where(np.isfinite(column), column, np.nan)
                axis.plot(times, column, drawstyle="steps-post", label=None if second else label, **style)
    axis.set_title(versions[0].title, loc="left", fontsize="medium")
    axis.set_ylabel(versions[0].unit)
    axis.grid(alpha=0.3)
    if count := len(axis.get_legend_handles_labels()[1]):
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False, ncols=(count + 8) // 9)


def _draw_marks(axes: Sequence[Any], rows: Sequence[str], runs: Sequence[Gathered]) -> None:
    for marker, run in zip("|x", runs, strict=False):
        for row, name in enumerate(rows):
            times, event = run.marks.get(name, []), name.startswith("event ")
            axes[0].plot(times, [row] * len(times), marker, color="C4" if event else "0.2", markersize=7)
            for axis, time in itertools.product(axes[1:], times if event and len(times) <= _MAX_EVENT_LINES else ()):
                axis.axvline(time, color="C4", linewidth=0.7, linestyle=":")
    axes[0].set_yticks(range(len(rows)), rows, fontsize="small")
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    axes[0].grid(alpha=0.3)
