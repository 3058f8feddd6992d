"""The flags of every command that compiles a Manifest."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli.output import warn

if TYPE_CHECKING:
    from fibril_simulation.engine.plan import Plan
    from fibril_simulation.manifest.manifest import Manifest
    from fibril_simulation.manifest.scenario import Scenario
    from fibril_simulation.provenance import Provenance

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
PortOption = Annotated[
    int, typer.Option(metavar="N", min=0, max=65535, help="The page's port, on loopback; 0 takes any free one.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def manifest_from(
    path: Path | None,
    profile: str | None,
    parameters: Path | None,
    assignments: list[str] | None,
    *,
    scenario: Scenario | None = None,
    trace: Path | None = None,
) -> Manifest:
    """The Manifest that the flags describe. With `trace`, whatever they leave out is as it was recorded."""
    from fibril_simulation.manifest.loading import load_manifest
    from fibril_simulation.manifest.parameters import ParameterSet, read_parameters
    from fibril_simulation.run.replay import recorded_manifest
    from fibril_simulation.trace.reader import Trace

    set_up = scenario.parameters if scenario else ParameterSet()
    chosen = read_parameters(parameters, assignments or ())
    if trace is None:
        assert path is not None
        return load_manifest(path, profile=profile, parameters=set_up | chosen)
    with Trace(trace) as recorded:
        manifest = recorded_manifest(recorded, path, profile=profile)
    kept = manifest.parameters if parameters is None else ParameterSet()
    return replace(manifest, parameters=set_up | kept | chosen)


def plan_from(manifest: Manifest, seed: int | None = None) -> Plan:
    """Compile, and print what the Plan warns of."""
    from fibril_simulation.engine.plan import compile_plan
    from fibril_simulation.ros_messages.topics import TopicMap

    plan = compile_plan(manifest, seed=seed)
    TopicMap(plan)  # so that a mistake in the `ros` section does not wait for the node
    for warning in plan.warnings:
        warn(warning)
    return plan


def warn_of_other_hashes(recorded: Provenance, actual: Provenance) -> None:
    from fibril_simulation.trace.compare import provenance_differences

    keys = [each.key for each in provenance_differences(recorded, actual)]
    if hashes := [key for key in keys if key.endswith("_hash") or key == "mujoco_version"]:
        causes = [key for key in keys if "." in key]
        because = f" ({', '.join(causes[:5])}{', ...' * (len(causes) > 5)})" if causes else ""
        warn(f"this differs from what the trace was recorded with, in {', '.join(hashes)}{because}")


def warn_if_manifest_differs(
    path: Path, trace: Path, recorded: Provenance, profile: str | None, parameters: Path | None, sets: list[str] | None
) -> None:
    from fibril_simulation.engine.plan import compile_to_inspect

    manifest = manifest_from(path, profile, parameters, sets, trace=trace)
    warn_of_other_hashes(recorded, compile_to_inspect(manifest).provenance)
