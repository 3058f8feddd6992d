"""MuJoCo's sleep flag. Besides letting bodies sleep, it makes a step skip the poses of fixed geoms."""

from __future__ import annotations

import mujoco

_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_NEVER = int(mujoco.mjtSleepPolicy.mjSLEEP_NEVER)


def can_sleep(model: mujoco.MjModel) -> bool:
    """Whether any body may fall asleep."""
    return bool(model.opt.enableflags & _SLEEP and (model.tree_sleep_policy != _NEVER).any())


def skip_fixed_geoms(model: mujoco.MjModel) -> None:
    """Make steps quicker in a large world, with the same results. Make data for the model afterwards."""
    if model.opt.enableflags & _SLEEP or int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
        return
    model.opt.enableflags |= _SLEEP
    model.tree_sleep_policy[:] = _NEVER
