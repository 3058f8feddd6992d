"""Reading the ContactRules of a compiled model."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.contact_rules import ContactRules

_DISABLE = mujoco.mjtDisableBit


def contact_rules(model: mujoco.MjModel) -> ContactRules:
    """What MuJoCo's collision filter allows in this model, under its present flags."""
    flags = int(model.opt.disableflags)
    enabled = not flags & (int(_DISABLE.mjDSBL_CONTACT) | int(_DISABLE.mjDSBL_CONSTRAINT))
    parents, links = model.body_parentid.tolist(), model.body_weldid.tolist()
    geom_types = model.geom_contype.tolist() if enabled else [0] * model.ngeom
    flex_types = model.flex_contype.tolist() if enabled else [0] * model.nflex
    pairs = zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True)
    jointed = [(links[parents[link]], link) for link in sorted(set(links)) if links[parents[link]]]
    return ContactRules(
        fixed_to=tuple(-1 if links[body] == body else parent for body, parent in enumerate(parents)),
        mocap_bodies=tuple(np.flatnonzero(model.body_mocapid >= 0).tolist()),
        geoms=tuple(zip(model.geom_bodyid.tolist(), geom_types, model.geom_conaffinity.tolist(), strict=True)),
        flexes=tuple(zip(flex_types, model.flex_conaffinity.tolist(), strict=True)),
        geom_pairs=tuple(pairs) if enabled else (),
        excluded_bodies=tuple(divmod(each, 1 << 16) for each in model.exclude_signature.tolist()),
        excluded_links=() if flags & int(_DISABLE.mjDSBL_FILTERPARENT) else tuple(jointed),
    )
