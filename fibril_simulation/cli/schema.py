"""`fibril_sim schema`."""

from __future__ import annotations

from fibril_simulation.cli.output import print_json


def schema() -> None:
    """Print the Manifest's JSON Schema, for an editor to complete and check keys with."""
    from fibril_simulation.checks.schema import manifest_schema

    print_json(manifest_schema())
