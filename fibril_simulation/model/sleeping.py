"""MuJoCo's sleep flag. Besides letting bodies sleep, it makes a step skip the poses of fixed geoms.

Large worlds need the second, and absent objects the first.
"""

from __future__ import annotations

import mujoco

_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_NEVER = int(mujoco.mjtSleepPolicy.mjSLEEP_NEVER)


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
