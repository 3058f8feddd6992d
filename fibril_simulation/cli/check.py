"""`fibril_sim check`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from fibril_simulation.cli.options import (
    JsonOption,
    ManifestArgument,
    ParametersOption,
    ProfileOption,
    SetOption,
    manifest_from,
)
from fibril_simulation.cli.output import print_json, say, say_table

_TABLES = ("actuators", "devices", "controllers", "domains", "topics")
_UNITS = {"rate": "Hz", "delay": "s"}


def check(
    manifest: ManifestArgument,
    profile: ProfileOption = None,
    parameters: ParametersOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a Manifest would run, try it, and warn of what goes wrong. Warnings leave the exit status 0."""
    from fibril_simulation.checks.summary import summarize
    from fibril_simulation.engine.plan import compile_to_inspect

    summary = summarize(compile_to_inspect(manifest_from(manifest, profile, parameters, assignments)))
    if as_json:
        print_json(summary)
        return
    for robot in summary["robots"]:
        say(f"Mass      {robot['mass']:.6g} kg, {robot['id']}")
    if summary["scenery_mass"] or not summary["robots"]:
        say(f"Mass      {summary['scenery_mass']:.6g} kg, scenery")
    say(f"Physics   {summary['timestep']:g} s a tick, {summary['integrator']} integrator, {summary['solver']} solver")
    for table in _TABLES:
        _say_rows(table, summary[table])
    say()
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
    if not summary["warnings"]:
        say("No warnings.")


def _say_rows(section: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """One table. Its first column, which holds the IDs, is headed by the section's name in the singular."""
    if not rows:
        return
    heading = [key.upper() for key in rows[0]]
    heading[0] = section.removesuffix("s").upper()
    cells = [[_cell(key, value) for key, value in row.items()] for row in rows]
    say()
    say_table([heading, *cells])


def _cell(key: str, value: Any) -> str:
    if not value:
        return "-"
    if key in _UNITS:
        return f"{value:g} {_UNITS[key]}"
    return str(value)
