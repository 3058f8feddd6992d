"""`fibril_sim init`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from fibril_simulation.cli.output import say, warn
from fibril_simulation.errors import InputError
from fibril_simulation.outputs import user_path


def init(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A URDF, xacro, MJCF or MJB file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The Manifest; it must not exist.")],
    xacro_args: Annotated[
        list[str] | None, typer.Option("--xacro-arg", metavar="NAME=VALUE", help="An argument of the xacro file.")
    ] = None,
    packages: Annotated[
        list[str] | None, typer.Option("--package", metavar="NAME=FOLDER", help="Where a ROS package lies.")
    ] = None,
    world: Annotated[Path | None, typer.Option(metavar="FILE", help="MJCF, SDF, a Nav2 map or a mesh.")] = None,
    base: Annotated[
        Literal["free", "fixed"] | None,
        typer.Option(case_sensitive=False, help="For a URDF. By default, free if it has wheels, legs or rotors."),
    ] = None,
) -> None:
    """Draft a Manifest for a model, with its actuators, sensors and drive base, and try it before writing it."""
    from fibril_simulation.checks.trial import judge
    from fibril_simulation.manifest.drafting.first_manifest import ModelSources, write_first_manifest

    folders = {name: user_path(folder) for name, folder in _pairs(packages, "--package").items()}
    sources = ModelSources(model, world, folders, _pairs(xacro_args, "--xacro-arg"))
    draft, verdict, hardware_block = write_first_manifest(sources, output, base, judge)
    for warning in (*verdict.hazards, *draft.notes, *verdict.problems):
        warn(warning)
    say(f"Wrote {output}")
    for section in ("actuators", "devices", "controllers"):
        say(f"  {section}: {', '.join(draft.document.get(section, ())) or 'none'}")
    if verdict.problems:
        say(f"  trial: {len(verdict.problems)} problem(s) could not be mended; see the warnings")
    else:
        say("  trial: no problems")
    if hardware_block:
        say("For ros2_control, use --manifest-profile ros2_control, and put this into the URDF:")
        for line in hardware_block.splitlines():
            say(f"  {line}")
    say("Next:")
    say(f"  fibril_sim check {shlex.quote(str(output))}")
    say(f"  fibril_simulation --ros-args -p manifest:={shlex.quote(str(output))} -p viewer:=true")


def _pairs(assignments: list[str] | None, flag: str) -> dict[str, str]:
    """Parse `NAME=VALUE` flags. xacro's own form, `NAME:=VALUE`, works too."""
    pairs = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals or not name.strip(": "):
            raise InputError(f"{assignment!r} is not NAME=VALUE", file=flag)
        pairs[name.strip(": ")] = value
    return pairs
