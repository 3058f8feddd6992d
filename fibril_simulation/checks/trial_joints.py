"""The part of the trial that is about single joints: does each hold its position, and follow a command?"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco

from fibril_simulation.checks.trial_run import Touch, TrialRun
from fibril_simulation.components.api.context import joint_units
from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.manifest.drafting.findings import TrialFinding
from fibril_simulation.model.kinematics import actuator_mode, control_for, couplings, free_joint_of, is_hinge
from fibril_simulation.model.speed_limits import speed_limit

# For a hinge, in radians. For a slide they are a tenth of this, in metres.
_STEP = 0.1
_MAX_SAG = 0.15
# The share of its step that a joint must make. Friction and load keep a soft servo from making all of it.
_PROGRESS = 0.3
_FOLLOW_SECONDS = 1.5


@dataclass(frozen=True)
class DrivenJoint:
    """An endpoint on a hinge or a slide."""

    id: str
    joint: int
    mode: str
    input: str | None
    """The input that commands it alone, or with others by their IDs. None if a controller decides for it."""
    servo_actuator: int
    """The MJCF position actuator whose `ctrl` the command is, or -1 if the command is the position itself."""
    goal: float
    """The position that it holds before any command."""
    load: float
    """The effort that it takes to hold the starting pose against gravity and springs."""
    max_effort: float
    max_speed: float
    scale: float


def driven_joints(plan: Plan, data: mujoco.MjData) -> list[DrivenJoint]:
    """`data` is the initial state, after `mj_forward`."""
    model = plan.model
    loads = data.qfrc_bias - data.qfrc_passive
    for coupling in couplings(model):
        loads[model.jnt_dofadr[coupling.leader]] += coupling.ratio * loads[model.jnt_dofadr[coupling.follower]]
    joints = []
    for endpoint in plan.endpoints():
        id, joint, actuator = endpoint.context.id, endpoint.joint, endpoint.actuator
        if joint < 0:
            continue
        mode = endpoint.driver.command_mode(endpoint)
        goal = float(data.qpos[model.jnt_qposadr[joint]])
        is_servo = mode == "position" and actuator >= 0 and actuator_mode(model, actuator) == "position"
        if is_servo:
            zero, one = (control_for(model, actuator, position) for position in (0, 1))
            goal = float(data.ctrl[endpoint.control] - zero) / (one - zero)
        controller = plan.driven.get(id)
        port = plan.inputs.get(f"{controller or id}/command")
        takes_commands = port is not None and (controller is None or "joints" in port.properties)
        joints.append(
            DrivenJoint(
                id=id,
                joint=joint,
                mode=mode,
                input=f"{controller or id}/command" if takes_commands else None,
                servo_actuator=actuator if is_servo else -1,
                goal=goal,
                load=abs(float(loads[model.jnt_dofadr[joint]])),
                max_effort=_max_effort(model, endpoint),
                max_speed=getattr(endpoint.driver, "max_velocity", None) or speed_limit(model, joint),
                scale=1 if is_hinge(model, joint) else 0.1,
            )
        )
    return joints


def saturated(run: TrialRun, joints: Sequence[DrivenJoint]) -> list[DrivenJoint]:
    """The joints that are at their effort limit now."""
    efforts = run.frame.block("qfrc_actuator")
    return [each for each in joints if abs(efforts[run.model.jnt_dofadr[each.joint]]) >= 0.98 * each.max_effort]


def holding(run: TrialRun, joints: Sequence[DrivenJoint]) -> Iterator[TrialFinding]:
    """What is wrong with the joints of robots that have had no command."""
    at_limit = saturated(run, joints)
    for each in joints:
        lower, upper = _range(run.model, each)
        error = abs(_position(run, run.frame, each) - min(max(each.goal, lower), upper))
        if _is_overloaded(run, each) and error > 0.1 * _MAX_SAG * each.scale:
            yield _too_weak(run, each)
        elif each.mode == "position" and error > _MAX_SAG * each.scale:
            problem = f"{each.id!r} does not hold its position: it is {error:.2g} {_unit(run, each, 0)} off"
            yield _explained(run, each, problem, at_limit)


def following(run: TrialRun, joints: Sequence[DrivenJoint]) -> Iterator[TrialFinding]:
    """Command a small move of every joint. Those that do not make it get a second try the other way."""
    pending = [each for each in joints if each.input and each.mode in ("position", "velocity")]
    steps = {each: _step(run, each) for each in pending}
    pending = [each for each in pending if steps[each]]
    for way in (1, -1):
        start = run.frame
        commands = _commands(run, {each: way * steps[each] for each in pending})
        for _ in run.run(_FOLLOW_SECONDS if pending else 0, commands):
            moved = {each: _position(run, run.frame, each) - _position(run, start, each) for each in pending}
            pending = [each for each in pending if moved[each] / (way * steps[each]) < _PROGRESS]
            if not pending:
                return
    at_limit = saturated(run, pending)
    for each in pending:
        if _is_overloaded(run, each):
            yield _too_weak(run, each)
        elif not _is_planted(run, each):
            yield _explained(run, each, f"{each.id!r} does not follow a command", at_limit)


def _step(run: TrialRun, driven: DrivenJoint) -> float:
    """A small move toward the middle of the joint's range."""
    lower, upper = _range(run.model, driven)
    size = min(_STEP * driven.scale, (upper - lower) / 4, driven.max_speed / 2)
    if size < 1e-3 * driven.scale:
        return 0
    position = _position(run, run.frame, driven)
    return size if upper - position >= position - lower else -size


