"""Each Device's rate, jitter, loss, resolution, noise, bias and drift, measured from a bag."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.layout import Field, Source
from fibril_simulation.studies.bags.joint_speeds import stream_disagreements
from fibril_simulation.studies.bags.streams import Scan, Stream, rate_and_loss
from fibril_simulation.studies.calibration.bag_log import BagLog
from fibril_simulation.studies.calibration.noise import AllanNoise, allan_noise, resolution_of
from fibril_simulation.studies.calibration.problem import Mask
from fibril_simulation.studies.calibration.recording import Window
from fibril_simulation.studies.calibration.stillness import still_spans

_MIN_MESSAGES = 10
_MIN_STILL_SAMPLES = 8
_SAME_RATE = 0.002
_NEGLIGIBLE = 1e-7
# In m/s². An accelerometer that is further off at rest is mounted otherwise than the Manifest says.
_MAX_ACCELEROMETER_BIAS = 1.5
_MAX_SCANS = 200
_SPEED_UNITS = ("rad/s", "m/s")

Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Measured:
    """One entry of a parameter set."""

    key: str
    value: float | list[float]


@dataclass(frozen=True)
class DeviceErrors:
    """What a bag shows of the Devices' errors."""

    measured: Sequence[Measured]
    advice: Sequence[str]
    """What to record, or to mend, to get what is missing."""
    still_seconds: float


def measure_devices(log: BagLog, window: Window) -> DeviceErrors:
    plan, spans = log.plan, still_spans(log, window)
    streams = {each.source: each for each in log.streams.values()}
    measured: list[Measured] = []
    advice: list[str] = []
    no_drift = []
    for spec in plan.component_specs.devices:
        stream = streams.get(spec.id)
        if traits_of(plan.layout, spec.id).renders:
            continue
        rows = (stream.times >= window.start) & (stream.times <= window.end) if stream else np.zeros(0, bool)
        if stream is None or rows.sum() < _MIN_MESSAGES:
            advice.append(f"{spec.key}: record its topic, with {_MIN_MESSAGES} messages or more")
            continue
        meter = _Meter(plan, plan.layout.devices[spec.id], stream, rows, spans)
        measured += [Measured(f"{spec.key}.{key}", value) for key, value in meter.values()]
        advice += [f"{spec.key}: {each}" for each in meter.advice]
        if meter.lacks_drift:
            no_drift.append(spec.key)
    seconds = sum(end - start for start, end in spans)
    if not spans:
        advice.append("noise, bias and drift: record the robot standing still for a minute or more, with its encoders")
    elif no_drift:
        advice.append(
            f"{', '.join(no_drift)}: no drift shows in {seconds:g} s at rest; record ten minutes or more at rest"
        )
    return DeviceErrors(measured, advice, seconds)


