"""`fibril_sim trace info`."""

from __future__ import annotations

import shlex
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fibril_simulation.cli.output import say, say_table
from fibril_simulation.cli.trace_values import brief, stamp_text
from fibril_simulation.signals import selectors
from fibril_simulation.trace.failure import FAILURE_NOTE
from fibril_simulation.trace.incidents import END_OF, IncidentTotal
from fibril_simulation.trace.query import outcome_options
from fibril_simulation.trace.reader import Note, Trace
from fibril_simulation.trace.stack_log import LOG_EVENT, LOG_NOTE, log_events

_MAX_NAMES = 60
_MAX_INCIDENTS = 30
_HASH_DIGITS = 16


def summary(trace: Trace) -> dict[str, Any]:
    """The document that `--json` prints."""
    layout, stamps = trace.layout, trace.stamps
    return {
        "frames": trace.frame_count,
        "duration": trace.duration,
        "timestep": layout.timestep,
        "detail": trace.detail,
        "complete": trace.complete,
        "failure": trace.failure.message if trace.failure else None,
        "incidents": trace.incident_totals,
        "model_embedded": len(trace.header.models) > 0,
        "stamps_ns": [stamps.marks[0][1], stamps.stamp_at(trace.duration)] if stamps.marks else None,
        "provenance": trace.provenance,
        "notes": [note._asdict() for note in trace.notes],
        "selectors": {
            "signals": selectors(layout),
            "contacts": list(dict.fromkeys((*layout.bodies, *layout.geoms, *layout.flexes))),
            "inputs": layout.inputs,
            "devices": [*layout.devices, *layout.outputs],
            "events": layout.event_types,
            "domains": list(layout.domains),
        },
    }


def print_info(trace: Trace) -> None:
    document = summary(trace)
    ending = "complete" if trace.complete else "INCOMPLETE"
    say(f"{trace.path}: {trace.frame_count} frames, {trace.duration} s at {trace.layout.timestep} s a step, {ending}")
    if trace.detail == "lean":
        say("Lean: five frames a second are stored, and those between them are simulated when they are needed")
    stamps = document["stamps_ns"]
    if stamps and stamps[1] is not None:
        say(f"Live run, stamped {stamp_text(stamps[0])} to {stamp_text(stamps[1])}")
    for note in trace.notes:
        for line in () if note.kind == LOG_NOTE else _note_lines(note, trace.path):
            say(line)
    if log_lines := sum(map(len, log_events(trace).values())):
        say(f"The stack logged {log_lines} line(s); `trace query --event {LOG_EVENT}` shows them")
    if trace.failure:
        for each in trace.failure.inputs:
            say(f"  The tick that failed had the input {each.id} = {brief(each.value)}, from {each.origin}")
    _say_incidents(trace)
    say("\nProvenance")
    say_table(_provenance_rows(trace), "  ")
    say("\nWhat `fibril_sim trace query` can select")
    names = document["selectors"]
    _say_groups("signal", names["signals"], ".")
    _say_names("  --input ".ljust(12), (each for each in names["inputs"] if ":" not in each))
    _say_groups("input", (each for each in names["inputs"] if ":" in each), "/")
    for kind in ("contact", "device", "event", "domain"):
        _say_names(f"  --{kind} ".ljust(12), names[f"{kind}s"])


def _say_incidents(trace: Trace) -> None:
    totals = trace.incident_totals
    if totals:
        say("\nWhat went wrong on the way")
        say_table(map(_incident_row, totals[:_MAX_INCIDENTS]), "  ")
        if len(totals) > _MAX_INCIDENTS:
            say(f"  and {len(totals) - _MAX_INCIDENTS} more in --json")
    elif trace.layout.engine_events:
        say("\nNothing was lost or late, and no limit or watchdog acted.")


