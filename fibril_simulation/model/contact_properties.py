"""Set how geoms make contact, so that the value given is the value that acts."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model.quantities import NOT_NEGATIVE, SOLIMP, SOLREF, Quantity

CONTACT_PROPERTIES = {
    "friction": ("geom_friction", Quantity(1, 3, least=0)),
    "solref": ("geom_solref", SOLREF),
    "solimp": ("geom_solimp", SOLIMP),
    "margin": ("geom_margin", NOT_NEGATIVE),
    "gap": ("geom_gap", NOT_NEGATIVE),
    "condim": ("geom_condim", Quantity(least=1, whole=True)),
}
# Above any that a model is written with.
_PRIORITY = 1 << 20


def colliding_geoms(model: mujoco.MjModel, geoms: list[int]) -> list[int]:
    """Those of the geoms that can touch anything."""
    paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
    return [geom for geom in geoms if model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired]


def set_contact_property(model: mujoco.MjModel, geoms: list[int], name: str, numbers: list[float], key: str) -> None:
    """Set the leading values of one property on geoms and on the explicit pairs that hold them."""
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
        # The contact has to have the dimensions that these coefficients act in.
        needed = max((dim for dim, number in zip((3, 4, 6), numbers, strict=False) if number > 0), default=1)
        model.geom_condim[geoms] = np.maximum(model.geom_condim[geoms], needed) if needed > 1 else 1
        model.pair_dim[pairs] = np.maximum(model.pair_dim[pairs], needed) if needed > 1 else 1
    if name not in ("margin", "gap"):
        _outrank_others(model, geoms)


def _outrank_others(model: mujoco.MjModel, geoms: list[int]) -> None:
    """Of two geoms, the one of higher priority decides; at equal priority MuJoCo mixes them or takes the larger.

    The levels are fixed so that the order of keys does not matter. A caster's setting due_ticks the floor's.
    """
    moves = model.body_weldid[model.geom_bodyid[geoms]] != 0
    model.geom_priority[geoms] = _PRIORITY + moves
