"""Every force that feeds back on a joint: springs, dampers, MJCF actuators and servos, as linear laws."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan

Kind = Literal["joint", "actuator", "position", "velocity"]


@dataclass(frozen=True, eq=False)
class Loop:
    """One feedback law. It pushes along `moment`, which has a number for each degree of freedom, against the motion.

    MuJoCo computes the kinds "joint" and "actuator" within its step. Their `gains` are a stiffness and then a damping.
    The other kinds are a driver's modes, and have `kp`, `kd` and `ki`.
    """

    name: str
    key: str
    """Its key in the Manifest. It is empty for one that belongs to the model."""
    kind: Kind
    moment: Array
    gains: Mapping[str, float]
    rate: float | None = None
    """Hertz; None is every tick."""
    encoder: tuple[float | None, float] | None = None
    """The rate and the delay in seconds of the Device that it measures with."""


def feedback_loops(plan: Plan, data: mujoco.MjData) -> list[Loop]:
    """The loops that have a gain. `data` is the state to linearise about, after `mj_forward`."""
    model = plan.model
    moments = np.zeros((len(data.moment_rownnz), model.nv))
    mujoco.mju_sparse2dense(moments, data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind)
    loops = [*_joints(model), *_actuators(model, moments), *_servos(plan, moments)]
    return [loop for loop in loops if any(loop.gains.values()) and loop.moment.any()]


def _joints(model: mujoco.MjModel) -> Iterator[Loop]:
    for dof, joint in enumerate(model.dof_jntid):
        gains = {"stiffness": float(model.jnt_stiffness[joint]), "damping": float(model.dof_damping[dof])}
        yield Loop(f"joint {model.joint(joint).name or f'#{joint}'}", "", "joint", np.eye(1, model.nv, dof)[0], gains)


def _actuators(model: mujoco.MjModel, moments: Array) -> Iterator[Loop]:
    for index in np.flatnonzero(model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_AFFINE)):
        _, kp, kv = (-model.actuator_biasprm[index, :3]).tolist()
        name = f"actuator {model.actuator(index).name or f'#{index}'}"
        yield Loop(name, "", "actuator", moments[model.actuator_outadr[index]], {"kp": kp, "kv": kv})


def _servos(plan: Plan, moments: Array) -> Iterator[Loop]:
    model = plan.model
    devices = {spec.id: spec.settings for spec in plan.component_specs.devices}
    for endpoint in plan.endpoints():
        context = endpoint.context
        if endpoint.joint >= 0:
            dof = model.jnt_dofadr[endpoint.joint]
            moment, inertia = np.eye(1, model.nv, dof)[0], 1 / model.dof_invweight0[dof]
        elif endpoint.actuator >= 0:
            moment, inertia = moments[model.actuator_outadr[endpoint.actuator]], 1.0
        else:
            continue
        law = endpoint.driver.feedback_law(float(inertia), context.rate)
        if law is None:
            continue
        device = devices[context.prefix + law.encoder] if law.encoder else None
        encoder = (device.rate, device.delay + device.jitter / 2) if device else None
        gains = {"kp": law.kp, "kd": law.kd, "ki": law.ki}
        yield Loop(context.id, f"{context.key}.driver", law.controls, moment, gains, endpoint.driver.rate, encoder)
