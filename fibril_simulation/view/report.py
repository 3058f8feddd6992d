"""One HTML file that tells a run's story, to attach to a bug."""

from __future__ import annotations

import base64
import io
import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import astuple
from importlib import resources
from pathlib import Path
from typing import Any

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.plain import strict
from fibril_simulation.record import flatten
from fibril_simulation.run.expectations import NOTE
from fibril_simulation.run.replay import inspected_plan
from fibril_simulation.trace.compare import Divergence, compare_frames, provenance_differences
from fibril_simulation.trace.query import Changes
from fibril_simulation.trace.reader import Trace
from fibril_simulation.view.plots import default_selectors, plot_traces
from fibril_simulation.view.series import panels_of
from fibril_simulation.view.video import Studio, write_png

_MAX_OF_A_KIND = 50
_MAX_STILLS = 6
_MAX_CHARACTERS = 300


def report_html(
    trace: Trace,
    reference: Trace | None,
    selectors: Sequence[str],
    manifest: Path | None,
    progress: Callable[[int], object],
) -> str:
    """`progress` counts up to twice the frames of the traces."""
    jinja2 = import_extra("jinja2", "view")
    notes: dict[str, dict[str, Any]] = {note.kind: note.data for note in trace.notes}
    outcomes = notes.get(NOTE, {}).get("outcomes", ())
    failed = [each for each in outcomes if not each["passed"]]
    comparison = reference and compare_frames(reference.frames(), trace.frames())
    divergence = comparison.divergence if comparison else None
    traces = [trace, reference] if reference else [trace]

    plot = io.BytesIO()
    if trace.frame_count:
        chosen = selectors or [each for each in _suspects(trace, failed, divergence) if _has(traces, each)]
        plot_traces(
            traces if all(_has(traces, each) for each in chosen) else [trace],
            chosen,
            plot,
            divergence=divergence,
            progress=progress,
        )
    moments = {"the start": 0.0} | {
        f"failed: {each['name']}": each["time"] for each in failed if each["time"] is not None
    }
    moments |= {"the first divergence": divergence.time} if divergence else {}
    moments = dict(list(moments.items())[: _MAX_STILLS - 2]) | {
        "halfway": trace.duration / 2,
        "the end": trace.duration,
    }
    stills, no_stills = _stills(trace, manifest, moments)
    timeline, left_out = _timeline(trace, lambda tick: progress(sum(each.frame_count for each in traces) + tick))

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "text": _text,
        "query": lambda options: shlex.join(("fibril_sim", "trace", "query", trace.path.name, *options)),
    }
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    provenance = {key: value for key, value in strict(trace.provenance).items() if key != "settings"}
    page: str = template.render(
        trace=trace,
        failure=notes.get("failure", {}).get("message"),
        outcomes=outcomes,
        failed=failed,
        reference=reference,
        comparison=comparison,
        differences=reference
        and [astuple(each) for each in provenance_differences(reference.provenance, trace.provenance)],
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
    queries = [each["query"] for each in failed[:4]] + ([divergence.query] if divergence else [])
    signals = [query[query.index("--signal") + 1] for query in queries if "--signal" in query]
    return signals + default_selectors(trace)


def _has(traces: Sequence[Trace], selector: str) -> bool:
    try:
        for trace in traces:
            panels_of(trace.layout, [selector])
    except InputError:
        return False
    return True


def _stills(trace: Trace, manifest: Path | None, moments: dict[str, float]) -> tuple[list[tuple[float, str, str]], str]:
    """Each time, caption and picture; or none, and why."""
    stills = []
    try:
        with Studio(trace, inspected_plan(trace, manifest), (480, 300)) as studio:
            for time, caption in sorted({time: caption for caption, time in moments.items()}.items()):
                for image in studio.images([min(time, trace.duration)]):
                    write_png(image, picture := io.BytesIO())
                    stills.append((time, caption, _encoded(picture)))
    except InputError as error:
        return [], str(error)
    return stills, ""


def _timeline(
    trace: Trace, progress: Callable[[int], object]
) -> tuple[list[tuple[float, str, str, Any]], dict[str, int]]:
    """Inputs that changed something, faults and events; and how many more there were of each that had too many."""
    rows, counts, changes = [], dict[str, int](), Changes()
    for frame in trace.frames():
        found = [("fault" if ":" in each.id else "input", each.id, each.value) for each in changes.of(frame)]
        for kind, name, value in found + [
            ("event", each.type, {"domain": each.domain, **each.data}) for each in frame.events
        ]:
            counts[name] = counts.get(name, 0) + 1
            if counts[name] <= _MAX_OF_A_KIND:
                rows.append((frame.time, kind, name, value))
        if not frame.tick % 1000:
            progress(frame.tick)
    return rows, {name: count - _MAX_OF_A_KIND for name, count in counts.items() if count > _MAX_OF_A_KIND}


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(strict(value), ensure_ascii=False)
    return text[:_MAX_CHARACTERS] + " ..." * (len(text) > _MAX_CHARACTERS)


def _encoded(picture: io.BytesIO) -> str:
    return base64.b64encode(picture.getvalue()).decode()
