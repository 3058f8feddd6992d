"""Four robots with a short task each, the changes that break it, and changes that do no harm."""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

import yaml

from benchmarks.planted_edits import (
    Edit,
    Input,
    Planted,
    Planter,
    Robot,
    any_seed,
    between,
    changed,
    either,
    extra,
    fault,
    moment,
    one,
    push,
    rewrite,
    setting,
    shifted_loss,
    together,
    unlucky_seed,
)

ROOT = Path(__file__).parent.parent


def _example(name: str, timestep: float) -> tuple[dict[str, Any], dict[str, str]]:
    """A shipped example with a longer step and few beams, so that a run is cheap."""
    folder = ROOT / "config" / name
    manifest = yaml.safe_load((folder / "simulation.yaml").read_text())
    files = {}
    for role in ("model", "world"):
        if role in manifest:
            files[f"{role}.xml"] = (folder / manifest[role]).read_text()
            manifest[role] = f"{role}.xml"
    for device in manifest["devices"].values():
        device |= {"beams": 24} if device["type"] == "lidar" else {"rate": 50}
    manifest.pop("profiles", None)
    return manifest | {"physics": {"timestep": timestep}}, files


def _harmless_sensing(rng: random.Random, lidar: str) -> list[Edit]:
    start = moment(rng, 0.1, 0.8)
    return [
        setting(f"devices.{lidar}.rate", rng.choice([5, 20])),
        setting(f"devices.{lidar}.delay", between(rng, 0.03, 0.1)),
        setting(f"devices.{lidar}.noise.stddev", between(rng, 0.02, 0.05)),
        setting(f"devices.{lidar}.range_max", between(rng, 6, 10)),
        setting(f"devices.{lidar}.beams", rng.randrange(10, 20)),
        setting(f"devices.{lidar}.loss", between(rng, 0.05, 0.3)),
        setting("devices.joint_states.resolution", 0.001),
        setting("devices.joint_states.delay", 0.004),
        setting("physics.iterations", rng.randrange(60, 90)),
        fault(f"device:{lidar}", rng.choice(["freeze", "dropout"]), start, start + 0.3),
        Edit("seed", "seed", seed=rng.randrange(1000, 10**6)),
    ]


def arm() -> Robot:
    """Grips the payload and lifts it."""
    manifest, files = _example("arm", 0.002)
    manifest["joints"] = {"arm_joint": {"initial_position": 1.45}, "wrist_joint": {"initial_position": -1.45}}
    inputs: list[Input] = [
        {"at": 0, "input": "arm/command", "value": 1.5},
        {"at": 0.3, "input": "suction/command", "value": True},
        {"at": 0.4, "input": "arm/command", "value": 0.7},
    ]
    expect = [
        {"event": "attachment", "count": 1},
        {"name": "the payload stays on the cup", "event": "detachment", "occurs": False},
        {"at": 1.1, "signal": "joint:arm_joint.position", "near": 0.72, "tolerance": 0.12},
    ]
    driver = "actuators.arm.driver"

    def harmless(rng: random.Random) -> list[Edit]:
        return [
            *_harmless_sensing(rng, "front_lrf"),
            setting(f"{driver}.kp", between(rng, 39, 42)),
            setting(f"{driver}.kd", between(rng, 1.9, 2.1)),
            setting("actuators.arm.transport.delay", 0.006),
            setting("domains.competition.duration", 90),
            setting("joint:belt_joint.damping", between(rng, 0.06, 0.1)),
            setting("body:turntable.mass", between(rng, 0.3, 0.45)),
            rewrite("geom:guard_back.pos", 'pos="0 0.7 0.12"', f'pos="0 {between(rng, 0.71, 0.75)} 0.12"'),
            rewrite("material:teal.specular", '0.62 1" specular="0.3"', '0.62 1" specular="0.4"'),
            extra("motor/command", between(rng, 0.2, 0.9), moment(rng, 0.1, 1)),
            push("turntable", [between(rng, 1, 2), 0, 0], 0.2, 0.4),
            fault("actuator:motor", "limp", moment(rng, 0.1, 0.9)),
            changed(inputs, 0, value=1.503),
        ]

    def limp(rng: random.Random) -> Edit:
        return fault("actuator:arm", rng.choice(["limp", "jam", "cut"]), moment(rng, 0.32, 0.38))

    def knock(rng: random.Random) -> Edit:
        start = moment(rng, 0.6, 0.9)
        return push("payload", [0, 0, -between(rng, 12, 20)], start, start + 0.1)

    def weak_cup(rng: random.Random) -> Edit:
        return setting("domains.suction.max_force", between(rng, 1, 2))

    failures = {
        "setting": [one(weak_cup), one(lambda rng: setting(f"{driver}.max_effort", between(rng, 25, 40)))],
        "model property": [one(lambda rng: setting("body:payload.mass", between(rng, 0.9, 1.5)))],
        "model file": [
            one(lambda rng: rewrite("joint:arm_joint.damping", 'damping="2"', f'damping="{between(rng, 9, 15)}"')),
            one(lambda rng: rewrite("geom:payload.mass", 'mass="0.25"', f'mass="{between(rng, 0.9, 1.5)}"')),
        ],
        "fault": [one(limp)],
        "push": [one(knock)],
        "changed input": [
            one(lambda rng: changed(inputs, 2, value=between(rng, 0.1, 0.4))),
            one(lambda rng: changed(inputs, 1, at=moment(rng, 0.6, 0.9))),
        ],
        "missing input": [one(lambda _: changed(inputs, 1)), one(lambda _: changed(inputs, 2))],
        "extra input": [one(lambda rng: extra("suction/command", False, moment(rng, 0.5, 1)))],
        "seed": [unlucky_seed("actuators.arm")],
        "shifted random numbers": [shifted_loss("actuators.arm", extra("arm/command", 1.5, 0.2))],
        "only together": [
            together(
                lambda rng: setting("body:payload.mass", between(rng, 0.36, 0.42)),
                lambda rng: setting("domains.suction.max_force", between(rng, 4.4, 5.4)),
            )
        ],
        "either suffices": [either(weak_cup, limp)],
        "fault, no reference": [one(limp)],
        "push, no reference": [one(knock)],
        "delay, no reference": [one(lambda rng: setting("actuators.arm.transport.delay", between(rng, 0.5, 0.6)))],
    }
    return Robot("arm", manifest, files, {"duration": 1.1, "inputs": inputs, "expect": expect}, harmless, failures)


