"""Set the contact properties of geoms, such as friction, so that MuJoCo does not mix them with the other geom's."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model.number_rules import NOT_NEGATIVE, SOLIMP, SOLREF, NumberRule

CONTACT_PROPERTIES = {
    "friction": ("geom_friction", NumberRule(1, 3, minimum=0)),
    "solref": ("geom_solref", SOLREF),
    "solimp": ("geom_solimp", SOLIMP),
    "margin": ("geom_margin", NOT_NEGATIVE),
    "gap": ("geom_gap", NOT_NEGATIVE),
    "condim": ("geom_condim", NumberRule(minimum=1, whole=True)),
}
# Higher than any priority that a model's author would write.
_PRIORITY = 1 << 20


def colliding_geoms(model: mujoco.MjModel, geoms: list[int]) -> list[int]:
    """The geoms of the list that can collide with something."""
    paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
    return [geom for geom in geoms if model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired]


def set_contact_property(model: mujoco.MjModel, geoms: list[int], name: str, numbers: list[float], key: str) -> None:
    """Set the first values of one property, on the geoms and on the explicit contact pairs that name them."""
    if name == "condim" and numbers[0] not in (1, 3, 4, 6):
        raise InputError(f"expected 1, 3, 4 or 6, not {numbers[0]:g}", key=key)
    if name == "solref" and len(numbers) == 2 and (numbers[0] > 0) != (numbers[1] > 0):
        raise InputError("expected [time constant, damping ratio], both above 0, or [-stiffness, -damping]", key=key)
    pairs = np.isin(model.pair_geom1, geoms) | np.isin(model.pair_geom2, geoms)
    values = getattr(model, f"geom_{name}")
    values.reshape(model.ngeom, -1)[geoms, : len(numbers)] = numbers
    if pairs.any():
        # A pair has two sliding and two rolling coefficients.
        paired = np.repeat(numbers, [2, 1, 2][: len(numbers)]) if name == "friction" else numbers
        values = getattr(model, "pair_dim" if name == "condim" else f"pair_{name}")
        values.reshape(model.npair, -1)[pairs, : len(paired)] = paired
    if name == "friction":
        # A coefficient acts only if the contact has enough dimensions: 3 to slide, 4 to spin, 6 to roll.
        needed = max((dim for dim, number in zip((3, 4, 6), numbers, strict=False) if number > 0), default=1)
        model.geom_condim[geoms] = np.maximum(model.geom_condim[geoms], needed) if needed > 1 else 1
        model.pair_dim[pairs] = np.maximum(model.pair_dim[pairs], needed) if needed > 1 else 1
    if name not in ("margin", "gap"):
        _raise_priority(model, geoms)


def _raise_priority(model: mujoco.MjModel, geoms: list[int]) -> None:
    """Make these geoms decide their contacts. At equal priority, MuJoCo mixes two values or takes the larger.

    The levels are fixed, so the order of keys does not matter. A moving geom, such as a caster, wins over the floor.
    """
    is_moving = model.body_weldid[model.geom_bodyid[geoms]] != 0
    model.geom_priority[geoms] = np.where(is_moving, _PRIORITY + 1, _PRIORITY)
