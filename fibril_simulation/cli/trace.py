"""`fibril_sim trace`: the commands' flags. Each imports what it needs when it runs, so that help is instant."""

from __future__ import annotations

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli.options import (
    JsonOption,
    ParametersOption,
    ProfileOption,
    SetOption,
    warn_if_manifest_differs,
)
from fibril_simulation.cli.output import print_json, say, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.errors import InputError
from fibril_simulation.outputs import refuse_input_as_output
from fibril_simulation.run.program import freeze_imports

if TYPE_CHECKING:
    from fibril_simulation.run.expanding import Trace

app = typer.Typer(help="Look inside recorded runs.", no_args_is_help=True)


class Scope(StrEnum):
    """The values of `--scope`."""

    SEMANTIC = "semantic"
    ACTUATION = "actuation"
    STATE = "state"


TraceArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A trace (.mcap).")]
FromOption = Annotated[float | None, typer.Option("--from", metavar="S", help="First simulated time, inclusive.")]
ToOption = Annotated[float | None, typer.Option("--to", metavar="S", help="Last simulated time, inclusive.")]
ScopeOption = Annotated[
    Scope,
    typer.Option(
        case_sensitive=False, help="semantic: what happened and when. actuation: also commands. state: every number."
    ),
]
ToleranceOption = Annotated[float, typer.Option(metavar="X", help="Absolute tolerance for numbers.")]
_Names = list[str] | None


def read_trace(path: Path) -> Trace:
    """Open a trace, and warn if it is incomplete."""
    from fibril_simulation.run.expanding import Trace

    freeze_imports()
    trace = Trace(path, progress=partial(progress_bar, "Simulating"), warn=warn)
    if not trace.complete:
        end = f"it ends at its last whole frame, at {trace.duration} s" if trace.frame_count else "it has no frame"
        warn(f"{path} is incomplete (its run was killed, or the file was cut short); {end}")
    return trace


