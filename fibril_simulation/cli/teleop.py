"""`fibril_sim teleop`."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

import typer

from fibril_simulation.plain import printable
from fibril_simulation.run.stopping import Stopped


def teleop(
    topic: Annotated[str, typer.Option(metavar="NAME", help="The base's command topic.")] = "cmd_vel",
    speed: Annotated[float, typer.Option(metavar="M/S", min=0, max=100, help="Forward and sideways.")] = 0.4,
    turn: Annotated[float, typer.Option(metavar="RAD/S", min=0, max=100, help="Turning.")] = 1.0,
) -> None:
    """Drive a running node's base with E, D, S and F, or the arrow keys. It needs ROS."""
    from fibril_simulation.ros.teleop import teleop

    with suppress(Stopped):
        teleop(topic, speed, turn, lambda text: print(printable(text), flush=True))
