"""The flags of every command that compiles a Manifest."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli.json_output import reserve_stdout
from fibril_simulation.cli.output import warn
from fibril_simulation.run.program import freeze_imports

if TYPE_CHECKING:
    from fibril_simulation.engine.plan import Plan
    from fibril_simulation.manifest.manifest import Manifest
    from fibril_simulation.manifest.scenario import Scenario
    from fibril_simulation.provenance import Provenance
    from fibril_simulation.trace.reader import Trace

_MAX_SETTINGS_LISTED = 5

ManifestArgument = Annotated[
    Path, typer.Argument(metavar="MANIFEST", help="A Manifest, a bare model, or an example such as example:rover.")
]
OptionalManifestArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[MANIFEST]", help="A Manifest, a bare model or example:NAME. With a trace, its own by default."
    ),
]
ProfileOption = Annotated[
    str | None, typer.Option("--manifest-profile", metavar="NAME", help="A profile of the Manifest to merge over it.")
]
ParametersOption = Annotated[Path | None, typer.Option("--parameters", metavar="FILE", help="A parameter set.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One parameter, such as body:payload.mass=0.4.")
]
ScenarioOption = Annotated[
    Path | None, typer.Option("--scenario", metavar="FILE", help="Timed inputs, and what to expect.")
]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Processes; by default, one a core.")
]


class TraceDetail(StrEnum):
    """The values of `--trace-detail`."""

    FULL = "full"
    LEAN = "lean"


TraceDetailOption = Annotated[
    TraceDetail | None,
    typer.Option(case_sensitive=False, help="A lean trace is far smaller, and is simulated again when it is read."),
]
PortOption = Annotated[
    int, typer.Option(metavar="N", min=0, max=65535, help="The page's port, on loopback; 0 takes any free one.")
]


def _reserve_stdout_for_json(context: typer.Context, as_json: bool) -> bool:
    if as_json:
        context.with_resource(reserve_stdout())
    return as_json


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.", callback=_reserve_stdout_for_json)]


def manifest_from(
    path: Path | None,
    profile: str | None,
    parameters: Path | None,
    assignments: list[str] | None,
    *,
    scenario: Scenario | None = None,
    recorded: Trace | None = None,
) -> Manifest:
    """The Manifest that the flags describe. With `recorded`, whatever they do not change is as in that trace."""
    from fibril_simulation.manifest.parameters import read_parameters
    from fibril_simulation.run.setup import choose_manifest

    freeze_imports()
    chosen = read_parameters(parameters, assignments or ())
    return choose_manifest(path, profile=profile, parameters=chosen, scenario=scenario, recorded=recorded)


def plan_from(manifest: Manifest, seed: int | None = None) -> Plan:
    """Compile a Manifest for a run, and print the warnings."""
    from fibril_simulation.checks.before_run import warnings_before_run
    from fibril_simulation.engine.plan import compile_plan
    from fibril_simulation.ros_messages.topics import TopicMap

    plan = compile_plan(manifest, seed=seed)
    TopicMap(plan)  # Reports a mistake in the `ros` section now, and not only when the node starts.
    for warning in warnings_before_run(plan):
        warn(warning)
    return plan


def warn_of_other_hashes(recorded: Provenance, actual: Provenance) -> None:
    """Warn if a trace was recorded with another model, Manifest, parameter set or MuJoCo."""
    from fibril_simulation.trace.compare import provenance_differences

    keys = [difference.key for difference in provenance_differences(recorded, actual)]
    hashes = [key for key in keys if key.endswith("_hash") or key == "mujoco_version"]
    if not hashes:
        return
    settings = [key for key in keys if "." in key]
    if len(settings) > _MAX_SETTINGS_LISTED:
        settings = [*settings[:_MAX_SETTINGS_LISTED], "..."]
    details = f" ({', '.join(settings)})" if settings else ""
    warn(f"this differs from what the trace was recorded with, in {', '.join(hashes)}{details}")


def warn_if_manifest_differs(
    path: Path, recorded: Trace, profile: str | None, parameters: Path | None, assignments: list[str] | None
) -> None:
    from fibril_simulation.engine.plan import compile_to_inspect

    manifest = manifest_from(path, profile, parameters, assignments, recorded=recorded)
    warn_of_other_hashes(recorded.provenance, compile_to_inspect(manifest).provenance)
