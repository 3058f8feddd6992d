"""The models of the headless benchmarks: four legs of three joints each."""

from __future__ import annotations

import json
from pathlib import Path

from fibril_simulation import Plan, compile_plan, load_manifest

JOINTS = [f"{part}{leg}" for leg in range(4) for part in ("abduct", "hip", "knee")]
KP, KD = 40, 1


def legged_xml(*, crates: int, actuators: bool) -> str:
    """The MJCF of a standing robot among free crates. Their number sets the cost of a step."""
    legs = "".join(
        f"""<body pos="{x} {y} 0"><joint name="abduct{leg}" axis="1 0 0"/><geom size="0.03"/>
          <body><joint name="hip{leg}"/><geom type="capsule" fromto="0 0 0 -0.1 0 -0.15" size="0.02"/>
            <body pos="-0.1 0 -0.15"><joint name="knee{leg}"/>
              <geom type="capsule" fromto="0 0 0 0.1 0 -0.15" size="0.02" contype="1"/></body></body></body>"""
        for leg, (x, y) in enumerate(((0.2, 0.1), (0.2, -0.1), (-0.2, 0.1), (-0.2, -0.1)))
    )
    loose = "".join(
        f'<body pos="{1 + each} 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" contype="1"/></body>'
        for each in range(crates)
    )
    motors = sensors = ""
    if actuators:
        motors = "".join(f'<position joint="{name}" kp="{KP}" kv="{KD}"/>' for name in JOINTS)
        sensors = '<gyro site="imu"/><accelerometer site="imu"/>'
    return f"""<mujoco><option timestep="0.001"/>
      <default><joint axis="0 1 0" armature="0.05" damping="1"/><geom contype="0" conaffinity="0"/></default>
      <worldbody><geom type="plane" size="0 0 1" conaffinity="1"/>{loose}
      <body pos="0 0 0.32"><freejoint/><site name="imu"/>
        <geom type="box" size="0.2 0.08 0.04"/>{legs}</body></worldbody>
      <actuator>{motors}</actuator><sensor>{sensors}</sensor></mujoco>"""


def legged_plan(folder: Path, crates: int, rate: float | None, copies: int = 0) -> Plan:
    """Twelve servos behind a delayed transport and a quantising encoder at `rate`, and a noisy IMU at 200 Hz.

    With no `rate` it is the baseline: MuJoCo's own position actuators hold the same pose.
    """
    (folder / "legged.xml").write_text(legged_xml(crates=crates, actuators=rate is None))
    driver = {"type": "servo", "kp": KP, "kd": KD, "max_effort": 30, "rate": rate}
    parts = {
        "actuators": {name: {"joint": name, "transport": {"delay": 0.002}, "driver": driver} for name in JOINTS},
        "devices": {
            "joint_states": {"type": "encoder", "rate": rate, "resolution": 0.0004},
            "imu": {"type": "imu", "site": "imu", "rate": 200, "noise": {"stddev": 0.01}},
        },
    }
    robot = {"model": "legged.xml", **(parts if rate else {})}
    placed = {"robots": {f"r{each}": robot | {"pose": {"position": [0, each, 0]}} for each in range(copies)}}
    manifest = {**placed, "physics": {"timestep": 0.001}} if copies else robot
    (folder / "legged.yaml").write_text(json.dumps(manifest))
    return compile_plan(load_manifest(folder / "legged.yaml"))
