"""A link's declared mass and inertia, mended only where no body could have them."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.model.urdf.tree import Link
from fibril_simulation.model.urdf.values import numbers, origin, spell
from fibril_simulation.model.xml_tree import Node

_TOKEN_MASS = 1e-6
# Inertia per kilogram of a solid ball of 1 cm radius.
_SMALL_BALL = 0.4 * 0.01**2


def declared_mass(link: Link) -> float:
    """In kilograms; 0 if there is no `<inertial>`."""
    inertial = link.node.first("inertial")
    if inertial is None:
        return 0.0
    (mass,) = numbers(inertial, "mass", "value", 1, f"link {link.name!r}")
    if mass < 0:
        raise inertial.error(f"link {link.name!r} has a negative mass")
    return mass


def add_inertial(body: Node, link: Link, warnings: list[str]) -> None:
    """Give the body the link's mass, if it declares any."""
    inertial, mass, owner = link.node.first("inertial"), declared_mass(link), f"link {link.name!r}"
    if inertial is None or mass == 0:
        return
    position, quaternion = origin(inertial, owner)
    xx, xy, xz, yy, yz, zz = (
        numbers(inertial, "inertia", f"i{axes}", (0,), owner)[0] for axes in ("xx", "xy", "xz", "yy", "yz", "zz")
    )
    moments, orientation = np.array([xx, yy, zz]), np.array(quaternion)
    if xy or xz or yz:
        moments, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        principal = np.empty(4)
        mujoco.mju_mat2Quat(principal, (axes * np.linalg.det(axes)).ravel())
        mujoco.mju_mulQuat(orientation, np.array(quaternion), principal)
    mended = _possible(moments.tolist(), mass)
    if not np.allclose(mended, moments, rtol=1e-4, atol=0):
        before, after = (" ".join(f"{each:.3g}" for each in three) for three in (moments, mended))
        warnings.append(f"{owner} has an impossible inertia (principal moments {before} kg m^2); using {after}")
    attributes = {"pos": position, "quat": orientation.tolist(), "mass": [mass], "diaginertia": mended}
    body.add("inertial", {name: spell(values) for name, values in attributes.items()}, inertial)


def add_token_inertial(body: Node, link: Link, warnings: list[str]) -> None:
    """MuJoCo moves nothing that is massless."""
    warnings.append(f"link {link.name!r} moves but declares no mass; it gets {_TOKEN_MASS:g} kg. Give it an <inertial>")
    body.add("inertial", {"pos": "0 0 0", "mass": spell([_TOKEN_MASS]), "diaginertia": spell([_TOKEN_MASS * 1e-2] * 3)})


def _possible(moments: list[float], mass: float) -> list[float]:
    """The moments, with the lesser two raised if need be: all are positive, and none exceeds the sum of the others."""
    mended = [each if each > 1e-14 else max(mass * _SMALL_BALL, 1e-14) for each in moments]
    least, middle, most = sorted(range(3), key=mended.__getitem__)
    if (lack := mended[most] - mended[least] - mended[middle]) > -1e-12 * mended[most]:
        for axis in (least, middle):
            mended[axis] += lack / 2 + 1e-9 * mended[most]
    return mended
