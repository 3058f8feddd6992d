"""The report of `trace compare` and `replay`."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from fibril_simulation.cli.output import print_json, say, say_table
from fibril_simulation.plain import strict

if TYPE_CHECKING:
    from fibril_simulation.trace.compare import Comparison, Divergence, ProvenanceDifference

_MAX_ROWS = 20
_TICKS_AROUND = 5
_USUAL_CAUSES = {
    "input": "the runs were given different inputs",
    "controller": "a controller's settings, or what its sensors had delivered",
    "transport": "an actuator's delay, jitter or loss, or the seed",
    "driver": "a driver's gains or limits",
    "plant": "the model, its parameters, the physics options or the MuJoCo build",
    "sensor": "raw: the sensor's mounting or rate; acquired: its noise or the seed; delivered: its delay or loss",
    "domain": "a Domain's settings or code",
}


def report_comparison(
    comparison: Comparison,
    provenance_differences: Sequence[ProvenanceDifference],
    as_json: bool,
    *,
    trace: Path | None = None,
    candidate: Path | None = None,
    extra: Mapping[str, Any] | None = None,
) -> None:
    """Print the outcome, and exit 1 on a divergence.

    The text ends in the queries that show the divergence in `trace` and `candidate`. `extra` is added to the JSON.
    """
    if as_json:
        print_json(
            {
                "equivalent": comparison.equivalent,
                "frames": comparison.frames,
                "scope": comparison.scope,
                "tolerance": comparison.tolerance,
                "divergence": _document(comparison.divergence) if comparison.divergence else None,
                "stages": {stage: _document(each) for stage, each in comparison.stages.items()},
                "unmatched": [_document(each) for each in comparison.unmatched],
                "provenance_differences": provenance_differences,
                **(extra or {}),
            }
        )
    else:
        _say_outcome(comparison)
        if provenance_differences:
            rows = [(each.key, _setting(each.expected), _setting(each.actual)) for each in provenance_differences]
            # The changed setting or file says more than the hash that changed with it.
            rows.sort(key=lambda row: "." not in row[0])
            _say_section("The provenance differs", ("key", "expected", "actual"), rows)
        first = comparison.divergence
        if trace and first and first.query:
            say("\nTo see it:")
            say(f"  {_query_command(trace, first)}")
            if candidate:
                say(f"  {_query_command(candidate, first)}")
    if not comparison.equivalent:
        raise typer.Exit(1)


def _document(divergence: Divergence) -> dict[str, Any]:
    return {key: value for key, value in vars(divergence).items() if key != "query"}


def _say_outcome(comparison: Comparison) -> None:
    terms = f"scope {comparison.scope}, tolerance {comparison.tolerance:g}"
    first = comparison.divergence
    if first is None:
        say(f"Equivalent: {comparison.frames} frames ({terms})")
        return
    if comparison.stages:
        say(f"Diverged at frame {first.tick} ({first.time} s), in the {first.stage} stage ({terms})")
        rows = [("field", first.field), ("expected", _exact(first.expected)), ("actual", _exact(first.actual))]
        say_table([*rows, ("look at", _USUAL_CAUSES[first.stage])], "  ")
    elif comparison.frames:
        say(f"Diverged: the runs agree in all that they share over {comparison.frames} frames ({terms})")
    else:
        say("Diverged: no frame of the two runs can be compared")
    titles = ("stage", "frame", "time (s)", "field", "expected", "actual")
    if len(comparison.stages) > 1:
        _say_section("Where each stage first differs", titles, [_row(each) for each in comparison.stages.values()])
    if comparison.unmatched:
        unmatched = [_unmatched_row(each) for each in comparison.unmatched]
        _say_section("What the runs do not share", ("field", "expected", "actual"), unmatched)


def _unmatched_row(each: Divergence) -> tuple[str, ...]:
    field = f"frames from {each.tick} ({each.time} s) on" if each.field == "frame" else each.field
    return field, _exact(each.expected), _exact(each.actual)


def _row(each: Divergence) -> tuple[str, ...]:
    return each.stage, str(each.tick), str(each.time), each.field, _exact(each.expected), _exact(each.actual)


def _say_section(heading: str, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    say(f"\n{heading}")
    say_table([titles, *rows[:_MAX_ROWS]], "  ")
    if len(rows) > _MAX_ROWS:
        say(f"  and {len(rows) - _MAX_ROWS} more in --json")


def _exact(value: Any) -> str:
    """A value with every digit, since two values may differ only in the last."""
    plain = strict(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _setting(value: Any) -> str:
    """A value of the provenance. A SHA-256 hash is shortened."""
    if isinstance(value, str) and len(value) == 64 and set(value) <= set("0123456789abcdef"):
        return value[:16]
    return "(unset)" if value in (None, "") else _exact(value)


def _query_command(trace: Path, divergence: Divergence) -> str:
    reach = _TICKS_AROUND * divergence.time / divergence.tick if divergence.tick else 0.0
    window = ("--from", f"{max(divergence.time - reach, 0):.12g}", "--to", f"{divergence.time + reach:.12g}")
    # Only a signal is sure to be in both runs. For a record that one of them lacks, show what it has instead.
    context = () if "--signal" in divergence.query else ("--context",)
    return shlex.join(("fibril_sim", "trace", "query", str(trace), *window, *divergence.query, *context))
