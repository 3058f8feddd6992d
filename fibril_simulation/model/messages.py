"""Route MuJoCo's own warnings to Python's logging."""

from __future__ import annotations

import logging

_LOG = logging.getLogger("fibril_simulation.mujoco")


def route_warnings() -> None:
    """Send MuJoCo's warnings to Python's log at debug level, not to the terminal and `MUJOCO_LOG.TXT`."""
    import mujoco

    mujoco.set_mju_user_warning(_log_warning)


def _log_warning(message: str) -> None:
    _LOG.debug("%s", message)
