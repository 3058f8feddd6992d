import math

import pytest
from builtin_interfaces.msg import Duration
from runs import plan_of, run
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from fibril_simulation import InputError
from fibril_simulation.ros_messages.topics import TopicMap

MODES = {"wheel_l": "velocity", "steer_l": "position", "wheel_r": "velocity", "steer_r": "position"}
NAMES, NAN = list(MODES), math.nan


@pytest.fixture
def send(tmp_path):
    bodies = "".join(
        f'<body pos="{i} 0 0"><joint name="{name}"/><geom size="0.1"/></body>' for i, name in enumerate(NAMES)
    )
    actuators = {name: {"joint": name, "driver": {"type": "servo", "mode": mode}} for name, mode in MODES.items()}
    plan = plan_of(
        tmp_path,
        f"<mujoco><worldbody>{bodies}</worldbody></mujoco>",
        actuators=actuators,
        controllers={"g": {"type": "joint_group"}},
    )

    def joints_after(topic, message):
        (subscription,) = (each for each in TopicMap(plan).subscriptions if each.channel.topic == topic)
        last = run(plan, 0.5, (0, *subscription.decode(message)))[-1]
        return [last.signal(f"joint:{name}.{mode}") for name, mode in MODES.items()]

    return joints_after


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("g/command", JointState(name=NAMES, position=[0.2, 0.4], velocity=[1, 3])),
        ("g/command", JointState(name=NAMES, position=[NAN, 0.2, NAN, 0.4], velocity=[1, NAN, 3, NAN])),
        ("g/command", JointState(name=NAMES[::-1], position=[0.4, 0.2], velocity=[3, 1])),
        ("g/command", JointState(name=["other", *NAMES[::-1]], position=[9, 0.4, 9, 0.2, 9], velocity=[9, 9, 3, 9, 1])),
        ("g/command", JointState(name=["mimic", *NAMES], position=[9, 0.2, 0.4], velocity=[1, 3])),
        ("g/commands", Float64MultiArray(data=[1, 0.2, 3, 0.4])),
        (
            "g/joint_trajectory",
            JointTrajectory(
                joint_names=NAMES,
                points=[
                    JointTrajectoryPoint(
                        positions=[0, 0.2, 0, 0.4], velocities=[1, 0, 3, 0], time_from_start=Duration(nanosec=10**8)
                    )
                ],
            ),
        ),
    ],
    ids=[
        "packed",
        "padded",
        "shuffled and packed",
        "shuffled with a stranger",
        "packed with a mimic",
        "array",
        "trajectory",
    ],
)
def test_joint_commands_move_the_right_joints(send, topic, message):
    assert send(topic, message) == pytest.approx([1, 0.2, 3, 0.4], abs=1e-3)


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        (JointState(name=NAMES, position=[1, 2, 3]), "position has 3 numbers"),
        (JointState(name=["x"], position=[1]), "none of the joints"),
        (JointState(name=NAMES, position=[math.inf, 0]), "finite"),
    ],
)
def test_a_malformed_joint_command_is_refused(send, message, problem):
    with pytest.raises(InputError, match=problem):
        send("g/command", message)
