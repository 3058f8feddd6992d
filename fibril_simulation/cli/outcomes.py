"""The report of a Scenario's expectations."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fibril_simulation.cli.output import say

if TYPE_CHECKING:
    from fibril_simulation.run.expectation_checks import Outcome


def say_outcomes(outcomes: Sequence[Outcome], trace: Path | None) -> None:
    """Print each failed expectation with the query that shows it, and then how many hold."""
    failed = [each for each in outcomes if not each.passed]
    for each in failed:
        say(f"FAILED {each.name}: {each.message}")
        say(f"  {shlex.join(('fibril_sim', 'trace', 'query', str(trace or 'run.mcap'), *each.query))}")
    if outcomes:
        say(f"{len(outcomes) - len(failed)} of {len(outcomes)} expectations hold")
    if failed and trace is None:
        say("Nothing was recorded: run it again with --trace run.mcap before the query")
