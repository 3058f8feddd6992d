"""The speed limits of joints. MuJoCo has none, so a model carries each as a `<numeric>` that the drivers read."""

from __future__ import annotations

import math

import mujoco


def speed_limit_name(joint: str) -> str:
    """The name of the `<numeric>` that holds a joint's limit."""
    return f"{joint}/velocity_limit"


def speed_limit(model: mujoco.MjModel, joint: int) -> float:
    """The joint's limit in rad/s or m/s, or infinity. The joint -1 has none."""
    if joint < 0:
        return math.inf
    index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, speed_limit_name(model.joint(joint).name))
    return math.inf if index < 0 else float(model.numeric_data[model.numeric_adr[index]])
