"""The same robots in the same worlds, here and in Gazebo. It is skipped where the `gz` command is absent."""

from benchmarks.gazebo.comparison import measure

__all__ = ["measure"]
