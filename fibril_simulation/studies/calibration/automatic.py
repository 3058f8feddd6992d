"""A calibration with no file: the parameters that are worth trying for a Manifest, and what each needs recorded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.component_specs import ActuatorSpec
from fibril_simulation.engine.plan import Plan, compile_to_inspect
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.studies.calibration.bag_log import read_bag_log
from fibril_simulation.studies.calibration.device_errors import DeviceErrors, measure_devices
from fibril_simulation.studies.calibration.fitting import DEFAULT_HOLDOUT, FitTask
from fibril_simulation.studies.calibration.parameters import MAX_PARAMETERS, Parameter, make_parameter, manifest_value
from fibril_simulation.studies.calibration.recording import Window
from fibril_simulation.studies.calibration.sources import Reader, usual_signals
from fibril_simulation.studies.calibration.stretches import rolling_wheels

_MAX_DELAY_SECONDS = 0.3
# A length is sought between its nominal value divided and multiplied by this.
_LENGTH_FACTOR = 1.3
_LIMIT_FACTOR = 10
# A bag that is longer than this has enough stretches to hold out some all along it. The end of a real bag is
# often spent standing, and would judge nothing.
_LONG_SECONDS = 20
_HOLD_OUT_EVERY = 5

_STEPS = "record sudden changes of the command, such as starts and stops, with the encoders"
_SPEEDS = "record steady motion at several speeds and in both directions, with the encoders"
_DISTANCE = "record straight parts and turns with the base's true pose: a `pose` Device, as from motion capture"
_TURNS = "record turns to both sides, with the encoders"
_CONTROLLER_LENGTHS = {
    "wheel_radius": "record a drive at several speeds, with the encoders",
    "wheel_separation": _TURNS,
    "wheelbase": _TURNS,
    "turn_slip": _TURNS,
    "track_separation": _TURNS,
}
_CONTROLLER_LIMITS = {
    "max_linear_acceleration": "record a sudden start to full speed, with the encoders",
    "max_angular_acceleration": "record a sudden turn on the spot, with the encoders",
}


def task_from_bag(
    manifest: Manifest, path: Path, window: Window, warn: Callable[[str], None]
) -> tuple[FitTask, DeviceErrors]:
    """Measure the Devices, and set up a fit with their measured errors. It has no recording if there is none to fit."""
    plan = compile_to_inspect(manifest)
    odometry = [name for name in plan.layout.outputs if traits_of(plan.layout, name).is_odometry]
    devices = [name for name in plan.layout.devices if not traits_of(plan.layout, name).renders]
    log = read_bag_log(path, plan, [*devices, *odometry], warn)
    errors = measure_devices(log, window)
    held = manifest.parameters
    plan = compile_to_inspect(
        manifest.with_parameters(ParameterSet.of({each.key: each.value for each in errors.measured}))
    )
    task = FitTask(plan, held, list(_candidates(plan))[:MAX_PARAMETERS], [], [], choose=True)
    # Odometry repeats the encoders, but it shows the lengths that the robot's own controller reckons with.
    signals = usual_signals(plan) + [f"output:{name}.twist[{axis}]" for name in odometry for axis in ("vx", "wz")]
    has_signals = any(each in signals for each in log.selectors())
    if not (task.parameters and has_signals and log.commands.times):
        return task, errors
    recording = Reader(plan, None, (), warn).screened(log.recording(signals, (), window), path)
    if recording.duration > _LONG_SECONDS:
        return replace(task, recordings=[recording], fitted_shares=[1], hold_out_every=_HOLD_OUT_EVERY), errors
    return replace(task, recordings=[recording], fitted_shares=[1 - DEFAULT_HOLDOUT]), errors


def _candidates(plan: Plan) -> Iterator[Parameter]:
    """In order of preference. The wheels of one controller share their parameters."""
    wheels = rolling_wheels(plan)
    endpoints = zip(plan.component_specs.actuators, plan.endpoints(), strict=True)
    joints = {spec.id: plan.model.joint(each.joint).name for spec, each in endpoints if each.joint >= 0}
    groups: dict[str, list[ActuatorSpec]] = {}
    for spec in plan.component_specs.actuators:
        is_wheel = joints.get(spec.id) in wheels or (spec.id not in joints and spec.id in plan.driven)
        groups.setdefault(f"{spec.prefix}wheel" if is_wheel else spec.id, []).append(spec)
    for name, specs in groups.items():
        keys = [f"{each.key}.transport.delay" for each in specs]
        yield from _candidate(plan, f"{name}_delay", keys, lambda now: (0, max(_MAX_DELAY_SECONDS, 2 * now)), _STEPS)
    for controller in plan.component_specs.controllers:
        for setting in (*_CONTROLLER_LENGTHS, *_CONTROLLER_LIMITS):
            if setting in controller.settings.model_fields_set:
                factor = _LENGTH_FACTOR if setting in _CONTROLLER_LENGTHS else _LIMIT_FACTOR
                advice = (_CONTROLLER_LENGTHS | _CONTROLLER_LIMITS)[setting]
                yield from _candidate(plan, "", [f"{controller.key}.{setting}"], _around(factor), advice)
    for name, specs in groups.items():
        own = [joints[each.id] for each in specs if joints.get(each.id)]
        bodies = [plan.model.body(wheels[joint].body).name for joint in own if joint in wheels]
        if bodies and all(bodies):
            keys = [f"body:{body}.radius" for body in bodies]
            yield from _candidate(plan, f"{name}_radius", keys, _around(_LENGTH_FACTOR), _DISTANCE)
            keys = [f"body:{body}.track_width" for body in bodies]
            yield from _candidate(plan, f"{specs[0].prefix}track_width", keys, _around(_LENGTH_FACTOR), _DISTANCE)
        if own:
            yield from _joint_candidates(plan, name, own)


def _joint_candidates(plan: Plan, name: str, joints: Sequence[str]) -> Iterator[Parameter]:
    """The bounds follow from the joint's inertia: its damping may stop it within 10 ms."""
    inertia = float(plan.model.dof_M0[plan.model.joint(joints[0]).dofadr[0]])
    bounds: dict[str, tuple[Callable[[float], tuple[float, float]], str]] = {
        "damping": (lambda now: (0, max(10 * now, 100 * inertia)), _SPEEDS),
        "frictionloss": (lambda now: (0, max(10 * now, 100 * inertia)), _SPEEDS),
        "armature": (lambda now: (now / 5, now + 20 * inertia), _STEPS),
    }
    for word, (bounds_of, advice) in bounds.items():
        yield from _candidate(plan, f"{name}_{word}", [f"joint:{each}.{word}" for each in joints], bounds_of, advice)


def _around(factor: float) -> Callable[[float], tuple[float, float]]:
    """A car that steers at the back has a negative wheelbase."""
    return lambda now: (min(now / factor, now * factor), max(now / factor, now * factor))


def _candidate(
    plan: Plan, name: str, keys: Sequence[str], bounds_of: Callable[[float], tuple[float, float]], advice: str
) -> Iterator[Parameter]:
    """One parameter for keys that have one value, and otherwise one for each key. A lone key is its own name."""
    try:
        values = [manifest_value(plan, key) for key in keys]
    except InputError:
        return  # A wheel with none opposite has no track width.
    known = [each for each in values if each is not None]
    if len(known) < len(keys):
        return
    if max(known) - min(known) <= 1e-3 * abs(max(known)):
        yield make_parameter(plan, name if len(keys) > 1 else keys[0], keys, bounds_of(known[0]), advice=advice)
        return
    for key, value in zip(keys, known, strict=True):
        yield make_parameter(plan, key, [key], bounds_of(value), advice=advice)
