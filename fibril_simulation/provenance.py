"""What a run was made from. Two runs are the same only if this and their inputs are the same."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fibril_simulation.record import Record

MODEL_RULES = 2
"""The version of the rules that build a MuJoCo model from a Manifest: how a URDF is read, and the physics defaults."""
FIRST_MODEL_RULES = 1
"""The rules of the first release. A stored run is always built again by the rules that it was recorded with."""


@dataclass(frozen=True)
class Provenance:
    """A run's model, settings, seed and versions. File paths and the `trace` and `ros` sections are left out."""

    model_hash: str
    compiled_model_hash: str
    manifest_hash: str
    parameter_set_hash: str
    asset_hashes: Record
    """SHA-256 of each model file, by its name within the model."""
    mujoco_version: str
    extensions: Record
    """`"devices.sonar": "my_package 1.2"` for each component type that came from another package."""
    episode_seed: int
    profile: str
    settings: Record
    """What `manifest_hash` covers, by dotted key: the Manifest with its profile and without the parameter set."""
    parameters: Record
    """What `parameter_set_hash` covers."""
    package_version: str
    platform: str
    renderer: str = ""
    """The GL renderer, where the run has a camera."""
    model_rules: int = FIRST_MODEL_RULES
    """The `MODEL_RULES` of the run. Traces of the first release do not state it."""


def digest(values: Mapping[str, Any]) -> str:
    """SHA-256 of a mapping, whatever the order of its keys and whether 40 was typed as 40.0."""
    as_floats = json.loads(json.dumps(values), parse_int=float)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()
