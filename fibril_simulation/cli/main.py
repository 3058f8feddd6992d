"""The `fibril_sim` executable."""

from __future__ import annotations

from collections.abc import Sequence

from fibril_simulation.run.program import run_program


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits 0 when done or equivalent, 1 when a run or a comparison fails or is stopped, and 2 on bad input.

    Without `arguments`, it takes the process's own.
    """
    owns_process = arguments is None

    def run_command() -> None:
        # This import takes a while, so it comes after the signal handlers are in place.
        from fibril_simulation.cli.commands import app

        app(arguments, prog_name="fibril_sim", obj=owns_process)

    run_program(run_command, owns_process=owns_process)