def _harmless_driving(rng: random.Random, wheel: str, lidar: str) -> list[Edit]:
    return [
        *_harmless_sensing(rng, lidar),
        setting(f"actuators.{wheel}.driver.kp", between(rng, 0.48, 0.495)),
        setting("controllers.base.max_linear_velocity", between(rng, 0.8, 0.95)),
        setting("devices.imu.rate", 25),
        setting("body:base_link.mass", between(rng, 3.75, 3.9)),
        setting("geom:wall_south.friction", between(rng, 0.3, 0.9)),
        rewrite("geom:wall_north.pos", 'pos="0 3.05', f'pos="0 {between(rng, 3.06, 3.1)}'),
        push("base_link", [between(rng, 0.05, 0.2), 0, 0], 0.04, 0.1),
        fault("device:imu", {"type": "drift", "rate": 0.1}, moment(rng, 0.1, 0.9)),
    ]


def _driving_failures(
    inputs: list[Input], wheel: str, joint: str, turned: dict[str, float]
) -> dict[str, list[Planter]]:
    def jam(rng: random.Random) -> Edit:
        return fault(f"actuator:{wheel}", "jam", moment(rng, 0.1, 0.4))

    def radio(rng: random.Random) -> Edit:
        value = rng.choice(["cut", {"type": "slow", "delay": 0.6}])
        return fault("controller:base", value, moment(rng, 0.2, 0.5), 0.96)

    def shove(rng: random.Random) -> Edit:
        start = moment(rng, 0.3, 0.6)
        return push("base_link", [0, between(rng, 70, 90), 0], start, start + 0.2)

    def radius(rng: random.Random) -> Edit:
        return setting("controllers.base.wheel_radius", between(rng, 0.08, 0.1))

    def rock(rng: random.Random) -> Edit:
        geom = f'<geom name="rock" type="box" pos="{between(rng, 0.34, 0.38)} 0 0.1" size="0.03 0.5 0.1"/>'
        return rewrite("geom:rock", '<geom name="wall_south"', f'{geom}<geom name="wall_south"')

    return {
        "setting": [one(radius)],
        "model property": [one(lambda rng: setting(f"joint:{joint}.frictionloss", between(rng, 2, 3)))],
        "model file": [one(rock)],
        "fault": [one(jam), one(radio)],
        "push": [one(shove)],
        "changed input": [one(lambda _: changed(inputs, 1, value=turned))],
        "missing input": [one(lambda _: changed(inputs, 0))],
        "extra input": [one(lambda rng: extra("body:base_link/teleport", {"position": [0, -1, 0.05]}, 0.5))],
        "either suffices": [either(radius, radio), either(rock, jam)],
        "fault, no reference": [one(jam), one(radio)],
        "push, no reference": [one(shove)],
    }


