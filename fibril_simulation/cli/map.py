"""`fibril_sim map`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

import typer

from fibril_simulation.cli.options import ManifestArgument, ParametersOption, ProfileOption, SetOption, manifest_from
from fibril_simulation.cli.output import say, warn
from fibril_simulation.errors import InputError


def map_world(
    manifest: ManifestArgument,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The map's YAML file. Its image is put beside it.")],
    height: Annotated[
        float | None, typer.Option(metavar="M", help="The z at which the world is cut; by default, the lidar's.")
    ] = None,
    resolution: Annotated[float, typer.Option(metavar="M", help="The side of a cell.")] = 0.05,
    profile: ProfileOption = None,
    parameters: ParametersOption = None,
    assignments: SetOption = None,
) -> None:
    """Write the Nav2 map of a Manifest's world, as its lidar sees it."""
    from fibril_simulation.engine.plan import compile_to_inspect
    from fibril_simulation.view.nav2_map import write_map

    if not 0.001 <= resolution <= 100:
        raise InputError(f"should be from 0.001 to 100 metres, not {resolution:g}", key="--resolution")
    if height is not None and not math.isfinite(height):
        raise InputError("should be a finite number of metres", key="--height")
    plan = compile_to_inspect(manifest_from(manifest, profile, parameters, assignments))
    for warning in plan.warnings:
        warn(warning)
    say(write_map(plan, output, [parameters, *plan.manifest.input_files], height, resolution))
