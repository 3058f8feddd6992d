"""One HTML file that tells a run's story, to attach to a bug."""

from __future__ import annotations

import base64
import io
import json
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.plain import strict
from fibril_simulation.record import flatten
from fibril_simulation.run.expectations import NOTE
from fibril_simulation.run.model_differences import run_differences
from fibril_simulation.run.replay import inspected_plan
from fibril_simulation.studies.explain.explanation import Explanation
from fibril_simulation.trace.compare import Divergence, compare_traces
from fibril_simulation.trace.query import Changes, outcome_options
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.stack_log import LOG_EVENT, log_events
from fibril_simulation.view.plots import default_selectors, failures_of, plot_traces
from fibril_simulation.view.series import panels_of
from fibril_simulation.view.video import Studio, write_png

_MAX_OF_A_KIND = 50
_MAX_LOG_LINES = 200
_MAX_FAILURE_STILLS = 3
_MAX_CHARACTERS = 300


class _Still(NamedTuple):
    time: float
    caption: str
    png: str
    """Base64."""


class _TimelineRow(NamedTuple):
    time: float
    kind: str
    name: str
    value: Any


def report_html(
    trace: Trace,
    reference: Trace | None,
    selectors: Sequence[str],
    manifest: Path | None,
    progress: Callable[[int], object],
    explanation: Explanation | None = None,
) -> str:
    """The report of `trace`, compared with `reference` if given. `progress` counts up to twice the traces' frames."""
    jinja2 = import_extra("jinja2", "view")
    notes: dict[str, dict[str, Any]] = {note.kind: note.data for note in trace.notes}
    outcomes = notes.get(NOTE, {}).get("outcomes", ())
    failed = [{**each, "query": outcome_options(each)} for each in outcomes if not each["passed"]]
    traces, comparison, differences = [trace], None, []
    if reference is not None:
        traces.append(reference)
        comparison = compare_traces(reference, trace)
        differences = [astuple(each) for each in run_differences(reference.header, trace.header)]
    divergence = comparison.divergence if comparison else None

    plot = io.BytesIO()
    if trace.frame_count:
        suspects = [*(explanation.signals if explanation else ()), *_suspects(trace, failed, divergence)]
        chosen = selectors or [each for each in dict.fromkeys(suspects) if _all_have(traces, each)]
        drawn = traces if all(_all_have(traces, each) for each in chosen) else [trace]
        plot_traces(drawn, chosen, plot, divergence=divergence, progress=progress)
    stills, no_stills = _stills(trace, manifest, _moments(trace, divergence))
    frames_plotted = sum(each.frame_count for each in traces)
    timeline, left_out = _timeline(trace, lambda tick: progress(frames_plotted + tick))

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "text": _text,
        "by_file_name": lambda command: _by_file_name(command, traces),
        "query": lambda options: shlex.join(("fibril_sim", "trace", "query", trace.path.name, *options)),
    }
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    provenance = {key: value for key, value in strict(trace.provenance).items() if key != "settings"}
    page: str = template.render(
        trace=trace,
        explanation=explanation,
        failure=notes.get("failure", {}).get("message"),
        outcomes=outcomes,
        failed=failed,
        reference=reference,
        comparison=comparison,
        differences=differences,
        plot=_encoded(plot),
        stills=stills,
        no_stills=no_stills,
        timeline=timeline,
        left_out=left_out,
        provenance=[(key, value) for key, value in flatten(provenance) if value not in ("", {})],
        settings=trace.provenance.settings.items(),
    )
    return page


def _suspects(trace: Trace, failed: Sequence[Any], divergence: Divergence | None) -> list[str]:
    """What to plot when the user names nothing: the signals that failed or diverged, and then the usual ones."""
    queries = [each["query"] for each in failed[:4]]
    if divergence:
        queries.append(divergence.query)
    signals = [query[query.index("--signal") + 1] for query in queries if "--signal" in query]
    return signals + default_selectors(trace.layout)


def _all_have(traces: Sequence[Trace], selector: str) -> bool:
    try:
        for trace in traces:
            panels_of(trace.layout, [selector])
    except InputError:
        return False
    return True


def _moments(trace: Trace, divergence: Divergence | None) -> dict[float, str]:
    """The times that get a still, with their captions. Where two fall together, the more telling caption wins."""
    moments = {0.0: "the start", trace.duration / 2: "halfway", trace.duration: "the end"}
    if divergence and not divergence.is_missing_frame:
        moments[divergence.time] = "the first divergence"
    return moments | dict(failures_of(trace)[:_MAX_FAILURE_STILLS])


def _stills(trace: Trace, manifest: Path | None, moments: dict[float, str]) -> tuple[list[_Still], str]:
    """A picture of each moment; or no pictures, and the reason."""
    stills = []
    try:
        with Studio(trace, inspected_plan(trace, manifest), (480, 300)) as studio:
            for time, caption in sorted(moments.items()):
                for image in studio.images([time]):
                    picture = io.BytesIO()
                    write_png(image, picture)
                    stills.append(_Still(time, caption, _encoded(picture)))
    except InputError as error:
        return [], str(error)
    return stills, ""


def _timeline(trace: Trace, progress: Callable[[int], object]) -> tuple[list[_TimelineRow], dict[str, int]]:
    """The inputs that changed something, the faults and the events; and how many rows of each name were left out."""
    rows = []
    counts: Counter[str] = Counter()
    changes = Changes()
    for log in trace.logs():
        time = trace.layout.time_of(log.tick)
        found = []
        for each in changes.of(log):
            found.append(_TimelineRow(time, "fault" if ":" in each.id else "input", each.id, each.value))
        for event in log.events:
            found.append(_TimelineRow(time, "event", event.type, {"domain": event.domain, **event.data}))
        for row in found:
            counts[row.name] += 1
            if counts[row.name] <= _MAX_OF_A_KIND:
                rows.append(row)
        progress(log.tick)
    left_out = {name: count - _MAX_OF_A_KIND for name, count in counts.items() if count > _MAX_OF_A_KIND}
    lines = [
        _TimelineRow(trace.layout.time_of(tick), LOG_EVENT, event.domain, "{level}: {message}".format(**event.data))
        for tick, events in sorted(log_events(trace).items())
        for event in events
    ]
    if len(lines) > _MAX_LOG_LINES:
        left_out[LOG_EVENT] = len(lines) - _MAX_LOG_LINES
    # The last lines are the nearest to a failure.
    return sorted(rows + lines[-_MAX_LOG_LINES:], key=lambda row: row.time), left_out


def _by_file_name(command: str, traces: Sequence[Trace]) -> str:
    """A report travels with its traces, so its commands name no folder."""
    names = {str(each.path): each.path.name for each in traces}
    return shlex.join(names.get(word, word) for word in shlex.split(command))


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(strict(value), ensure_ascii=False)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]} ..."


def _encoded(picture: io.BytesIO) -> str:
    return base64.b64encode(picture.getvalue()).decode()