def rover() -> Robot:
    """Drives straight on, and then along an arc."""
    manifest, files = _example("rover", 0.004)
    inputs: list[Input] = [
        {"at": 0, "until": 0.6, "input": "base/command", "value": {"vx": 0.5}},
        {"at": 0.6, "until": 1.2, "input": "base/command", "value": {"vx": 0.4, "wz": 1.2}},
    ]
    expect = [
        {"at": 1.2, "signal": "distance(base_link, [0.46, 0.08])", "max": 0.06},
        {"contact": "bumper", "occurs": False},
    ]

    def harmless(rng: random.Random) -> list[Edit]:
        return [
            *_harmless_driving(rng, "right", "front_lrf"),
            changed(inputs, 0, value={"vx": between(rng, 0.501, 0.51)}),
            changed(inputs, 1, value={"vx": 0.4, "wz": between(rng, 1.21, 1.25)}),
            setting("actuators.left.driver.timeout", 0.3),
            rewrite("geom:post.size", 'size="0.1 0.8"', 'size="0.12 0.8"'),
        ]

    failures = _driving_failures(inputs, "left", "wheel_l", {"vx": 0.4, "wz": -1.2})
    failures["only together"] = [
        together(
            lambda rng: setting("controllers.base.wheel_radius", between(rng, 0.0545, 0.056)),
            lambda rng: setting("controllers.base.transport.delay", between(rng, 0.08, 0.11)),
        )
    ]
    return Robot("rover", manifest, files, {"duration": 1.2, "inputs": inputs, "expect": expect}, harmless, failures)


def omni() -> Robot:
    """Drives forward, and then sideways."""
    manifest, files = _example("omni", 0.002)
    manifest["controllers"]["base"]["max_linear_acceleration"] = 3.0
    inputs: list[Input] = [
        {"at": 0, "until": 0.6, "input": "base/command", "value": {"vx": 0.5}},
        {"at": 0.6, "until": 1.0, "input": "base/command", "value": {"vy": 0.5}},
    ]
    expect = [{"from": 0.7, "signal": "distance(base_link, [0.3, 0.07])", "max": 0.1, "eventually": True}]
    expect.append({"at": 1.0, "signal": "body:base_link.position", "near": [0.31, 0.14, 0.05], "tolerance": 0.05})
    expect.append({"name": "it does not turn", "signal": "body:base_link.quaternion[z]", "near": 0, "tolerance": 0.03})

    def harmless(rng: random.Random) -> list[Edit]:
        return [
            *_harmless_driving(rng, "wheel_rr", "scan"),
            changed(inputs, 0, value={"vx": between(rng, 0.501, 0.51)}),
            changed(inputs, 1, value={"vy": between(rng, 0.501, 0.51)}),
            setting("actuators.wheel_fr.driver.ki", 5.2),
            rewrite("material:omni_paint.shininess", 'shininess="0.6"', 'shininess="0.7"'),
        ]

    failures = _driving_failures(inputs, "wheel_fl", "wheel_fl", {"vy": -0.5})
    return Robot("omni", manifest, files, {"duration": 1.0, "inputs": inputs, "expect": expect}, harmless, failures)


_LIFT = """<robot name="lift">
  <link name="mast"><collision><origin xyz="0 0.3 0.5"/><geometry><box size="0.1 0.1 1"/></geometry></collision></link>
  <link name="fork">
    <inertial><mass value="2"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><box size="0.3 0.2 0.02"/></geometry></visual>
  </link>
  <link name="fan">
    <inertial><mass value="0.1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="hoist" type="prismatic">
    <parent link="mast"/><child link="fork"/><origin xyz="0 0 0.2"/><axis xyz="0 0 1"/>
    <limit lower="-0.1" upper="0.8" effort="200" velocity="3"/><dynamics damping="5"/>
  </joint>
  <joint name="fan" type="continuous"><parent link="mast"/><child link="fan"/><dynamics damping="0.01"/></joint>
</robot>"""


