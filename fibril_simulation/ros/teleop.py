"""Driving a base from a terminal's keys."""

from __future__ import annotations

import os
import re
import select
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fibril_simulation.errors import InputError
from fibril_simulation.ros.context import interface, ros_node

HELP = "E or up: forward   D or down: back   S or left, F or right: turn   W, R: sideways   space: stop   Q: quit"
_TWIST, _STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_ARROWS = {b"A": b"e", b"B": b"d", b"D": b"s", b"C": b"f"}
_MOTIONS = {b"e": (1, 0, 0), b"d": (-1, 0, 0), b"s": (0, 0, 1), b"f": (0, 0, -1), b"w": (0, 1, 0), b"r": (0, -1, 0)}
_PERIOD = 0.05
# A terminal tells of no key's release, and takes about half a second to begin repeating a held one.
_HOLD_SECONDS = 0.6


def teleop(topic: str, speed: float, turn: float, say: Callable[[str], None]) -> None:
    """Until Q, or a signal. The base is then told to stop.

    The type is whichever of Twist and TwistStamped the topic's subscriber takes.
    """
    with _keyboard() as keys, ros_node("fibril_teleop") as node:
        try:
            name = node.resolve_topic_name(topic)
        except RuntimeError as error:
            raise InputError(f"{topic!r} is no ROS topic name", file="--topic") from error
        say(f"Waiting for a subscriber of {name}")
        while not (
            types := {each.topic_type for each in node.get_subscriptions_info_by_topic(name)} & {_TWIST, _STAMPED}
        ):
            if b"q" in keys():
                return
        publisher = node.create_publisher(interface(max(types)), name, 10)
        say(HELP)
        moves, until = {0: 0.0, 1: 0.0, 2: 0.0}, [0.0, 0.0, 0.0]
        try:
            while b"q" not in (pressed := keys()):
                now = time.monotonic()
                for key in pressed:
                    motion = _MOTIONS.get(key, (0, 0, 0))
                    for axis, scale in enumerate((speed, speed, turn)):
                        if motion[axis] or key == b" ":
                            moves[axis] = float(motion[axis] * scale)
                        # Only the last key repeats, so it keeps the others alive: a car can steer as it drives.
                        until[axis] = now + _HOLD_SECONDS if motion[axis] or (motion[2] and axis == 0) else until[axis]
                moves = {axis: move * (now < until[axis]) for axis, move in moves.items()}
                publisher.publish(_message(node, max(types), *moves.values()))
        finally:
            publisher.publish(_message(node, max(types), 0.0, 0.0, 0.0))


def _message(node: Any, type: str, forward: float, left: float, turn: float) -> Any:
    message = interface(type)()
    if type == _STAMPED:
        message.header.stamp = node.get_clock().now().to_msg()
    twist = getattr(message, "twist", message)
    twist.linear.x, twist.linear.y, twist.angular.z = forward, left, turn
    return message


@contextmanager
def _keyboard() -> Iterator[Callable[[], list[bytes]]]:
    """Gives a function that waits a moment, and returns the keys that were pressed, with arrows as letters."""
    if not os.isatty(0):
        raise InputError("teleop reads keys, so run it in a terminal")

    def read() -> list[bytes]:
        if not select.select([0], [], [], _PERIOD)[0]:
            return []
        keys = re.findall(rb"\x1b[\[O](.)|(.)", os.read(0, 1024) or b"q", re.DOTALL)
        return [_ARROWS.get(arrow, letter.lower()) for arrow, letter in keys]

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield read
    finally:
        with suppress(termios.error):  # After SIGHUP the terminal is gone.
            termios.tcsetattr(0, termios.TCSADRAIN, before)
