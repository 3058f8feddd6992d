"""An example strategy. It speaks only the UDP protocol and imports nothing of ours, so copy it to begin your own.

    python strategy.py VISION_PORT COMMAND_PORT

Points are complex numbers, in dots. The own goal is at x = 0.
"""

from __future__ import annotations

import cmath
import itertools
import socket
import sys
from typing import NamedTuple

NUMBERS = (1, 2, 3, 4, 5)
KEEPER = 5
WAITING_PLACES = (110 + 110j, 110 + 40j, 55 + 75j)
MAX_BALL_STEP, MAX_ROBOT_STEP = 30, 8
"""Dots. Nothing that rolls or drives goes further in one frame."""


class Robot(NamedTuple):
    """One robot of our team, as the vision saw it."""

    place: complex
    heading: complex


class RollCall:
    """Finds out which robots play.

    The vision lists the robots in the order of their numbers, but leaves out those that are switched off and does not
    say which. So each number is told to spin at a speed of its own, and the way that a robot turns gives its number.
    """

    SPINS = (-0.3, -0.1, 0.1, 0.3, 0.0)
    RADIANS_PER_FRAME = 0.45
    """How fast a robot turns with both wheels at full speed."""
    SETTLING_FRAMES, MEASURED_FRAMES = 8, 15

    def __init__(self) -> None:
        self.numbers: tuple[int, ...] | None = None
        """The number of each robot in the vision line, once that is known."""
        self._seen: list[list[Robot]] = []

    def step(self, robots: list[Robot]) -> dict[int, tuple[float, float]]:
        """Take one frame, and return the wheel speeds for each number."""
        self._seen.append(robots)
        if len(self._seen) <= self.SETTLING_FRAMES + self.MEASURED_FRAMES:
            return {number: (-spin, spin) for number, spin in zip(NUMBERS, self.SPINS, strict=True)}
        spins = [self._measured_spin(index) for index in range(len(robots))]

        def mismatch(numbers: tuple[int, ...]) -> float:
            return sum((self.SPINS[number - 1] - spin) ** 2 for number, spin in zip(numbers, spins, strict=True))

        self.numbers = min(itertools.combinations(NUMBERS, len(robots)), key=mismatch)
        return dict.fromkeys(NUMBERS, (0, 0))

    def _measured_spin(self, index: int) -> float:
        headings = [robots[index].heading for robots in self._seen[self.SETTLING_FRAMES :]]
        angle = sum(cmath.phase(after / before) for before, after in itertools.pairwise(headings))
        return angle / (self.MEASURED_FRAMES * self.RADIANS_PER_FRAME)


class Strategy:
    """The best placed robot attacks, the others wait, and the keeper follows the ball."""

    def __init__(self) -> None:
        self._ball = self._last_seen_ball = 150 + 75j
        self._attacker = 0
        self._robots: list[Robot] = []
        self._roll_call = RollCall()

    def answer(self, line: str) -> str:
        """Take one vision line, and return the command lines."""
        frame, width, height, ball_x, ball_y, count, _, *rest = map(int, line.split())
        self._track_ball(complex(ball_x, ball_y))
        robots = [_robot(*rest[4 * index : 4 * index + 4]) for index in range(count)]
        if self._were_rearranged(robots):
            self._roll_call = RollCall()
        self._robots = robots

        numbers = NUMBERS if count == len(NUMBERS) else self._roll_call.numbers
        if numbers is None:
            speeds = self._roll_call.step(robots)
        else:
            speeds = self._play(dict(zip(numbers, robots, strict=True)), frame, width, height)
        return "".join(f"{number} {left:.2f} {right:.2f}\n" for number, (left, right) in sorted(speeds.items()))

    def _track_ball(self, seen: complex) -> None:
        # A ball that has jumped is believed only when the next frame agrees.
        if abs(seen - self._last_seen_ball) < MAX_BALL_STEP:
            self._ball += 0.7 * (seen - self._ball)
        self._last_seen_ball = seen

    def _were_rearranged(self, robots: list[Robot]) -> bool:
        """Whether a robot has come, gone or jumped. A jump may be one robot switched off and another on."""
        if len(robots) != len(self._robots):
            return True
        return any(abs(new.place - old.place) > MAX_ROBOT_STEP for new, old in zip(robots, self._robots, strict=True))

    def _play(self, robots: dict[int, Robot], frame: int, width: int, height: int) -> dict[int, tuple[float, float]]:
        # Aim at each post in turn, to get past a keeper.
        goal = complex(width, height / 2 + (17 if frame // 150 % 2 else -17))
        behind_ball = self._ball - 20 * _unit(goal - self._ball)

        def cost(number: int) -> float:
            # The present attacker is favoured, so that two robots do not keep swapping roles.
            bonus = 20 if number == self._attacker else 0
            return abs(robots[number].place - behind_ball) - bonus

        self._attacker = min((number for number in robots if number != KEEPER), key=cost, default=0)
        waiting_places = iter(WAITING_PLACES)
        speeds = {}
        for number, (place, heading) in robots.items():
            if number == KEEPER:
                wanted_y = max(height / 2 - 20, min(self._ball.imag, height / 2 + 20))
                speed = (wanted_y - place.imag) / 20 * (1 if heading.imag > 0 else -1)
                speeds[number] = speed, speed
            elif number == self._attacker:
                speeds[number] = _drive(self._attack(place, goal, height) - place, heading, 0.8, stops=False)
            else:
                speeds[number] = _drive(next(waiting_places) - place, heading, 0.5, stops=True)
        return speeds

    def _attack(self, place: complex, goal: complex, height: int) -> complex:
        """Where the attacker heads: round the ball to get behind it, and then through it."""
        ball, aim = self._ball, _unit(goal - self._ball)
        if not 14 < ball.imag < height - 14:
            aim = 1  # beside a wall, push along it
        offset = (place - ball) / aim
        if offset.real > -5:
            target = ball + aim * complex(-14, 20 if offset.imag > 0 else -20)
        else:
            target = ball + aim * (3 - min(2.2 * abs(offset.imag), 28))
        return complex(target.real, max(8, min(target.imag, height - 8)))


def _robot(x: int, y: int, marker_x: int, marker_y: int) -> Robot:
    # The marker is to the robot's right, so a quarter turn to the left gives the heading.
    heading = complex(marker_x - x, marker_y - y) * 1j
    return Robot(complex(x, y), heading or 1)


def _unit(vector: complex) -> complex:
    return vector / (abs(vector) or 1)


def _drive(way: complex, heading: complex, speed: float, stops: bool) -> tuple[float, float]:
    """The wheel speeds that follow `way`. A robot is the same at both ends, so it may go backward."""
    if stops and abs(way) < 5:
        return 0, 0
    ahead = way / heading
    sign = 1 if ahead.real >= 0 else -1
    error = cmath.phase(ahead * sign)
    forward = sign * speed * max(1 - abs(error) / 1.1, 0)
    if stops:
        forward *= min(abs(way) / 30, 1)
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
