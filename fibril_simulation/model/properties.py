"""Read and set a compiled model's properties by keys such as `body:payload.mass`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.contact_properties import CONTACT_PROPERTIES, colliding_geoms, set_contact_property
from fibril_simulation.model.number_rules import NOT_NEGATIVE, NUMBER, POSITIVE, VECTOR, NumberRule
from fibril_simulation.model.starting_pose import STARTING_PROPERTIES
from fibril_simulation.model.wheels import WHEEL_PROPERTIES, get_wheel_property, set_radii, set_track_width

_BODY = {
    "mass": ("body_mass", POSITIVE),
    "inertia": ("body_inertia", NumberRule(3, 3, minimum=0, strict=True)),
    "center_of_mass": ("body_ipos", VECTOR),
    "gravcomp": ("body_gravcomp", NUMBER),
    **dict.fromkeys(WHEEL_PROPERTIES, ("", POSITIVE)),
}
_JOINT = {
    "damping": ("dof_damping", NOT_NEGATIVE),
    "frictionloss": ("dof_frictionloss", NOT_NEGATIVE),
    "armature": ("dof_armature", NOT_NEGATIVE),
    "stiffness": ("jnt_stiffness", NOT_NEGATIVE),
    "springref": ("qpos_spring", NUMBER),
    "range": ("jnt_range", NumberRule(2, 2)),
}
_KINDS = {"body": {**_BODY, **CONTACT_PROPERTIES}, "joint": _JOINT, "geom": CONTACT_PROPERTIES}
_FREE, _BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)


@dataclass(frozen=True)
class _Target:
    """The rows of one of the model's arrays that a key stands for."""

    key: str
    name: str
    field: str
    rows: list[int]
    rule: NumberRule


def property_names(kind: str) -> list[str]:
    """The properties of a "body", "joint" or "geom"."""
    return [*_KINDS[kind], *STARTING_PROPERTIES.get(kind, ())]


def get_property(model: mujoco.MjModel, key: str) -> float | tuple[float, ...]:
    """The current value, in SI units. For a body with several geoms or a joint with several axes, the first one's."""
    target = _resolve(model, key)
    if target.name in WHEEL_PROPERTIES:
        return get_wheel_property(model, target.rows[0], target.name, key)
    numbers = np.atleast_1d(getattr(model, target.field)[target.rows[0]]).astype(float).tolist()
    return float(numbers[0]) if len(numbers) == 1 or target.name == "friction" else tuple(numbers)


def set_properties(model: mujoco.MjModel, values: Mapping[str, float | Sequence[float]]) -> None:
    """Set properties and refresh what MuJoCo derives from them. Make data for the model afterwards."""
    targets = [_resolve(model, key) for key in values]
    # Stated values are set last, so they replace implied ones: mass scales inertia, friction raises condim, and a
    # body's value is given to its geoms.
    targets.sort(key=lambda target: (target.name != "mass", target.name == "condim", target.key.startswith("geom:")))
    changes = [(target, target.rule.read(values[target.key], target.key)) for target in targets]
    radii = {}
    for target, numbers in changes:
        if target.name in CONTACT_PROPERTIES:
            set_contact_property(model, target.rows, target.name, numbers, target.key)
        elif target.name == "track_width":
            set_track_width(model, target.rows[0], numbers[0], target.key)
        elif target.name == "radius":
            radii[target.key] = (target.rows[0], numbers[0])
        else:
            _prepare(model, target, numbers)
            getattr(model, target.field)[target.rows] = numbers
    if radii:
        set_radii(model, radii)
    if changes:
        refresh_constants(model)


def refresh_constants(model: mujoco.MjModel) -> None:
    """Update what MuJoCo derives from masses and rest poses, after they were changed."""
    # The solver scales its tolerance by the mean inertia. mj_setConst does not update that, so do it here, unless
    # the model states its own value.
    derived = model.nv and np.isclose(model.stat.meaninertia, np.mean(model.dof_M0), rtol=1e-9, atol=0)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    if derived:
        model.stat.meaninertia = np.cumsum(model.dof_M0)[-1] / model.nv


def _resolve(model: mujoco.MjModel, key: str) -> _Target:
    kind, _, rest = key.partition(":")
    if kind not in _KINDS:
        raise InputError(no_such("kind of property", kind, _KINDS), key=key)
    element, dot, name = rest.rpartition(".")
    if not dot:
        raise InputError(f"write {kind}:NAME.PROPERTY, with one of {', '.join(_KINDS[kind])}", key=key)
    if name not in _KINDS[kind]:
        hint = "; a joint's friction is frictionloss" if (kind, name) == ("joint", "friction") else ""
        raise InputError(no_such(f"{kind} property", name, property_names(kind)) + hint, key=key)
    index = mujoco.mj_name2id(model, mujoco.mju_str2Type(kind), element) if element else -1
    if index < 0:
        count = {"body": model.nbody, "joint": model.njnt, "geom": model.ngeom}[kind]
        raise InputError(no_such(kind, element, [getattr(model, kind)(each).name for each in range(count)]), key=key)
    field, rule = _KINDS[kind][name]
    rows = [index]
    if name in CONTACT_PROPERTIES:
        rows = colliding_geoms(model, rows if kind == "geom" else np.flatnonzero(model.geom_bodyid == index).tolist())
        if not rows:
            raise InputError(f"{kind} {element!r} has no collision geometry, so {name} would do nothing", key=key)
    elif field.startswith("dof_"):
        rows = np.flatnonzero(model.dof_jntid == index).tolist()
    elif kind == "joint" and name != "stiffness":
        if int(model.jnt_type[index]) == _FREE or (int(model.jnt_type[index]) == _BALL and name == "springref"):
            raise InputError(f"joint {element!r} is not a hinge or a slide, and has no {name}", key=key)
        rows = [int(model.jnt_qposadr[index])] if name == "springref" else rows
    elif kind == "body" and index == 0:
        raise InputError(f"the world has no {name}", key=key)
    return _Target(key, name, field, rows, rule)


def _prepare(model: mujoco.MjModel, target: _Target, numbers: list[float]) -> None:
    """Refuse an impossible value, and update the fields that depend on this one."""
    row = target.rows[0]
    if target.name == "mass" and model.body_mass[row] > 0:
        model.body_inertia[row] *= numbers[0] / model.body_mass[row]
    elif target.name == "inertia" and 2 * max(numbers) > sum(numbers) * (1 + 1e-12):
        raise InputError("no body has this inertia: each moment is at most the sum of the other two", key=target.key)
    elif target.name == "center_of_mass" and any(numbers) and model.body_simple[row] and model.body_dofnum[row]:
        raise InputError('this body was compiled with its mass centred; give it simple="false"', key=target.key)
    elif target.name == "range":
        if numbers[0] >= numbers[1] or (int(model.jnt_type[row]) == _BALL and numbers[0] != 0):
            raise InputError("expected [lower, upper] with lower < upper (lower is 0 for a ball)", key=target.key)
        model.jnt_limited[row] = True
