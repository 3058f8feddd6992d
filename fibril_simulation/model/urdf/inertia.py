"""A link's mass and inertia. They are used as declared, and corrected only if no real body could have them."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.model.urdf.tree import Link
from fibril_simulation.model.urdf.values import as_attribute, number, origin, required_numbers
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.portable_math import Array, symmetric_eigen
from fibril_simulation.provenance import FIRST_MODEL_RULES

_TOKEN_MASS = 1e-6
# The inertia for each kilogram of a solid ball with a radius of 1 cm.
_SMALL_BALL = 0.4 * 0.01**2


def declared_mass(link: Link) -> float:
    """The link's mass in kilograms, or 0 if it has no `<inertial>`."""
    inertial = link.node.first("inertial")
    if inertial is None:
        return 0.0
    (mass,) = required_numbers(inertial, "mass", "value", 1, f"link {link.name!r}")
    if mass < 0:
        raise inertial.error(f"link {link.name!r} has a negative mass")
    return mass


def add_inertial(body: Node, link: Link, warnings: list[str], rules: int) -> None:
    """Give the body the link's mass and inertia, if it declares a mass."""
    inertial, mass = link.node.first("inertial"), declared_mass(link)
    if inertial is None or mass == 0:
        return
    owner = f"link {link.name!r}"
    position, quaternion = origin(inertial, owner)
    xx, xy, xz, yy, yz, zz = (
        number(inertial, "inertia", f"i{axes}", 0, owner) for axes in ("xx", "xy", "xz", "yy", "yz", "zz")
    )
    moments, orientation = np.array([xx, yy, zz]), np.array(quaternion)
    if xy or xz or yz:
        moments, axes = _principal_axes([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], rules)
        principal = np.empty(4)
        mujoco.mju_mat2Quat(principal, axes.ravel())
        mujoco.mju_mulQuat(orientation, np.array(quaternion), principal)
    corrected = _nearest_possible(moments.tolist(), mass)
    if not np.allclose(corrected, moments, rtol=1e-4, atol=0):
        before, after = (" ".join(f"{each:.3g}" for each in three) for three in (moments, corrected))
        warnings.append(f"{owner} has an impossible inertia (principal moments {before} kg m^2); using {after}")
    attributes = {"pos": position, "quat": orientation.tolist(), "mass": [mass], "diaginertia": corrected}
    body.add("inertial", {name: as_attribute(values) for name, values in attributes.items()}, inertial)


def add_token_inertial(body: Node, link: Link, warnings: list[str]) -> None:
    """Give a moving link with no mass a tiny one, since MuJoCo cannot move a massless body."""
    warnings.append(f"link {link.name!r} moves but declares no mass; it gets {_TOKEN_MASS:g} kg. Give it an <inertial>")
    moments = as_attribute([_TOKEN_MASS * 1e-2] * 3)
    body.add("inertial", {"pos": "0 0 0", "mass": as_attribute([_TOKEN_MASS]), "diaginertia": moments})


def _principal_axes(tensor: list[list[float]], rules: int) -> tuple[Array, Array]:
    """The principal moments, and a rotation matrix whose columns are their axes."""
    if rules > FIRST_MODEL_RULES:
        return symmetric_eigen(tensor)
    # Traces of the first release were recorded with LAPACK's rounding, and replay only with it.
    moments, axes = np.linalg.eigh(tensor)
    return moments, axes * np.linalg.det(axes)


def _nearest_possible(moments: list[float], mass: float) -> list[float]:
    """Make all moments positive, and raise the smaller two until their sum is at least the largest."""
    corrected = [each if each > 1e-14 else max(mass * _SMALL_BALL, 1e-14) for each in moments]
    smallest, middle, largest = sorted(range(3), key=corrected.__getitem__)
    shortfall = corrected[largest] - corrected[smallest] - corrected[middle]
    if shortfall > -1e-12 * corrected[largest]:
        for axis in (smallest, middle):
            corrected[axis] += shortfall / 2 + 1e-9 * corrected[largest]
    return corrected