@app.command()
def info(
    file: TraceArgument,
    verify: Annotated[bool, typer.Option("--verify", help="Also read the whole file, to find any damage.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Summarise a trace: its length, where it came from, and what a query can select."""
    from fibril_simulation.cli.trace_info import print_info, summary

    with read_trace(file) as trace:
        if verify:
            trace.verify()
        if as_json:
            print_json(summary(trace))
        else:
            print_info(trace)


@app.command()
def query(
    file: TraceArgument,
    start: FromOption = None,
    end: ToOption = None,
    stamp: Annotated[
        str | None, typer.Option(metavar="S", help="Centre the window on a stamp from a live run's messages or log.")
    ] = None,
    around: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds on each side of --stamp; 0.5 unless given.")
    ] = None,
    every: Annotated[
        float | None, typer.Option(metavar="S", help="Thin to one match in so many seconds; keeps inputs and events.")
    ] = None,
    signal: Annotated[_Names, typer.Option(metavar="SEL", help="A signal, such as joint:arm_joint.position.")] = None,
    contact: Annotated[_Names, typer.Option(metavar="NAME", help="The contacts of a geom, body or flex.")] = None,
    active_contacts_only: Annotated[
        bool, typer.Option("--active-contacts-only", help="Only contacts that took part in the solver.")
    ] = False,
    contact_changes: Annotated[
        bool, typer.Option("--contact-changes", help="Only when two things touch or part, instead of each contact.")
    ] = False,
    input_id: Annotated[_Names, typer.Option("--input", metavar="ID", help="A committed input.")] = None,
    device: Annotated[_Names, typer.Option(metavar="ID", help="A Device's samples, or a controller's output.")] = None,
    phase: Annotated[_Names, typer.Option(metavar="NAME", help="Only raw, acquired or delivered samples.")] = None,
    event: Annotated[_Names, typer.Option(metavar="TYPE", help="Events of a type.")] = None,
    domain: Annotated[_Names, typer.Option(metavar="ID", help="A Domain's state each time it ran.")] = None,
    context: Annotated[
        bool, typer.Option("--context", help="Also show what the default query does, and both ends of the window.")
    ] = False,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Warn if this Manifest differs from the trace's.")
    ] = None,
    profile: ProfileOption = None,
    parameters: ParametersOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show chosen signals and records on one timeline. Selectors can be repeated and mixed.

    With none, it shows what happened: inputs, events, losses, limits, and things touching and parting.
    """
    from fibril_simulation.cli.trace_query import print_query, window_around
    from fibril_simulation.trace.query import Query

    if as_json and as_csv:
        raise InputError("--json and --csv cannot be combined; choose one")
    if stamp is not None and (start, end) != (None, None):
        raise InputError("--stamp sets the window itself; widen it with --around instead of --from and --to")
    if stamp is None and around is not None:
        raise InputError("--around needs --stamp; for simulated times, use --from and --to")
    if manifest is None and (profile or parameters or assignments):
        raise InputError("--manifest-profile, --parameters and --set apply to a Manifest; give it with --manifest")
    with read_trace(file) as trace:
        if manifest is not None:
            warn_if_manifest_differs(manifest, trace, profile, parameters, assignments)
        if stamp is not None:
            start, end = window_around(trace, stamp, 0.5 if around is None else around)
        chosen = Query(
            start=start,
            end=end,
            every=every,
            signals=_distinct(signal),
            contacts=_distinct(contact),
            active_contacts_only=active_contacts_only,
            contact_changes=contact_changes,
            inputs=_distinct(input_id),
            devices=_distinct(device),
            phases=_distinct(phase),
            events=_distinct(event),
            domains=_distinct(domain),
        )
        if as_json:
            print_query(trace, chosen, "json", context=context)
        elif as_csv:
            print_query(trace, chosen, "csv", context=context)
        else:
            print_query(trace, chosen, "table", context=context)


@app.command()
def compare(
    reference: Annotated[Path, typer.Argument(help="The trace that is expected.")],
    candidate: Annotated[Path, typer.Argument(help="The trace to check against it.")],
    scope: ScopeOption = Scope.STATE,
    tolerance: ToleranceOption = 0.0,
    as_json: JsonOption = False,
) -> None:
    """Name the first frame, stage and field in which two traces differ. Exits 1 if they do."""
    from fibril_simulation.cli.trace_comparison import report_comparison
    from fibril_simulation.run.model_differences import run_differences
    from fibril_simulation.trace.compare import compare_traces

    with read_trace(reference) as expected, read_trace(candidate) as actual:
        if not expected.frame_count and not actual.frame_count:
            raise InputError(f"neither {reference} nor {candidate} has a frame to compare")
        comparison = compare_traces(expected, actual, scope=scope.value, tolerance=tolerance)
    differences = run_differences(expected.header, actual.header)
    report_comparison(comparison, differences, as_json, trace=reference, candidate=candidate)


@app.command()
def expand(
    file: TraceArgument,
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the full trace.")],
    start: FromOption = None,
    end: ToOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the full trace of a lean one, or of a window of any trace."""
    from fibril_simulation.run.expanding import expand_trace

    with read_trace(file) as trace:
        ticks, moved_aside = expand_trace(trace, output, start, end)
    if moved_aside:
        warn(f"{output} existed, and is now {moved_aside}")
    first, last = trace.layout.time_of(ticks[0]), trace.layout.time_of(ticks[-1])
    if as_json:
        print_json({"output": output, "frames": len(ticks), "from": first, "to": last, "moved_aside": moved_aside})
    else:
        say(f"Wrote {len(ticks)} frames, from {first} s to {last} s, to {output}")


@app.command()
def repair(
    file: TraceArgument,
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the copy.")],
    as_json: JsonOption = False,
) -> None:
    """Write an indexed copy of a killed, cut-off or corrupt trace, up to its last good frame."""
    from fibril_simulation.trace.repair import repair_trace

    refuse_input_as_output(output, [file])
    done = repair_trace(file, output)
    if done.moved_aside:
        warn(f"{output} existed, and is now {done.moved_aside}")
    for loss in done.losses:
        warn(loss)
    if as_json:
        print_json(done)
    else:
        state = "It is complete." if done.complete else "It is indexed, and still says that the run was cut short."
        say(f"Wrote {done.frames} frames, up to {done.duration} s, to {output}. {state}")


def _distinct(names: _Names) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names or ()))