def lift() -> Robot:
    """A URDF. It raises its fork in two steps."""
    servo = {"type": "servo", "kp": 900, "kd": 70, "max_effort": 120}
    manifest = {
        "model": "lift.urdf",
        "base": "fixed",
        "physics": {"timestep": 0.004},
        "actuators": {"hoist": {"joint": "hoist", "driver": servo}, "fan": {"joint": "fan"}},
        "devices": {
            "joint_states": {"type": "encoder", "joints": ["hoist"], "rate": 50},
            "scan": {"type": "lidar", "site": "fork", "rate": 10, "beams": 24, "range_max": 5},
        },
    }
    inputs: list[Input] = [
        {"at": 0, "input": "hoist/command", "value": 0.2},
        {"at": 0.5, "input": "hoist/command", "value": 0.5},
    ]
    expect = [
        {"at": 1.2, "signal": "joint:hoist.position", "near": 0.48, "tolerance": 0.05},
        {"signal": "joint:hoist.position", "min": -0.05, "max": 0.6},
    ]
    driver = "actuators.hoist.driver"

    def harmless(rng: random.Random) -> list[Edit]:
        return [
            *_harmless_sensing(rng, "scan"),
            setting(f"{driver}.kd", between(rng, 71, 75)),
            setting("actuators.hoist.transport.delay", 0.008),
            setting("joint:hoist.armature", between(rng, 0.01, 0.1)),
            setting("joint:hoist.frictionloss", between(rng, 0.1, 0.3)),
            setting("body:fan.mass", between(rng, 0.11, 0.2)),
            rewrite("joint:fan.damping", 'damping="0.01"', 'damping="0.02"'),
            rewrite("joint:hoist.limit.velocity", 'velocity="3"', 'velocity="3.5"'),
            extra("fan/command", between(rng, 0.01, 0.05), moment(rng, 0.1, 1)),
            push("fan", [0, 0, between(rng, 1, 2)], 0.2, 0.4),
            fault("actuator:fan", "cut", moment(rng, 0.1, 0.9)),
            changed(inputs, 0, value=between(rng, 0.21, 0.25)),
        ]

    def weak(rng: random.Random) -> Edit:
        return fault("actuator:hoist", {"type": "weak", "factor": between(rng, 0.05, 0.12)}, moment(rng, 0.1, 0.4))

    def too_little_effort(rng: random.Random) -> Edit:
        return setting(f"{driver}.max_effort", between(rng, 15, 19))

    def blow(rng: random.Random) -> Edit:
        start = moment(rng, 0.5, 0.9)
        entry = {"at": start, "until": start + 0.1, "input": "body:fan/push", "value": {"torque": [1e9, 0, 0]}}
        return Edit("input", "body:fan/push", added=entry, time=start)

    def lost(rng: random.Random) -> Planted:
        loss = setting("actuators.hoist.transport.loss", 0.3)
        return Planted((loss,), (any_seed(rng),))

    failures = {
        "setting": [one(too_little_effort)],
        "model property": [one(lambda rng: setting("body:fork.mass", between(rng, 10, 14)))],
        "model file": [
            one(lambda rng: rewrite("joint:hoist.limit.upper", 'upper="0.8"', f'upper="{between(rng, 0.3, 0.4)}"')),
            one(lambda rng: rewrite("body:fork.mass", 'value="2"', f'value="{between(rng, 10, 14)}"')),
        ],
        "fault": [one(weak)],
        "changed input": [one(lambda rng: changed(inputs, 1, value=between(rng, 0.65, 0.75)))],
        "missing input": [one(lambda _: changed(inputs, 1))],
        "extra input": [one(lambda rng: extra("hoist/command", 0.1, moment(rng, 0.8, 0.9)))],
        "seed": [unlucky_seed("actuators.hoist")],
        "shifted random numbers": [shifted_loss("actuators.hoist", extra("hoist/command", 0.2, 0.2))],
        "only together": [
            together(
                lambda rng: rewrite("body:fork.mass", 'value="2"', f'value="{between(rng, 4, 5)}"'),
                lambda rng: setting(f"{driver}.max_effort", between(rng, 35, 38)),
            )
        ],
        "divergence": [one(lambda rng: setting("joint:hoist.stiffness", between(rng, 5e8, 9e8))), one(blow)],
        "divergence, no reference": [one(blow)],
        "loss, no reference": [lost],
        "limit, no reference": [one(too_little_effort)],
    }
    scenario = {"duration": 1.2, "inputs": inputs, "expect": expect}
    return Robot("lift", manifest, {"lift.urdf": _LIFT}, scenario, harmless, failures)


def robots() -> list[Robot]:
    return [arm(), rover(), omni(), lift()]
