"""The trial that `init` and `check` share: does each robot rest, hold its pose, follow commands, and see out?"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from fibril_simulation.checks.hazards import falls_for_ever, find_hazards, initial_state
from fibril_simulation.checks.stiffness import has_stiff_gains
from fibril_simulation.checks.trial_bases import driving
from fibril_simulation.checks.trial_joints import DrivenJoint, driven_joints, following, holding, saturated
from fibril_simulation.checks.trial_run import TrialRun, position_of, tilt_between, yaw_between
from fibril_simulation.checks.trial_sensors import blind_sensors
from fibril_simulation.engine.plan import Plan, compile_to_inspect
from fibril_simulation.errors import DivergedError, FibrilError
from fibril_simulation.frame import Frame
from fibril_simulation.manifest.drafting.findings import TrialFinding, Verdict
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.model.kinematics import free_joint_of
from fibril_simulation.portable_math import norm

_MIN_REST_SECONDS, _MAX_REST_SECONDS = 0.5, 3.0
_WINDOW_LOOKS = 6
# In m/s and rad/s: a robot that is slower has come to rest, and one that is still faster at the end has not.
_AT_REST, _DRIFTING = 2e-3, 2e-2
_FALLEN = math.radians(10)


def judge(manifest: Manifest) -> Verdict:
    """Compile a Manifest, look for hazards in it, and run its trial."""
    return judge_plan(compile_to_inspect(manifest))


def judge_plan(plan: Plan) -> Verdict:
    findings = []
    try:
        with closing(TrialRun(plan)) as run:
            for finding in _trial(run):
                findings.append(finding)
    except DivergedError as error:
        findings.append(TrialFinding("diverges", f"the trial run failed: {error}"))
    except FibrilError as error:
        findings.append(TrialFinding("fails", f"the trial run, which has no cameras, failed: {error}"))
    if findings and has_stiff_gains(plan, initial_state(plan)):
        # The warning about the gains gives the cause of these, and a better remedy.
        findings = [replace(finding, is_minor=True) for finding in findings]
    return Verdict(plan.timestep, tuple(find_hazards(plan)), (*findings, *blind_sensors(plan)))


def _trial(run: TrialRun) -> Iterator[TrialFinding]:
    plan, model = run.plan, run.model
    joints = driven_joints(plan, initial_state(plan))
    bodies = [model.jnt_bodyid[each.joint] if each.joint >= 0 else each.body for each in plan.endpoints()]
    roots = sorted({int(model.body_rootid[body]) for body in bodies if body > 0})
    free_roots = [root for root in roots if free_joint_of(model, root) >= 0]
    if free_roots and falls_for_ever(plan):
        return

    resting = list(_resting(run, free_roots, joints))
    yield from resting
    if any(finding.kind == "falls" for finding in resting):
        return
    unheld = list(holding(run, joints))
    yield from unheld
    yield from driving(run)
    reported = {finding.subject for finding in unheld}
    yield from following(run, [each for each in joints if each.id not in reported])


def _resting(run: TrialRun, roots: Sequence[int], joints: Sequence[DrivenJoint]) -> Iterator[TrialFinding]:
    """Wait with no commands until the robots are at rest."""
    model = run.model
    dofs = model.jnt_dofadr[[each.joint for each in joints]]
    window: deque[Frame] = deque([run.frame], maxlen=_WINDOW_LOOKS)
    weak: list[DrivenJoint] = []
    for seconds in run.run(_MAX_REST_SECONDS):
        window.append(run.frame)
        for root in roots:
            if tilt_between(run.first, run.frame, root) > _FALLEN:
                yield _falls(run, root, seconds, [*weak, *saturated(run, joints)], joints)
                return
        weak = saturated(run, joints)
        speeds = [_speed(window, root) for root in roots] + np.abs(run.frame.qvel[dofs]).tolist()
        if seconds >= _MIN_REST_SECONDS and max(speeds, default=0) < _AT_REST:
            return
    for root in roots:
        if _speed(window, root) > _DRIFTING:
            problem = f"{run.name(root)} does not come to rest: it still moves after {_MAX_REST_SECONDS:g} s"
            yield TrialFinding("drifts", f"{problem} with no command; check its contacts, friction and gains")


def _speed(window: deque[Frame], root: int) -> float:
    """The larger of a body's mean linear and angular speed over the Frames of the window."""
    first, last = window[0], window[-1]
    distance = norm(position_of(last, root) - position_of(first, root))
    angle = math.hypot(tilt_between(first, last, root), yaw_between(first, last, root))
    return max(distance, angle) / (last.time - first.time)


def _falls(
    run: TrialRun, root: int, seconds: float, weak: list[DrivenJoint], joints: Sequence[DrivenJoint]
) -> TrialFinding:
    model = run.model
    own = [each for each in joints if model.body_rootid[model.jnt_bodyid[each.joint]] == root]
    limits = list(dict.fromkeys(f"{each.id!r} ({each.max_effort:g})" for each in weak if each in own))
    cause = "give it a starting pose in which it balances, or stiffer gains; or it needs a controller that balances it"
    if limits:
        cause = f"the effort is at its limit for {', '.join(limits[:4])}. Check the masses, the limits and the pose"
    elif any(each.mode == "effort" for each in own):
        cause = "its joints take efforts, and give none until they are commanded"
    return TrialFinding("falls", f"{run.name(root)} falls over after {seconds:.2g} s with no command; {cause}")
