"""Translate the `<noise>` of a Gazebo sensor into a Device's settings."""

from __future__ import annotations

import math
from collections.abc import Sequence

from fibril_simulation.manifest.drafting.draft import Keys, rounded
from fibril_simulation.manifest.drafting.tags import Tags


def noise_at(tags: Tags, *paths: str, scale: float = 1) -> Keys:
    """The settings for one `<noise>` element, which is at any of the paths. They are empty if there is none."""
    return _settings([_read(tags, paths, scale)])


def noise_by_axis(tags: Tags, path: str, *shared: str) -> Keys:
    """The settings for a vector with a `<noise>` under each of `path/x`, `y` and `z`, or one for all at `shared`."""
    return _settings([_read(tags, (f"{path}/{axis}/noise", *shared), 1) for axis in "xyz"])


def _read(tags: Tags, paths: Sequence[str], scale: float) -> dict[str, float]:
    def value(tag: str) -> float:
        return scale * (tags.number(*(f"{path}/{tag}" for path in paths)) or 0)

    values = {
        "stddev": abs(value("stddev")),
        "bias": value("mean") + value("bias_mean"),
        "bias_stddev": abs(value("bias_stddev")),
        "drift": 0.0,
        "resolution": abs(value("precision")),
    }
    # Gazebo's bias is a Gauss-Markov process. Over less than its correlation time, that is a random walk.
    wander, seconds = abs(value("dynamic_bias_stddev")), value("dynamic_bias_correlation_time") / scale
    if seconds > 0:
        values["drift"] = wander * math.sqrt(2 / seconds)
    is_off = any(each.get("type") == "none" for path in paths for each in tags.node.select(path))
    return dict.fromkeys(values, 0.0) if is_off else values


def _settings(axes: Sequence[dict[str, float]]) -> Keys:
    """Each value is one number where the axes agree, and a list where they differ."""
    noise: Keys = {}
    for key in ("stddev", "bias", "bias_stddev", "drift"):
        values = [rounded(axis[key], 6) for axis in axes]
        if any(values):
            noise[key] = values[0] if len(set(values)) == 1 else values
    settings: Keys = {"noise": noise} if noise else {}
    if resolution := max(axis["resolution"] for axis in axes):
        settings["resolution"] = rounded(resolution, 6)
    return settings
