"""`fibril_sim replay`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.outcomes import say_outcomes
from fibril_simulation.cli.output import warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.cli.trace import Scope, ScopeOption, ToleranceOption, read_trace
from fibril_simulation.cli.trace_comparison import report_comparison

if TYPE_CHECKING:
    from fibril_simulation.frame import Frame

_TICKS_BETWEEN_REPORTS = 500


def replay(
    trace: Annotated[Path, typer.Option(metavar="FILE", help="The recorded run.")],
    manifest: options.OptionalManifestArgument = None,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its set-up and expectations; the inputs are the trace's.")
    ] = None,
    scope: ScopeOption = Scope.STATE,
    tolerance: ToleranceOption = 0.0,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a trace's inputs again, and name the first frame, stage and field that differ. Exits 1 if any do."""
    from fibril_simulation.manifest.scenario import load_scenario
    from fibril_simulation.run.expectations import Expectations
    from fibril_simulation.run.model_differences import run_differences
    from fibril_simulation.run.replay import Replay, recorded_steps
    from fibril_simulation.trace.compare import check_comparison, compare_frames

    check_comparison(scope.value, tolerance)
    script = load_scenario(scenario) if scenario else None
    with read_trace(trace) as recorded:
        loaded = options.manifest_from(manifest, profile, parameters, assignments, scenario=script, recorded=recorded)
        plan = options.plan_from(loaded, recorded.provenance.episode_seed)
        options.warn_of_other_hashes(recorded.provenance, plan.provenance)
        again = Replay(recorded, plan)
        expected = Expectations(script, plan.layout, recorded_steps(recorded, plan), own_inputs=False)
        for warning in expected.warnings:
            warn(warning)

        def watched() -> Iterator[Frame]:
            with progress_bar("Replaying", recorded.frame_count) as progress:
                for frame in again:
                    expected.observe(frame)
                    if frame.tick % _TICKS_BETWEEN_REPORTS == 0:
                        progress(frame.tick)
                    yield frame

        comparison = compare_frames(
            recorded.frames(), watched(), scope=scope.value, tolerance=tolerance, expected_may_lack=recorded.may_lack
        )
        failed_at = recorded.failure.tick if recorded.failure else None
    if again.failure and again.failure.tick == failed_at:
        warn(f"the run failed again, in the same tick as when it was recorded: {again.failure}")
    elif again.failure:
        warn(f"the replay stopped early: {again.failure}")
    outcomes = expected.outcomes()
    if not as_json:
        say_outcomes(outcomes, trace)
    differences = run_differences(recorded.header, plan.trace_header())
    extra = {"expectations": outcomes, "failure": str(again.failure) if again.failure else None}
    report_comparison(comparison, differences, as_json, trace=trace, extra=extra)
    if not all(each.passed for each in outcomes):
        raise typer.Exit(1)
