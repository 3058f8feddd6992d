"""What a recording's Devices would have measured, had the robot been the model with given parameters."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import device_traits
from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.errors import RunError
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.record import freeze
from fibril_simulation.signals import Signal, find_signal
from fibril_simulation.studies.calibration.obstacles import without_obstacles
from fibril_simulation.studies.calibration.recording import Recording
from fibril_simulation.studies.calibration.stretches import Stretches, position_inputs

_PROBE = "~each_tick"
"""Ends the ID of a Device's noiseless copy that reads in every tick. The real Device's phase is not known."""

_DEVICE_SIGNAL = re.compile(r"device:([^.]+)")


class PredictionRun(NamedTuple):
    """One run to make."""

    recording: int
    settings: tuple[tuple[str, float], ...]
    """Parameter keys and their values."""
    starts: tuple[float, ...]
    """The state in which each stretch starts, flattened."""
    end: float
    """The time of the last sample to predict."""


@dataclass(frozen=True)
class Predictor:
    """A job for workers. Its runs have nothing random in them, so it gives the mean of what the Devices would."""

    manifest: Manifest
    recordings: Sequence[Recording]
    stretches: Sequence[Stretches]
    obstacles: Sequence[Sequence[int]]
    """For each recording, the geoms that the robot drives through."""
    timestep: float
    driver_period: float
    """That of the slowest driver, in seconds. A smaller change of a delay may have no effect."""

    def __call__(self, trial: PredictionRun) -> Array | None:
        """Every series of the recording, end to end, with NaN after `trial.end`. None if the physics diverges."""
        recording = self.recordings[trial.recording]
        manifest = self.manifest.with_parameters(dict(trial.settings))
        plan = compile_plan(_without_chance(manifest, recording.series, self.timestep))
        plan = without_obstacles(plan, self.obstacles[trial.recording])
        delays = _mean_delays(manifest)
        signals, wanted = {}, {}
        for selector, series in recording.series.items():
            device = _DEVICE_SIGNAL.match(selector)
            signals[selector] = find_signal(plan.layout, selector.replace(".", f"{_PROBE}.", 1) if device else selector)
            ticks = (series.times[series.times <= trial.end] + recording.lead) / plan.timestep
            if device and series.delivered:
                ticks -= ticks_of(delays[device[1]], plan.timestep)
            wanted[selector] = ticks.round(6).clip(1)
        try:
            sampled = _Sampler(signals, wanted).run(plan, Schedule(self._inputs(plan, trial)))
        except RunError:
            return None
        predicted = {selector: np.full(len(each.times), math.nan) for selector, each in recording.series.items()}
        for selector, (ticks, values) in sampled.items():
            known = np.isfinite(values)
            count = len(wanted[selector])
            predicted[selector][:count] = np.interp(wanted[selector], ticks[known], values[known]) if known.any() else 0
        self.stretches[trial.recording].align(predicted, recording.series)
        joined: Array = np.concatenate(list(predicted.values()))
        return joined

    def _inputs(self, plan: Plan, trial: PredictionRun) -> Iterator[Timed]:
        recording, stretches = self.recordings[trial.recording], self.stretches[trial.recording]
        starts = np.reshape(trial.starts, stretches.first_guess.shape)
        teleports = []
        # The lead-in runs from the first guess, which does not change while the fit goes on.
        times = [-recording.lead, *stretches.edges[:-1].tolist()]
        for time, state in zip(times, (stretches.first_guess[0], *starts), strict=True):
            for joint, (position, velocity) in zip(stretches.joints, state.reshape(-1, 2).tolist(), strict=True):
                value = {"position": position, "velocity": velocity}
                teleports.append((time, ExternalInput(f"joint:{joint}/teleport", value)))
        # Until it is told otherwise, a servo holds where the joint is, not the model's first pose.
        holds = []
        for joint, position in zip(stretches.joints, starts[0, ::2].tolist(), strict=True):
            for input_id, by_joint in position_inputs(plan, joint):
                holds.append((-recording.lead, ExternalInput(input_id, {joint: position} if by_joint else position)))
        for time, external in heapq.merge(teleports, holds, recording.inputs, key=lambda each: round(each[0], 9)):
            yield ticks_of(time + recording.lead, plan.timestep) + 1, external


class _Sampler:
    """Runs a Plan, and makes Frames only in the ticks around the wanted ones, and where a controller has an output."""

    def __init__(self, signals: Mapping[str, Signal], wanted: Mapping[str, Array]) -> None:
        self._signals = signals
        self._last = math.ceil(max(ticks.max(initial=1) for ticks in wanted.values()))
        direct = [wanted[name] for name, each in signals.items() if each.stage != "controller" or each.source is None]
        ticks = np.concatenate([[self._last], *direct])
        self._ticks = np.unique((np.floor(ticks), np.ceil(ticks))).astype(int).tolist()
        self._plain = [each for each in signals.values() if each.source is None]
        self._plain_rows: list[list[float]] = []
        self._samples: dict[str, list[Any]] = {each.source.id: [] for each in signals.values() if each.source}

    def run(self, plan: Plan, schedule: Schedule) -> dict[str, tuple[Array, Array]]:
        """Each signal's ticks and values."""
        periods = {
            name: max(math.floor(1 / (source.rate * plan.timestep)), 1) if source.rate else 1
            for name, source in plan.layout.outputs.items()
            if name in self._samples
        }
        # For each output, the tick from which to look for its next sample.
        awaited = dict.fromkeys(periods, 1)
        with SimulationInstance(plan) as instance:
            for wanted in self._ticks:
                while instance.tick < wanted:
                    tick = max(min([wanted, *awaited.values()]), instance.tick + 1)
                    schedule.advance(instance, tick - 1)
                    frame = instance.step(schedule.take(tick), detail=bool(self._plain))
                    self._keep(frame)
                    awaited |= {
                        each.source: tick + periods[each.source] for each in frame.outputs if each.source in periods
                    }
        return {selector: self._series(signal) for selector, signal in self._signals.items()}

    def _keep(self, frame: Frame) -> None:
        for sample in frame.samples + frame.outputs:
            if sample.source in self._samples and sample.phase in ("delivered", "output"):
                self._samples[sample.source].append(sample)
        if self._plain:
            self._plain_rows.append([frame.tick, *(each.read(frame) for each in self._plain)])

    def _series(self, signal: Signal) -> tuple[Array, Array]:
        if signal.source is None or signal.field is None:
            column = 1 + self._plain.index(signal)
            return np.array([row[0] for row in self._plain_rows]), np.array([row[column] for row in self._plain_rows])
        samples = self._samples[signal.source.id]
        if not samples:
            return np.zeros(0), np.zeros(0)
        field = np.array([each.data for each in samples])[:, signal.source.spans[signal.field.name]]
        values = np.ascontiguousarray(field).view(signal.field.dtype)[:, signal.start]
        return np.array([each.acquired_tick for each in samples], float), values.astype(float)


