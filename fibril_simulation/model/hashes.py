"""The hash of a compiled model."""

from __future__ import annotations

import hashlib

import mujoco
import numpy as np

# These fields depend on where the files were or on how the model was made, and do not affect a run.
_INCIDENTAL = frozenset({"paths", "npaths", "nbuffer", "signature"})
_STRUCTS = frozenset({"opt", "vis", "stat", "global_", "quality", "headlight", "map", "scale", "rgba"})


def compiled_model_hash(model: mujoco.MjModel) -> str:
    """SHA-256 of every size, option and array of the model, except the paths of its files."""
    digest = hashlib.sha256()
    structs = [model]
    for struct in structs:
        for name in dir(struct):
            if name.startswith("_") or name in _INCIDENTAL or name.endswith("_pathadr"):
                continue
            value = getattr(struct, name)
            if isinstance(value, np.ndarray | bytes | int | float):
                digest.update(name.encode())
                digest.update(value if isinstance(value, bytes) else np.ascontiguousarray(value).ravel().data)
            elif name in _STRUCTS:
                structs.append(value)
    return digest.hexdigest()
