"""A two-wheeled cart, driven and recorded by plain MuJoCo. Its Manifest has a wall that the real one never met."""

import mujoco
import numpy as np
from real_bags import imu, joint_state, odometry, pose, twist
from runs import write_manifest

TIMESTEP = 0.005
RADIUS, TRACK, KP = 0.05, 0.3, 0.2
WHEEL_DELAY = {"keys": ["actuators.left.transport.delay", "actuators.right.transport.delay"], "bounds": [0, 0.1]}


def cart(radius=RADIUS, track=TRACK, wall=""):
    wheels = "".join(
        f"""<body name="{name}" pos="0 {y} {radius - 0.05}"><joint name="{name}" axis="0 1 0" armature="0.003"/>
          <inertial pos="0 0 0" mass="0.1" diaginertia="1e-4 1e-4 1e-4"/><geom size="{radius}"/></body>"""
        for name, y in (("l", track / 2), ("r", -track / 2))
    )
    return f"""<mujoco><option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic"/><worldbody>
      <geom name="floor" type="plane" size="1 1 1"/>{wall}
      <body name="base" pos="0 0 0.05"><freejoint/><site name="centre"/>
        <inertial pos="-0.04 0 0" mass="2" diaginertia="0.01 0.01 0.02"/>
        <geom pos="-0.2 0 -0.03" size="0.02" condim="1" priority="1"/>{wheels}</body>
    </worldbody></mujoco>"""


def cart_manifest(folder, **devices):
    driver = {"type": "servo", "mode": "velocity", "kp": KP}
    base = {"left": ["left"], "right": ["right"], "wheel_radius": RADIUS, "wheel_separation": TRACK}
    return write_manifest(
        folder,
        cart(wall='<geom type="box" pos="0.5 0 0.1" size="0.02 2 0.1"/>'),
        actuators={"left": {"joint": "l", "driver": driver}, "right": {"joint": "r", "driver": driver}},
        devices={
            "joint_states": {"type": "encoder", "rate": 25},
            "imu": {"type": "imu", "site": "centre", "rate": 25},
            **devices,
        },
        controllers={"base": {"type": "diff_drive", **base}},
        ros={"topics": {"mocap": {"type": "PoseStamped"}}} if "mocap" in devices else None,
    )


def drive(seconds, radius=RADIUS, track=TRACK, delay=0.02, speed_unit=1, slip_at=None, motor_gain=None):
    """Commands and measurements for `write_bag`. It starts anywhere, and at `slip_at` a wheel's count jumps.

    With `motor_gain`, the wheels turn that many times as fast as they are told, and the cart has odometry.
    """
    random, model = np.random.default_rng(0), mujoco.MjModel.from_xml_string(cart(radius, track))
    data, steps = mujoco.MjData(model), round(seconds / TIMESTEP)
    data.qpos[:7], counts = (3, -2, 0.05, np.cos(1), 0, 0, np.sin(1)), np.array([270.0, -40.0])
    twists = np.repeat(random.uniform((0, -1), (0.4, 1), (steps // 140 + 1, 2)), 140, axis=0)
    twists[:140] = 0
    commands, measurements = [], []
    for step in range(steps):
        time = step * TIMESTEP
        if step % 20 == 0:
            commands.append((time, "/base/command", twist(*twists[step])))
        if slip_at and step == round(slip_at / TIMESTEP):
            counts[0] += 3
        if step % 8 == 0:
            speeds = speed_unit * (data.qvel[6:] + random.normal(0, 0.05, 2))
            measurements += [
                (time, "/joint_states", joint_state("lr", counts + data.qpos[7:] + random.normal(0, 0.002, 2), speeds)),
                (time, "/imu", imu(data.qvel[3:6] + random.normal(0, 0.01, 3))),
                (time, "/mocap", pose(data.qpos[:3] + random.normal(0, 0.001, 3))),
            ]
            if motor_gain:
                measurements.append((time, "/base/odom", odometry(RADIUS * speeds.mean())))
        vx, wz = twists[max(step - round(delay / TIMESTEP), 0)]
        wanted = (vx + np.array([-1, 1]) * wz * TRACK / 2) / RADIUS
        data.qfrc_applied[6:] = KP * ((motor_gain or 1) * wanted - data.qvel[6:])
        mujoco.mj_step(model, data)
    return commands, measurements
