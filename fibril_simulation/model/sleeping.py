"""MuJoCo's sleep flag. Besides letting bodies sleep, it makes a step skip the poses of fixed geoms.

Large worlds need the second, and absent objects the first.
"""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_NEVER = int(mujoco.mjtSleepPolicy.mjSLEEP_NEVER)
# Degrees of freedom: MuJoCo's own threshold, and the number above which dense rows cost more than they save.
_SPARSE_FROM, _DENSE_UP_TO = 60, 130


def can_sleep(model: mujoco.MjModel) -> bool:
    """Whether any body may fall asleep."""
    return bool(model.opt.enableflags & _SLEEP and (model.tree_sleep_policy != _NEVER).any())


def skip_fixed_geoms(model: mujoco.MjModel) -> None:
    """Set the flag, but keep every body awake, so that results do not change. Make data for the model afterwards."""
    is_rk4 = int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4)
    has_no_islands = model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    is_unsupported = is_rk4 or has_no_islands or model.nflex or (model.eq_type == int(mujoco.mjtEq.mjEQ_TENDON)).any()
    if is_unsupported or model.opt.enableflags & _SLEEP:
        return
    model.opt.enableflags |= _SLEEP
    model.tree_sleep_policy[:] = _NEVER


def ignore_absent_dofs(model: mujoco.MjModel, absent_bodies: Sequence[int]) -> None:
    """Keep MuJoCo's dense Jacobian if only absent objects would make it choose the sparse one, which is then slower."""
    present = np.count_nonzero(~np.isin(model.body_rootid[model.dof_bodyid], absent_bodies))
    is_automatic = int(model.opt.jacobian) == int(mujoco.mjtJacobian.mjJAC_AUTO)
    if is_automatic and present < _SPARSE_FROM <= model.nv <= _DENSE_UP_TO:
        model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
