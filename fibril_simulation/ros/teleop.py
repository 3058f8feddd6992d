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
_FORWARD, _LEFT, _TURN = range(3)
_MOTIONS = {
    b"e": (_FORWARD, 1),
    b"d": (_FORWARD, -1),
    b"s": (_TURN, 1),
    b"f": (_TURN, -1),
    b"w": (_LEFT, 1),
    b"r": (_LEFT, -1),
}
_PERIOD = 0.05
# A terminal does not report a key's release, and takes about half a second to begin repeating a held one.
_HOLD_SECONDS = 0.6


def teleop(topic: str, speed: float, turn: float, say: Callable[[str], None]) -> None:
    """Publish what the keys ask for, until Q or a signal. The base is then told to stop.

    The type is whichever of Twist and TwistStamped the topic's subscriber takes.
    """
    with _keyboard() as keys, ros_node("fibril_teleop") as node:
        try:
            name = node.resolve_topic_name(topic)
        except RuntimeError as error:
            raise InputError(f"{topic!r} is no ROS topic name", file="--topic") from error
        say(f"Waiting for a subscriber of {name}")
        while (type := _subscribed_type(node, name)) is None:
            if b"q" in keys():
                return
        publisher = node.create_publisher(interface(type), name, 10)
        say(HELP)
        motion = _Motion((speed, speed, turn))
        try:
            while b"q" not in (pressed := keys()):
                for key in pressed:
                    motion.press(key)
                publisher.publish(_message(node, type, *motion.twist()))
        finally:
            publisher.publish(_message(node, type, 0.0, 0.0, 0.0))


class _Motion:
    """The twist that the keys ask for: forward, left and turn. Each part lasts a moment after its key."""

    def __init__(self, scales: tuple[float, float, float]) -> None:
        self._scales = scales
        self._values = [0.0, 0.0, 0.0]
        self._expiries = [0.0, 0.0, 0.0]

    def press(self, key: bytes) -> None:
        if key == b" ":
            self._values = [0.0, 0.0, 0.0]
        if key not in _MOTIONS:
            return
        axis, sign = _MOTIONS[key]
        self._values[axis] = float(sign * self._scales[axis])
        self._expiries[axis] = time.monotonic() + _HOLD_SECONDS
        # Only the last key repeats. So a turn keeps the drive going, and a car can steer as it drives.
        if axis == _TURN:
            self._expiries[_FORWARD] = self._expiries[_TURN]

    def twist(self) -> list[float]:
        for axis, expiry in enumerate(self._expiries):
            if time.monotonic() >= expiry:
                self._values[axis] = 0.0
        return self._values


def _subscribed_type(node: Any, topic: str) -> str | None:
    types = {each.topic_type for each in node.get_subscriptions_info_by_topic(topic)}
    return next((each for each in (_STAMPED, _TWIST) if each in types), None)


def _message(node: Any, type: str, forward: float, left: float, turn: float) -> Any:
    message = interface(type)()
    if type == _STAMPED:
        message.header.stamp = node.get_clock().now().to_msg()
    twist = getattr(message, "twist", message)
    twist.linear.x, twist.linear.y, twist.angular.z = forward, left, turn
    return message


@contextmanager
def _keyboard() -> Iterator[Callable[[], list[bytes]]]:
    """Gives a function that waits a moment and returns the keys that were pressed. An arrow counts as a letter."""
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
