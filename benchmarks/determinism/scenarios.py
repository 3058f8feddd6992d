"""A random Scenario for a Plan: commands, goals, faults, pushes, teleports, spawns and resets."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.determinism.dice import Dice
from fibril_simulation import Plan
from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.components.domains.support import pitch
from fibril_simulation.frame import LOCKSTEP_REPORT

# Most runs are short, so that there can be many. The long ones cross more delays, timeouts and stored Frames.
_SHORT_STEPS, _LONG_STEPS = (15, 60), (200, 500)
_LONG_CHANCE = 0.04
_ENTRIES = (3, 20)
_COMMAND_SHARE = 0.4


def write_scenario(dice: Dice, plan: Plan, folder: Path) -> Path:
    """Each kind of input is as likely as another, however many inputs of that kind the Plan has."""
    fewest, most = _LONG_STEPS if dice.chance(_LONG_CHANCE) else _SHORT_STEPS
    duration = dice.randint(fewest, most) * plan.timestep
    by_kind: dict[str, list[InputPort]] = defaultdict(list)
    for input_id in plan.layout.inputs:
        port = plan.port(input_id)
        # Only a Host in lockstep sends this one, and it changes nothing.
        if input_id != LOCKSTEP_REPORT:
            by_kind[port.type].append(port)
    commands = [plan.port(input_id) for input_id in plan.layout.inputs if input_id.endswith("/command")]
    # Some inputs share a tick, and some fall on the first tick or on one that a lean trace stores.
    shared_times = (0, dice.uniform(0, duration), 0.2 - plan.timestep, 0.2, duration - plan.timestep)
    entries = []
    for _ in range(dice.randint(*_ENTRIES)):
        port = dice.choice(commands if dice.chance(_COMMAND_SHARE) else dice.choice(list(by_kind.values())))
        at = dice.choice(shared_times) if dice.chance(0.3) else dice.uniform(0, duration)
        entry = {"at": at, "input": port.id, "value": _VALUES[port.type](dice, port)}
        if port.release is not None or port in commands:
            entry |= dice.maybe(0.5, until=at + dice.uniform(0.001, duration))
        entries.append(entry)
    path = folder / "scenario.yaml"
    path.write_text(json.dumps({"duration": duration, "inputs": entries}, indent=1))
    return path


def _number(dice: Dice, port: InputPort) -> Any:
    if port.properties.get("takes_impedance") and dice.chance(0.7):
        return _impedance(dice)
    return dice.one_of(dice.uniform(-1.5, 1.5), dice.uniform(-0.1, 0.1), 0, 1, -0.0)


def _impedance(dice: Dice) -> dict[str, float]:
    gains = dice.maybe(0.5, kp=dice.uniform(0, 10), kd=dice.uniform(0, 0.1), velocity=0.3, effort=0.1)
    return {"position": dice.uniform(-1, 1), **gains}


def _group_command(dice: Dice, port: InputPort) -> Any:
    joints = port.properties["joints"]
    form = dice.one_of("array", "names", "trajectory")
    if form == "array":
        return dice.vector(1, len(joints))
    joints = dice.some_of(joints)
    if form == "trajectory":
        return {"joints": joints, "points": _points(dice, len(joints), ["positions", "velocities", "efforts"])}
    takes_impedance = port.properties["impedance_joints"]
    return {joint: _impedance(dice) if joint in takes_impedance else dice.uniform(-1, 1) for joint in joints}


def _points(dice: Dice, joint_count: int, arrays: list[str]) -> list[dict[str, Any]]:
    """The last point is at rest."""
    times = sorted(dice.uniform(0.01, 0.2) for _ in range(dice.randint(1, 3)))
    points = [{"time": time, **{name: dice.vector(0.2, joint_count) for name in arrays}} for time in times]
    if "velocities" in arrays:
        points[-1]["velocities"] = [0] * joint_count
    return points


def _trajectory_goal(dice: Dice, port: InputPort) -> dict[str, Any]:
    joints = dice.some_of(list(port.properties["measured"]))
    points = _points(dice, len(joints), ["positions", "velocities", "accelerations"][: dice.randint(1, 3)])
    return {"joints": joints, "points": points} | dice.maybe(goal=dice.randint(1, 3), start=0.02)


def _fault(dice: Dice, port: InputPort) -> Any:
    faults: list[Any] = [{"type": "slow", "delay": dice.uniform(0, 0.1)}, {"type": "loss", "chance": dice.random()}]
    subject = port.id.partition(":")[0]
    if subject == "device":
        faults += ["dropout", "freeze", {"type": "drift", "rate": dice.uniform(-1, 1)}]
        faults += [{"type": "noise", "stddev": dice.uniform(0, 0.2)}, {"type": "offset", "value": dice.uniform(-1, 1)}]
    elif subject == "actuator":
        faults += ["cut", "limp", "jam", {"type": "weak", "factor": dice.random()}]
    else:
        faults.append("cut")
    return dice.sample(faults, dice.randint(2, 3)) if dice.chance(0.2) else dice.choice([*faults, "none"])


def _teleport(dice: Dice, _port: InputPort) -> dict[str, Any]:
    position = [*dice.vector(0.8, 2), dice.uniform(0.1, 0.5)]
    motion = dice.maybe(rpy=dice.vector(1), linear_velocity=dice.vector(2), angular_velocity=dice.vector(3))
    return dice.maybe(0.8, position=position) | motion


def _push(dice: Dice, _port: InputPort) -> dict[str, Any]:
    """A few are so hard that the run diverges, which must replay too."""
    if dice.chance(0.03):
        return {"torque": dice.vector(1e9)}
    return {"force": dice.vector(20)} | dice.maybe(torque=dice.vector(0.3))


_VALUES: dict[str, Callable[[Dice, InputPort], Any]] = {
    "number": _number,
    "numbers": lambda dice, _port: dice.vector(1.2, 2),
    "twist": lambda dice, _port: dice.maybe(
        0.7, vx=dice.uniform(-1, 1), vy=dice.uniform(-1, 1), wz=dice.uniform(-3, 3)
    ),
    "joints": _group_command,
    "trajectory_goal": _trajectory_goal,
    "gripper_goal": lambda dice, _port: {"position": dice.uniform(-0.03, 0.03)} | dice.maybe(goal=2, max_effort=1),
    "cancel": lambda dice, _port: dice.one_of(None, None, 0, 2),
    "switch": lambda dice, _port: dice.chance(0.8),
    "placing": lambda dice, _port: {
        "name": dice.one_of(pitch.BALL, *pitch.ROBOTS),
        "x": dice.uniform(-10, pitch.SIZE[0] + 10),
        "y": dice.uniform(0, pitch.SIZE[1]),
    },
    "switching": lambda dice, _port: {"name": dice.choice(pitch.ROBOTS), "present": dice.chance(0.5)},
    "fault": _fault,
    "push": _push,
    "teleport": _teleport,
    "joint_teleport": lambda dice, _port: {"position": dice.uniform(-0.03, 0.03), "velocity": dice.uniform(-1, 1)},
    "delete": lambda _dice, _port: None,
    "reset": lambda _dice, _port: None,
}