def _mean_delays(manifest: Manifest) -> dict[str, float]:
    """The mean delay of each Device, by its ID."""
    delays = {}
    for robot in manifest.parts:
        for name, given in robot.settings.devices.items():
            delays[robot.prefix + name] = _mean_delay(given)
    return delays


def _mean_delay(link: Mapping[str, Any]) -> float:
    return float(link.get("delay") or 0) + float(link.get("jitter") or 0) / 2


def _without_chance(manifest: Manifest, selectors: Collection[str], timestep: float) -> Manifest:
    """The Manifest with no noise or loss, with jitter at its mean, and with a probe for each measured Device."""
    measured = {match[1] for each in selectors if (match := _DEVICE_SIGNAL.match(each))}
    delays = _mean_delays(manifest)
    changes: dict[str, Any] = {}
    for robot in manifest.parts:
        devices = {}
        for name, given in robot.settings.devices.items():
            fields = {field: _noiseless(each) for field, each in (given.get("fields") or {}).items()}
            link = {"delay": delays[robot.prefix + name], "jitter": 0, "loss": 0}
            settings = _noiseless(given) | {"fields": fields} | link
            if robot.prefix + name in measured:
                devices[name + _PROBE] = settings | {"rate": 1 / timestep, "delay": 0}
            if robot.prefix + name in measured or not device_traits(str(given.get("type")).lower()).slow:
                devices[name] = settings
        changes[f"{robot.key}devices"] = devices
        for name, endpoint in robot.settings.actuators.items():
            transport = endpoint.transport
            changes[f"{robot.key}actuators.{name}.transport"] = {"delay": transport.delay + transport.jitter / 2}
        for name, given in robot.settings.controllers.items():
            if given.get("transport"):
                changes[f"{robot.key}controllers.{name}.transport"] = {"delay": _mean_delay(given["transport"])}
    return manifest.with_parameters(ParameterSet(freeze(changes)))


def _noiseless(errors: Mapping[str, Any]) -> dict[str, Any]:
    """A Device's or a field's settings with only their bias and cutoff left to act."""
    bias = {key: value for key, value in (errors.get("noise") or {}).items() if key == "bias"}
    return {**errors, "noise": bias | {"stddev": 0, "drift": 0}, "resolution": 0, "dropout": 0}
