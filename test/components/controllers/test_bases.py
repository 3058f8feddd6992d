import math

import numpy as np
import pytest
from runs import assert_replays, example, record, samples

from fibril_simulation import ExternalInput, SimulationInstance
from fibril_simulation.run import running

HOLONOMIC = ["omni", "mecanum", "swerve"]


def legs(name):
    """A square of 1 m as `(seconds, twist)`; a car's corners are arcs of 0.5 m."""
    if name in HOLONOMIC:
        return [[(2.5, twist), (0.5, {})] for twist in ({"vx": 0.4}, {"vy": 0.4}, {"vx": -0.4}, {"vy": -0.4})]
    if name == "ackermann":
        return [[(2.5, {"vx": 0.4}), (math.pi / 1.6, {"vx": 0.4, "wz": 0.8})]] * 4
    return [[(2.5, {"vx": 0.4}), (0.3, {}), (math.pi / 2, {"wz": 1}), (0.2, {})]] * 4


def hold(instance, seconds, twist):
    """The true position, and the odometry, after a twist has been held."""
    instance.advance(round(seconds / instance.plan.timestep) - 20, [ExternalInput("base/command", twist)])
    frames = [instance.step() for _ in range(20)]
    return frames[-1].signal("body:base_link.position")[:2], samples(frames, "base/odom", "output")[-1][1].data


def base(name):
    return SimulationInstance(example(name, {"controllers.base.timeout": 0}))


@pytest.mark.parametrize("name", [*HOLONOMIC, "ackermann", "rover"])
def test_a_base_follows_a_square_within_five_percent(name):
    corners = [(1.5, 0.5), (1, 2), (-0.5, 1.5), (0, 0)] if name == "ackermann" else [(1, 0), (1, 1), (0, 1), (0, 0)]
    with base(name) as instance:
        for side, (leg, corner) in enumerate(zip(legs(name), corners, strict=True), start=1):
            position, odometry = [hold(instance, *each) for each in leg][-1]
            assert math.dist(position, corner) < 0.05 * side
            assert math.dist(position, odometry[:2]) < 0.05 * side


@pytest.mark.parametrize("name", [*HOLONOMIC, "ackermann", "rover"])
def test_a_wall_stops_a_base_and_slipping_wheels_fool_its_odometry(name):
    wall = 4 if name == "rover" else 3
    with base(name) as instance:
        instance.step([ExternalInput("body:base_link/teleport", {"position": [wall - 0.6, -1.3, 0.05]})])
        position, odometry = hold(instance, 3, {"vx": 0.4})
    assert wall - 0.4 < position[0] < wall - 0.1
    assert name == "rover" or odometry[0] > position[0] - (wall - 0.6) + 0.2  # the rover's motors stall instead


@pytest.mark.parametrize("name", HOLONOMIC)
def test_a_holonomic_base_turns_while_it_moves(name):
    with base(name) as instance:
        position, odometry = hold(instance, 3, {"vx": 0.2, "vy": 0.1, "wz": 0.7})
    assert odometry[3:] == pytest.approx([0.2, 0.1, 0.7], abs=0.05)
    assert math.dist(position, odometry[:2]) < 0.05


def test_odometry_twist_is_in_the_bases_frame():
    with base("rover") as instance:
        hold(instance, math.pi / 2, {"wz": 1})
        _, odometry = hold(instance, 1, {"vx": 0.3})
    assert odometry == pytest.approx([0, 0.28, math.pi / 2, 0.3, 0, 0], abs=0.03)


def test_a_base_keeps_to_its_limits_and_brakes_after_its_timeout():
    plan = example("rover")
    frames = list(running.frames(plan, [(1, ExternalInput("base/command", {"vx": 5}))], 1100))
    speeds = np.array([frame.signal("actuator:left.command") * 0.05 for frame in frames])
    assert speeds[[251, 491, 751, 1100]] == pytest.approx([0.5, 0.98, 0.48, 0], abs=0.03)
    assert speeds.max() <= 1


@pytest.mark.parametrize("name", [*HOLONOMIC, "ackermann"])
def test_a_drive_replays(name, tmp_path):
    plan = example(name)
    frames = running.frames(plan, [(1, ExternalInput("base/command", {"vx": 0.3, "vy": 0.2, "wz": 0.5}))], 400)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))
