"""An example strategy. It speaks only the UDP protocol and imports nothing of ours, so copy it to begin your own.

    python strategy.py VISION_PORT COMMAND_PORT

Points are complex numbers, in dots. The own goal is at x = 0.
"""

from __future__ import annotations

import cmath
import socket
import sys

_TOO_FAR_FOR_A_FRAME = 30
_POSTS = (110 + 110j, 110 + 40j, 55 + 75j)


class Strategy:
    """The robot best placed attacks, the others wait, and the keeper follows the ball."""

    def __init__(self) -> None:
        self._ball = self._last_seen = 150 + 75j
        self._attacker = 0

    def answer(self, line: str) -> str:
        frame, width, height, x, y, friends, _, *rest = map(int, line.split())
        # A ball that has jumped is believed only when the next frame agrees.
        seen = complex(x, y)
        if abs(seen - self._last_seen) < _TOO_FAR_FOR_A_FRAME:
            self._ball += 0.7 * (seen - self._ball)
        self._last_seen = seen
        places = [complex(*rest[4 * each : 4 * each + 2]) for each in range(friends)]
        headings = [(complex(*rest[4 * each + 2 : 4 * each + 4]) - at) * 1j or 1 for each, at in enumerate(places)]
        players, posts, lines = range(min(friends, 4)), iter(_POSTS), []
        # It aims now at one post, now at the other, to get past a keeper.
        goal = complex(width, height / 2 + (17 if frame // 150 % 2 else -17))
        behind = self._ball - 20 * _unit(goal - self._ball)
        self._attacker = min(
            players, key=lambda each: abs(places[each] - behind) - 20 * (each == self._attacker), default=0
        )
        for index, (place, heading) in enumerate(zip(places, headings, strict=True)):
            if index not in players:
                wanted = max(height / 2 - 20, min(self._ball.imag, height / 2 + 20))
                left = right = (wanted - place.imag) / 20 * (1 if heading.imag > 0 else -1)
            elif index == self._attacker:
                left, right = _toward(self._attack(place, goal, height) - place, heading, 0.8, eager=True)
            else:
                left, right = _toward(next(posts) - place, heading, 0.5, eager=False)
            lines.append(f"{index + 1} {left:.2f} {right:.2f}\n")
        return "".join(lines)

    def _attack(self, place: complex, goal: complex, height: int) -> complex:
        """Where to head: round the ball to get behind it, and then through it."""
        ball, aim = self._ball, _unit(goal - self._ball)
        if not 14 < ball.imag < height - 14:
            aim = 1
        offset = (place - ball) / aim
        if offset.real > -5:
            target = ball + aim * complex(-14, 20 if offset.imag > 0 else -20)
        else:
            target = ball + aim * (3 - min(2.2 * abs(offset.imag), 28))
        return complex(target.real, max(8, min(target.imag, height - 8)))


def _unit(vector: complex) -> complex:
    return vector / (abs(vector) or 1)


def _toward(way: complex, heading: complex, speed: float, eager: bool) -> tuple[float, float]:
    """Wheel speeds. A robot is the same at both ends, so it may go backward."""
    if not eager and abs(way) < 5:
        return 0, 0
    ahead = way / heading
    sign = 1 if ahead.real >= 0 else -1
    error = cmath.phase(ahead * sign)
    forward = sign * speed * max(1 - abs(error) / 1.1, 0) * (1 if eager else min(abs(way) / 30, 1))
    return forward - 0.3 * error, forward + 0.3 * error


def main() -> None:
    vision_port, command_port = map(int, sys.argv[1:])
    strategy = Strategy()
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        try:
            own.bind(("127.0.0.1", vision_port))
            while True:
                own.sendto(strategy.answer(own.recv(4096).decode()).encode(), ("127.0.0.1", command_port))
        except OSError as error:
            sys.exit(f"error: the strategy cannot use port {vision_port}: {error.strerror}")
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    main()
