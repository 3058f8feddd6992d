"""Random runs, recorded and then replayed at tolerance 0. `python -m benchmarks.determinism` checks other seeds."""

from benchmarks.determinism.many_runs import measure

__all__ = ["measure"]