def _commands(run: TrialRun, steps: dict[DrivenJoint, float]) -> dict[str, Any]:
    commands: dict[str, Any] = {}
    for driven, step in steps.items():
        # A velocity is such that the step takes a quarter of a second.
        value = driven.goal + step if driven.mode == "position" else 4 * step
        if driven.servo_actuator >= 0:
            value = control_for(run.model, driven.servo_actuator, value)
        if driven.input == f"{driven.id}/command" and driven.id not in run.plan.driven:
            commands[f"{driven.id}/command"] = value
        else:
            commands.setdefault(driven.input or "", {})[driven.id] = value
    return commands


def _is_planted(run: TrialRun, driven: DrivenJoint) -> bool:
    """Whether the joint is in a leg that stands on something, whose friction may rightly hold it still."""
    body = int(run.model.jnt_bodyid[driven.joint])
    is_free = free_joint_of(run.model, body) >= 0
    return is_free and any(touch.is_level for touch in _in_the_way(run, body) if not _is_own(run, touch))


def _in_the_way(run: TrialRun, body: int) -> list[Touch]:
    """The contacts between what a body carries and anything else."""
    carried = [(touch, [_carries(run.model, body, each) for each in touch.bodies]) for touch in run.touches()]
    return [touch for touch, (first, second) in carried if first != second]


def _is_own(run: TrialRun, touch: Touch) -> bool:
    first, second = run.model.body_rootid[list(touch.bodies)]
    return bool(first == second)


def _is_overloaded(run: TrialRun, driven: DrivenJoint) -> bool:
    return bool(driven.load > driven.max_effort + run.model.dof_frictionloss[run.model.jnt_dofadr[driven.joint]])


def _too_weak(run: TrialRun, driven: DrivenJoint) -> TrialFinding:
    problem = (
        f"holding {driven.id!r} takes {driven.load:.3g} {_unit(run, driven, 2)}; its limit is {driven.max_effort:g}"
    )
    return TrialFinding("too_weak", f"{problem}. Check the masses and the joint's effort limit", driven.id)


def _explained(run: TrialRun, driven: DrivenJoint, problem: str, at_limit: Sequence[DrivenJoint]) -> TrialFinding:
    """A finding with the likeliest cause: something in the way, the effort limit, or low gains."""
    model = run.model
    touches = _in_the_way(run, int(model.jnt_bodyid[driven.joint]))
    names = {touch: (run.name(touch.bodies[0]), run.name(touch.bodies[1])) for touch in touches}
    own = tuple(dict.fromkeys(names[touch] for touch in touches if _is_own(run, touch)))
    if own:
        remedy = "if the real parts clear each other, add them to exclude_contacts"
        return TrialFinding("stuck", f"{problem}; {' presses on '.join(own[0])}: {remedy}", driven.id, own)
    if touches and not _is_planted(run, driven):
        return TrialFinding("stuck", f"{problem}; {' presses on '.join(names[touches[0]])}: change the pose", driven.id)
    if driven in at_limit and driven.servo_actuator >= 0:
        # MuJoCo damps a saturated actuator explicitly, which is stable only with this much inertia.
        armature = float(f"{-model.actuator_biasprm[driven.servo_actuator, 2] * model.opt.timestep:.2g}")
        if armature > model.dof_armature[model.jnt_dofadr[driven.joint]]:
            joint = model.joint(driven.joint).name
            remedy = f"give the joint {joint!r} an armature of {armature:g}"
            return TrialFinding(
                "chatters", f"{problem}; it chatters at its force limit: {remedy}", joint, remedy={"armature": armature}
            )
    if driven in at_limit:
        limit = f"{driven.max_effort:g} {_unit(run, driven, 2)}"
        return TrialFinding("too_weak", f"{problem}; its effort is at its limit of {limit}", driven.id)
    return TrialFinding("sags", f"{problem}; raise its gains, or its control range", driven.id)


def _carries(model: mujoco.MjModel, body: int, other: int) -> bool:
    while other > body:
        other = int(model.body_parentid[other])
    return other == body


def _max_effort(model: mujoco.MjModel, endpoint: Endpoint[Any]) -> float:
    limits = [getattr(endpoint.driver, "max_effort", None) or math.inf]
    if model.jnt_actfrclimited[endpoint.joint]:
        limits.append(abs(model.jnt_actfrcrange[endpoint.joint]).max())
    if endpoint.actuator >= 0 and model.actuator_forcelimited[endpoint.actuator]:
        gear = model.actuator_gear[model.actuator_outadr[endpoint.actuator], 0]
        limits.append(abs(model.actuator_forcerange[endpoint.actuator] * gear).max())
    return float(min(limits))


def _position(run: TrialRun, frame: Frame, driven: DrivenJoint) -> float:
    return float(frame.qpos[run.model.jnt_qposadr[driven.joint]])


def _range(model: mujoco.MjModel, driven: DrivenJoint) -> tuple[float, float]:
    lower, upper = model.jnt_range[driven.joint].tolist() if model.jnt_limited[driven.joint] else (-1e9, 1e9)
    return lower, upper


def _unit(run: TrialRun, driven: DrivenJoint, which: int) -> str:
    return joint_units(run.model, driven.joint)[which]