class _Meter:
    """Measures one Device. `advice` and `lacks_drift` are complete once `values` has been gone through."""

    def __init__(self, plan: Plan, source: Source, stream: Stream, rows: Mask, spans: Spans) -> None:
        self._plan, self._source, self._stream, self._rows, self._spans = plan, source, stream, rows, spans
        self._measures_joints = traits_of(plan.layout, source.id).measures_joints
        self._period = 1 / source.rate
        self.advice: list[str] = []
        self.lacks_drift = False

    def values(self) -> Iterator[tuple[str, float | list[float]]]:
        """Each key, relative to the Device, with its value."""
        yield from self._link()
        wrong = {each.wrong_field for each in stream_disagreements(self._plan, self._stream).values()}
        for field in self._source.fields:
            if field.name in wrong or field.name not in self._stream.nan_shares:
                continue
            found = self._scan_errors() if self._stream.scans else self._field_errors(field)
            yield from ((f"fields.{field.name}.{key}", value) for key, value in found)
            if share := self._stream.nan_shares[field.name]:
                yield f"fields.{field.name}.dropout", _rounded(share)

    def _link(self) -> Iterator[tuple[str, float]]:
        stream, timestep = self._stream, self._plan.timestep
        rows = self._rows
        # Two nodes may publish different joints on one topic. The Device is then timed by its first joint.
        first_joint = stream.readings.get(f"position[{''.join(self._source.fields[0].labels[:1])}]")
        if self._measures_joints and first_joint is not None and not stream.nan_shares["position"]:
            rows = rows & np.isfinite(first_joint)
        found = rate_and_loss(stream.times[rows])
        if found is None:
            return
        self._period = 1 / found.rate
        if found.rate * timestep > 1 + _SAME_RATE:
            self.advice.append(f"it sends at {found.rate:.4g} Hz, faster than the physics; lower physics.timestep")
        same = math.isclose(found.rate, self._source.rate, rel_tol=_SAME_RATE)
        yield "rate", self._source.rate if same else min(_rounded(found.rate, 4), 1 / timestep)
        if stream.timing:
            low, high = np.percentile((stream.arrivals - stream.times)[rows], (5, 95))
            jitter = (high - low) / 0.9
        else:
            gaps = np.diff(stream.arrivals[rows]) * found.rate
            jitter = math.sqrt(6) * float((gaps - gaps.round()).std()) / found.rate
        yield "jitter", round(float(jitter), 4)
        yield "loss", round(found.loss, 4)

    def _field_errors(self, field: Field) -> Iterator[tuple[str, float | list[float]]]:
        names = [f"{field.name}[{each}]" for each in field.labels or range(field.size)] if field.shape else [field.name]
        given = [self._stream.readings[name] for name in names if name in self._stream.readings]
        given = [each for each in given if np.isfinite(each).any()]
        if not given:
            return
        resolution = resolution_of([each[self._rows] for each in given])
        if resolution is not None:
            yield "resolution", _rounded(resolution, 6)
        at_rest = self._at_rest(np.column_stack(given))
        if not at_rest:
            return
        noise = allan_noise(at_rest, self._period)
        if resolution and noise.stddev < resolution / 2:
            # A count that changes once or twice at rest shows a wheel that crept, not a sensor that drifts.
            noise = AllanNoise(noise.stddev, None)
        yield "noise.stddev", _without_rounding_noise(noise.stddev, resolution)
        if noise.drift is not None and noise.stddev + noise.drift > _NEGLIGIBLE:
            yield "noise.drift", _rounded(noise.drift)
        elif noise.stddev > _NEGLIGIBLE and not self._measures_joints:
            self.lacks_drift = True
        if len(given) == len(names) and (truth := self._true_at_rest(field)) is not None:
            bias = self._bias(at_rest, truth, noise)
            if field.unit in _SPEED_UNITS or np.linalg.norm(bias) <= _MAX_ACCELEROMETER_BIAS:
                yield "noise.bias", [_rounded(each) for each in bias.tolist()]
            else:
                self.advice.append(f"at rest, its {field.name} does not point as in the model; check how it is mounted")

    def _at_rest(self, values: Array) -> list[Array]:
        """The samples of each still span, without the moments in which the sensor was shaken."""
        times, complete = self._stream.times, np.isfinite(values).all(axis=1)
        spans = [values[complete & (times >= start) & (times < end)] for start, end in self._spans]
        spans = [each for each in spans if len(each) >= _MIN_STILL_SAMPLES]
        if not spans:
            return []
        size = max(round(0.25 / self._period), _MIN_STILL_SAMPLES)
        blocks = [np.array_split(each, max(len(each) // size, 1)) for each in spans]
        usual = float(np.median([block.var(axis=0).sum() for own in blocks for block in own]))
        calm = []
        for own in blocks:
            for is_calm, run in itertools.groupby(
                own, lambda block: block.var(axis=0).sum() <= 6 * usual + _NEGLIGIBLE**2
            ):
                if is_calm:
                    calm.append(np.vstack(list(run)))
        return calm

    def _true_at_rest(self, field: Field) -> Array | None:
        """What a perfect sensor reads at rest, if that is known: no speed, or gravity on a level floor."""
        if self._measures_joints:
            return None
        if field.unit in _SPEED_UNITS:
            return np.zeros(field.size)
        model, properties = self._plan.model, self._source.properties
        if field.unit != "m/s²" or field.size != 3 or "site" not in properties:
            return None
        site = model.site(properties["site"])
        if model.body_weldid[site.bodyid[0]] != model.body_weldid[model.body_rootid[site.bodyid[0]]]:
            return None
        data = copy.copy(self._plan.scene.data)
        mujoco.mj_kinematics(model, data)
        gravity: Array = -model.opt.gravity @ data.site_xmat[site.id].reshape(3, 3)
        return gravity

    def _bias(self, at_rest: Sequence[Array], truth: Array, noise: AllanNoise) -> Array:
        """At the start, since a drift moves it. An element that noise alone would explain is 0."""
        samples = np.vstack(at_rest)
        if noise.drift:
            # Past this many samples, the walk adds more error than averaging takes away.
            best = math.sqrt(3 / self._period) * noise.stddev / noise.drift
            samples = samples[: max(round(best), _MIN_STILL_SAMPLES)]
        bias = samples.mean(axis=0) - truth
        return np.where(np.abs(bias) > max(2 * noise.stddev / math.sqrt(len(samples)), _NEGLIGIBLE), bias, 0)

    def _scan_errors(self) -> Iterator[tuple[str, float]]:
        stream = self._stream
        scans = [each for each, is_used in zip(stream.scans, self._rows, strict=True) if is_used]
        resolution = resolution_of([np.concatenate([each.ranges for each in scans[:_MAX_SCANS]]).astype(float)])
        if resolution is not None:
            yield "resolution", _rounded(resolution, 4)
        steps = []
        for start, end in self._spans:
            still = [stream.scans[row] for row in np.flatnonzero((stream.times >= start) & (stream.times < end))]
            steps += [_change(first, second) for first, second in itertools.pairwise(still[:_MAX_SCANS])]
        changes = np.abs(np.concatenate([np.zeros(0), *steps]))
        if len(changes) >= 10 * _MIN_STILL_SAMPLES:
            # A beam at an edge jumps between two surfaces, so the large changes are left out.
            limit = max(4 * float(np.percentile(changes, 68)), 1.5 * (resolution or 0))
            allan_deviation = math.sqrt(float(np.mean(changes[changes <= limit] ** 2)) / 2)
            yield "noise.stddev", _without_rounding_noise(allan_deviation, resolution)


def _change(first: Scan, second: Scan) -> Array:
    """How each return differs from the earlier scan's nearest beam. Real scanners shift their beams at each turn."""
    if min(len(first.ranges), len(second.ranges)) < 2 or first.angle_max == first.angle_min:
        return np.zeros(0)
    angles = np.linspace(second.angle_min, second.angle_max, len(second.ranges))
    beams = (angles - first.angle_min) / (first.angle_max - first.angle_min) * (len(first.ranges) - 1)
    earlier = first.ranges[beams.round().astype(int).clip(0, len(first.ranges) - 1)]
    returns = np.isfinite(earlier) & np.isfinite(second.ranges) & (earlier > 0) & (second.ranges > 0)
    change: Array = second.ranges[returns] - earlier[returns]
    return change


def _without_rounding_noise(stddev: float, resolution: float | None) -> float:
    """The simulation rounds too, so the noise that rounding adds must not be counted twice."""
    if resolution and stddev > resolution / 2:
        stddev = math.sqrt(stddev**2 - resolution**2 / 12)
    return _rounded(stddev) if stddev > _NEGLIGIBLE else 0.0


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