def _incident_row(total: IncidentTotal) -> tuple[str, ...]:
    amount = "once" if total.count == 1 else f"{total.count} times"
    if total.type in END_OF:
        amount += f", {total.seconds:.6g} s in all"
    return total.type, total.origin, f"first at {total.first} s", amount


def _note_lines(note: Note, path: Path) -> Iterator[str]:
    outcomes = note.data.get("outcomes")
    if note.kind == FAILURE_NOTE:
        yield f"The run FAILED: {note.data.get('message')}"
    elif note.kind == "expectations" and isinstance(outcomes, tuple):
        failed = [each for each in outcomes if isinstance(each, dict) and not each.get("passed")]
        yield f"{len(outcomes) - len(failed)} of {len(outcomes)} expectations held"
        for each in failed:
            yield f"FAILED {each.get('name')}: {each.get('message')}"
            if isinstance(each.get("query"), tuple):
                yield f"  {shlex.join(('fibril_sim', 'trace', 'query', str(path), *outcome_options(each)))}"
    elif note.kind == "repair":
        yield f"Repaired from {note.data.get('source')}"
        losses = note.data.get("losses")
        if isinstance(losses, tuple):
            yield from (f"  {each}" for each in losses)
    else:
        yield f"{note.kind.capitalize()}: {textwrap.shorten(brief(note.data), 200, placeholder=' ...')}"


def _provenance_rows(trace: Trace) -> list[tuple[str, str]]:
    provenance, models = trace.provenance, trace.header.models
    if len(models):
        embedded = "embedded, so the trace replays on its own"
    else:
        embedded = "not in the trace; replay needs the Manifest"
    rows = [
        ("episode seed", str(provenance.episode_seed)),
        ("profile", provenance.profile),
        *(("parameter", f"{key} = {brief(value)}") for key, value in provenance.parameters.items()),
        ("model hash", provenance.model_hash[:_HASH_DIGITS]),
        ("compiled model hash", provenance.compiled_model_hash[:_HASH_DIGITS]),
        ("manifest hash", provenance.manifest_hash[:_HASH_DIGITS]),
        ("parameter set hash", provenance.parameter_set_hash[:_HASH_DIGITS]),
        ("model files", f"{len(provenance.asset_hashes)}, {embedded}"),
        *(("extension", f"{key}: {value}") for key, value in provenance.extensions.items()),
        ("MuJoCo", provenance.mujoco_version),
        ("fibril_simulation", provenance.package_version),
        ("platform", provenance.platform),
        ("renderer", provenance.renderer),
    ]
    return [row for row in rows if row[1]]


def _say_groups(option: str, members: Iterable[str], separator: str) -> None:
    """Print selectors as patterns, such as `joint:NAME.position|velocity`, each with the names that fit it."""
    fields: dict[tuple[str, str], list[str]] = {}
    for member in members:
        kind, _, rest = member.partition(":")
        name, _, field = rest.rpartition(separator)
        fields.setdefault((kind, name), []).append(field)
    groups: dict[tuple[str, str], list[str]] = {}
    for (kind, name), each in fields.items():
        groups.setdefault((kind, "|".join(each)), []).append(name)
    for (kind, choices), names in groups.items():
        name = names[0] if len(names) == 1 else "NAME"
        say(f"  --{option:7} {kind}:{name}{separator if name else ''}{choices}")
        if len(names) > 1:
            _say_names(" " * 14 + "NAME: ", names)


def _say_names(lead: str, names: Iterable[str]) -> None:
    """Print a wrapped list. Things with no name, which are numbered like `#3`, are left out."""
    named = [each for each in names if not each.startswith("#")]
    if len(named) > _MAX_NAMES:
        named[_MAX_NAMES:] = [f"and {len(named) - _MAX_NAMES} more in --json"]
    if named:
        width = max(shutil.get_terminal_size((120, 0)).columns, 60)
        wrapper = textwrap.TextWrapper(width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
        say(wrapper.fill(", ".join(named)))
