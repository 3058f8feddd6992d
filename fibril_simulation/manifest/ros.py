"""The `ros` section of a Manifest. Nothing in it changes a run."""

from __future__ import annotations

from pydantic import Field

from fibril_simulation.manifest.settings import Settings


class Topic(Settings):
    topic: str | None = None
    frame_id: str | None = None
    stamped: bool = False


class Ros(Settings):
    topics: dict[str, Topic] = Field(default_factory=dict)
    """By ID. An ID is its own topic unless it is named here."""
