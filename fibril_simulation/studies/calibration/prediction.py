"""What a recording would have measured, under given parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import device_traits
from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.errors import RunError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.schedule import Schedule
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.record import freeze
from fibril_simulation.signals import find_signal
from fibril_simulation.studies.calibration.recording import Recording

_PROBE = "~each_tick"
_GUESS_SECONDS = 0.03


class Trial(NamedTuple):
    """`start` is the position and then the velocity of each of the recording's measured joints."""

    recording: int
    values: tuple[float, ...]
    start: tuple[float, ...]


def measured_joints(plan: Plan, recording: Recording) -> dict[str, tuple[float | None, float]]:
    """A first guess at each one's position and velocity at the start. The position is None if it is not measured."""
    found: dict[str, dict[str, tuple[float, float]]] = {}
    for selector, series in recording.series.items():
        match = re.fullmatch(r"joint:(?P<joint>.+)\.(?P<field>position|velocity)", selector)
        match = match or re.fullmatch(r"device:[^.]+\.(?P<field>position|velocity)\[(?P<joint>.+)\]", selector)
        if match and f"joint:{match['joint']}/teleport" in plan.inputs:
            count = max(3, int(np.searchsorted(series.times, series.times[0] + _GUESS_SECONDS)))
            slope, level = np.linalg.lstsq(np.vander(series.times[:count], 2), series.values[:count], rcond=None)[0]
            found.setdefault(match["joint"], {})[match["field"]] = float(level), float(slope)
    return {
        joint: (
            each["position"][0] if "position" in each else None,
            each["velocity"][0] if "velocity" in each else each["position"][1],
        )
        for joint, each in found.items()
    }


@dataclass(frozen=True)
class Predictor:
    """A job for workers. It runs with nothing random: what it gives is the mean of what the Devices would."""

    manifest: Manifest
    keys: Sequence[str]
    recordings: Sequence[Recording]
    joints: Sequence[Sequence[str]]
    timestep: float

    def __call__(self, trial: Trial) -> Array | None:
        """Every series of the recording, end to end; None if the run diverges."""
        recording = self.recordings[trial.recording]
        manifest = self.manifest.with_parameters(dict(zip(self.keys, trial.values, strict=True)))
        delays, plan = _delays(manifest), compile_plan(_without_chance(manifest, recording.series, self.timestep))
        signals, times = [], []
        for selector, series in recording.series.items():
            device = re.match(r"device:([^.]+)", selector)
            signals.append(find_signal(plan.layout, selector.replace(".", f"{_PROBE}.", 1) if device else selector))
            times.append(
                series.times / plan.timestep
                - (ticks_of(delays[device[1]], plan.timestep) if device and series.delivered else 0)
            )
        every = np.concatenate(times).round(6).clip(1)
        ticks = np.unique((np.floor(every), np.ceil(every))).astype(int)
        if any(each.stage == "controller" and each.source for each in signals):
            ticks = np.arange(1, ticks[-1] + 1)
        schedule, detail = Schedule(self._inputs(plan, trial)), any(each.source is None for each in signals)
        rows = []
        try:
            with SimulationInstance(plan) as instance:
                for tick in ticks.tolist():
                    schedule.advance(instance, tick - 1)
                    frame = instance.step(schedule.take(tick), detail=detail)
                    rows.append([signal.read(frame) for signal in signals])
        except RunError:
            return None
        columns = np.array(rows, float).T
        known = np.isfinite(columns)
        predicted: Array = np.concatenate(
            [
                np.interp(at, ticks[ok], column[ok]) if ok.any() else 0 * at
                for at, column, ok in zip(times, columns, known, strict=True)
            ]
        )
        return predicted

    def _inputs(self, plan: Plan, trial: Trial) -> list[tuple[int, ExternalInput]]:
        first = []
        for joint, position, velocity in zip(
            self.joints[trial.recording], trial.start[::2], trial.start[1::2], strict=True
        ):
            first.append(ExternalInput(f"joint:{joint}/teleport", {"position": position, "velocity": velocity}))
            # Until it is told otherwise, a servo holds where the joint is, not the model's first pose.
            for port in plan.inputs.values():
                if port.properties.get("joint") == joint and port.properties["mode"] == "position":
                    first.append(ExternalInput(port.id, position))
                elif port.properties.get("modes", {}).get(joint) == "position":
                    first.append(ExternalInput(port.id, {joint: position}))
        recorded = self.recordings[trial.recording].inputs
        return [(1, each) for each in first] + [(ticks_of(time, plan.timestep) + 1, each) for time, each in recorded]


def _delays(manifest: Manifest) -> dict[str, float]:
    """The mean delay of each Device."""
    devices = ((part.prefix + id, each) for part in manifest.parts for id, each in part.settings.devices.items())
    return {id: float(each.get("delay") or 0) + float(each.get("jitter") or 0) / 2 for id, each in devices}


def _without_chance(manifest: Manifest, selectors: Iterable[str], timestep: float) -> Manifest:
    """Each measured Device also gets a twin that reads in every tick, as the real one's phase is not known."""
    measured = {match[1] for each in selectors if (match := re.match(r"device:([^.]+)", each))}
    changes: dict[str, Any] = {}
    delays = _delays(manifest)
    for part in manifest.parts:
        devices = {}
        for id, given in part.settings.devices.items():
            settings = _calm(given) | {
                "fields": {name: _calm(each) for name, each in (given.get("fields") or {}).items()}
            }
            settings |= {"delay": delays[part.prefix + id], "jitter": 0, "loss": 0}
            if part.prefix + id in measured:
                devices[id + _PROBE] = settings | {"rate": 1 / timestep, "delay": 0}
            if part.prefix + id in measured or not device_traits(str(given.get("type")).lower()).slow:
                devices[id] = settings
        changes[f"{part.key}devices"] = devices
        for id, endpoint in part.settings.actuators.items():
            changes[f"{part.key}actuators.{id}.transport"] = {
                "delay": endpoint.transport.delay + endpoint.transport.jitter / 2
            }
    return manifest.with_parameters(ParameterSet(freeze(changes)))


def _calm(flaws: Mapping[str, Any]) -> dict[str, Any]:
    bias = {key: value for key, value in (flaws.get("noise") or {}).items() if key == "bias"}
    return {**flaws, "noise": bias | {"stddev": 0, "drift": 0}, "resolution": 0, "dropout": 0}
