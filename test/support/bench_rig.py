"""A pendulum on a test bench, recorded by plain MuJoCo."""

import mujoco
import numpy as np
from real_bags import joint_state, number, write_bag
from runs import write_manifest

TIMESTEP = 0.002
BAG_DEVICES = {"joint_states": {"type": "encoder", "joints": ["j"], "rate": 100}}
TRUTH = {
    "body:bob.mass": 0.8,
    "joint:j.damping": 0.06,
    "joint:j.frictionloss": 0.05,
    "actuators.m.transport.delay": 0.014,
}
FIT = {
    "body:bob.mass": {"initial": 0.5, "bounds": [0.1, 3]},
    "joint:j.damping": {"initial": 0.15, "bounds": [0, 1]},
    "joint:j.frictionloss": {"initial": 0.01, "bounds": [0, 0.5]},
    "actuators.m.transport.delay": {"initial": 0, "bounds": [0, 0.05]},
}


def pendulum(mass=0.5, damping=0.1, friction=0):
    return f"""<mujoco><option timestep="{TIMESTEP}" integrator="implicitfast"/><worldbody>
      <body name="bob"><joint name="j" axis="0 1 0" damping="{damping}" frictionloss="{friction}"/>
        <geom pos="0 0 -0.25" size="0.04" mass="{mass}"/></body>
      <body name="bystander" pos="1 0 0"><joint name="other"/><geom size="0.1"/></body>
    </worldbody></mujoco>"""


def bench_manifest(folder, **keys):
    return write_manifest(folder, pendulum(), actuators={"m": {"joint": "j"}}, **keys)


def measure(seed, seconds=4, noise=0.002, start=(0.6, -1.5)):
    """Rows of time, torque and noisy angle, sampled unevenly and with a gap. The torque changes every 0.2 s."""
    random, model = np.random.default_rng(seed), mujoco.MjModel.from_xml_string(pendulum(0.8, 0.06, 0.05))
    data, steps = mujoco.MjData(model), round(seconds / TIMESTEP)
    data.qpos[0], data.qvel[0] = start
    torques, rows = np.repeat(random.uniform(-1, 1, steps // 100 + 1).round(3), 100), []
    for step in range(steps):
        if step % 100 == 0 or (random.random() < 0.25 and not 700 < step < 850):
            rows.append((step * TIMESTEP, torques[step], data.qpos[0] + random.normal(0, noise)))
        data.qfrc_applied[0] = torques[max(step - 7, 0)]
        mujoco.mj_step(model, data)
    return np.array(rows)


def table(rows, origin=0):
    return "time,m/command,joint:j.position\n" + "".join(f"{origin + t:.3f},{u},{q:.6f}\n" for t, u, q in rows)


def write_bench_bag(path, rows, clock=None):
    """The same rows as a bag. Its Manifest needs `devices=BAG_DEVICES`."""
    changes = np.flatnonzero(np.diff(rows[:, 1], prepend=np.inf))
    commands = [(time, "/m/command", number(torque)) for time, torque, _ in rows[changes]]
    angles = [(time, "/joint_states", joint_state(["j"], [angle])) for time, _, angle in rows]
    return write_bag(path, commands, angles, clock)
