"""Reads a Recording from a bag, a trace or a CSV file, and leaves out the signals that cannot be right."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import mujoco
import numpy as np

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import Layout
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.replay import recorded_inputs
from fibril_simulation.signals import find_signal
from fibril_simulation.studies.bags.joint_speeds import find_disagreement, unwrapped
from fibril_simulation.studies.calibration.bag_log import read_bag_log
from fibril_simulation.studies.calibration.recording import LoggedCommands, Recording, Series, Window, make_recording
from fibril_simulation.studies.calibration.stretches import joint_signal, rolling_wheels
from fibril_simulation.studies.calibration.tables import read_table
from fibril_simulation.trace.mcap_input import DamagedTraceError

# A series is thinned to this rate, but not to fewer than this many samples. Each sample costs a run a Frame.
_THINNED_RATE = 50
_THINNED_SAMPLES = 4000
# An axis is level if its unit vector rises by less than this.
_LEVEL = 0.5


@dataclass(frozen=True)
class Reader:
    """Reads the recordings of one calibration."""

    plan: Plan
    signals: Sequence[str] | None
    """Scalar selectors. None stands for every signal of a CSV, and for the usual ones of a bag or a trace."""
    by_arrival: Collection[str]
    """The Devices whose delay is fitted. Their samples count from when they arrived."""
    warn: Callable[[str], None]
    odometry: Sequence[str] = ()
    """Selectors that are read from a bag beside the usual ones."""

    def read(self, path: Path, window: Window) -> Recording:
        return self.screened(self._read(path, window), path)

    def screened(self, recording: Recording, path: Path) -> Recording:
        """With wrapped angles made continuous, contradictory signals left out, and dense ones thinned."""
        series = {selector: self._unwrapped(selector, each) for selector, each in recording.series.items()}
        for selector, explanation in _contradictions(self.plan, series).items():
            self.warn(f"{path}: {selector} is left out, since {explanation}")
            del series[selector]
        if self.signals is not None:
            series = {selector: each for selector, each in series.items() if selector in self.signals}
            if not series:
                raise InputError(f"this has none of the signals that are listed: {', '.join(self.signals)}", file=path)
        return replace(recording, series={selector: _thinned(each) for selector, each in series.items()})

    def _read(self, path: Path, window: Window) -> Recording:
        if not path.exists():
            neighbours = [each.name for each in path.parent.glob("*")]
            raise InputError(no_such("file", path.name, neighbours, where=str(path.parent)))
        if not path.is_dir() and path.suffix.lower() not in (".mcap", ".db3", ".yaml"):
            return read_table(path, self.plan, self.warn, window)
        if trace := _as_trace(path):
            with trace:
                return self._from_trace(trace, window)
        selectors = _with_partners(self.plan.layout, self.signals or [*usual_signals(self.plan), *self.odometry])
        sources = {signal.source.id for each in selectors if (signal := find_signal(self.plan.layout, each)).source}
        return read_bag_log(path, self.plan, sources, self.warn).recording(selectors, self.by_arrival, window)

    def _from_trace(self, trace: Trace, window: Window) -> Recording:
        plan, signals = self.plan, []
        for selector in self.signals or usual_signals(plan, trace.layout):
            with suppress(InputError):
                find_signal(plan.layout, selector)
                signals.append(find_signal(trace.layout, selector))
        samples = defaultdict(list)
        for frame in trace.frames():
            if frame.time > window.end:
                break
            for signal in signals:
                if signal.source is None:
                    samples[signal.selector].append((frame.time, signal.read(frame)))
                    continue
                for sample in frame.samples + frame.outputs:
                    if sample.source == signal.source.id and sample.phase in ("delivered", "output"):
                        tick = frame.tick if sample.source in self.by_arrival else sample.acquired_tick
                        samples[signal.selector].append((trace.layout.time_of(tick), signal.of_sample(sample)))
        series = {}
        for signal in signals:
            times, values = np.array(samples[signal.selector], float).reshape(-1, 2).T
            series[signal.selector] = Series(times, values, bool(signal.source and signal.source.id in self.by_arrival))
        inputs = list(recorded_inputs(trace, plan))
        commands = LoggedCommands(
            [plan.layout.time_of(tick - 1) for tick, _ in inputs], [ExternalInput._make(each) for _, each in inputs]
        )
        return make_recording(trace.path, plan.timestep, [commands], series, window, starts_as_model=True)

    def _unwrapped(self, selector: str, series: Series) -> Series:
        joint, field = joint_signal(selector) or ("", "")
        model = self.plan.model
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, joint) if field == "position" else -1
        if index < 0 or model.jnt_limited[index] or int(model.jnt_type[index]) != int(mujoco.mjtJoint.mjJNT_HINGE):
            return series
        return replace(series, values=unwrapped(series.values))


def elements(layout: Layout, selector: str) -> Iterator[str]:
    """The scalar signals that a selector stands for. An element is named by its label, if it has one."""
    signal = find_signal(layout, selector)
    if not signal.scalar:
        yield from (f"{selector}[{each}]" for each in signal.labels or range(signal.size))
        return
    stem, _, element = selector.removesuffix("]").rpartition("[")
    if element.isdigit() and (labels := find_signal(layout, stem).labels) and element not in labels:
        yield f"{stem}[{labels[int(element)]}]"
    else:
        yield selector


def usual_signals(plan: Plan, recorded: Layout | None = None) -> list[str]:
    """What is fitted to by default: the fields that the Devices declare or, with none, the joints' positions.

    `recorded` is the Layout of a trace, whose Devices may be others than the Plan's.
    """
    layout = recorded or plan.layout
    selectors = [f"device:{id}.{field}" for id in layout.devices for field in traits_of(layout, id).calibration_fields]
    if not selectors:
        joints = [each for each in layout.columns if each.selector.startswith("joint:") and each.size == 1]
        selectors = [each.selector for each in joints if each.selector.endswith(".position")]
    rocking = _rocking_signals(plan)
    return [each for selector in selectors for each in elements(layout, selector) if each not in rocking]


def _rocking_signals(plan: Plan) -> list[str]:
    """The level axes of the gyros on a wheeled base. They show bumps of the floor and casters, which no model has."""
    model, data = plan.model, copy.copy(plan.scene.data)
    mujoco.mj_kinematics(model, data)
    bases = {model.body_weldid[model.body_rootid[each.body]] for each in rolling_wheels(plan).values()}
    selectors = []
    for source in plan.layout.devices.values():
        if "angular_velocity" in source.spans and "site" in source.properties:
            site = model.site(source.properties["site"])
            if model.body_weldid[site.bodyid[0]] in bases:
                heights = data.site_xmat[site.id, 6:]
                axes = [axis for axis, height in zip("xyz", heights, strict=True) if abs(height) < _LEVEL]
                selectors += [f"device:{source.id}.angular_velocity[{axis}]" for axis in axes]
    return selectors


def _with_partners(layout: Layout, selectors: Sequence[str]) -> list[str]:
    """With the position of each joint whose velocity is listed, and the other way round, to check them by."""
    wanted = dict.fromkeys(selectors)
    for selector in selectors:
        if joint_signal(selector):
            with suppress(InputError):
                wanted[find_signal(layout, _partner(selector)).selector] = None
    return list(wanted)


def _partner(selector: str) -> str:
    """The velocity that goes with a joint's position, or the position that goes with its velocity."""
    if ".position" in selector:
        return ".velocity".join(selector.rsplit(".position", 1))
    return ".position".join(selector.rsplit(".velocity", 1))


def _contradictions(plan: Plan, series: Mapping[str, Series]) -> dict[str, str]:
    """The selectors of joint signals that disagree with their partner, each with the reason."""
    found = {}
    for selector, position in series.items():
        joint, field = joint_signal(selector) or ("", "")
        if field == "position" and (velocity := series.get(_partner(selector))):
            wrong = find_disagreement(plan, joint, (position.times, position.values), (velocity.times, velocity.values))
            if wrong:
                found[selector if wrong.wrong_field == "position" else _partner(selector)] = wrong.explanation
    return found


def _thinned(series: Series) -> Series:
    kept = max(_THINNED_SAMPLES, _THINNED_RATE * (series.times[-1] - series.times[0]))
    stride = int(len(series.times) // kept)
    if stride < 2:
        return series
    return Series(series.times[::stride].copy(), series.values[::stride].copy(), series.delivered)


def _as_trace(path: Path) -> Trace | None:
    """The file as a trace, or None if it is something else, such as a bag's MCAP file."""
    if path.suffix.lower() != ".mcap" or not path.is_file():
        return None
    try:
        return Trace(path)
    except DamagedTraceError:
        raise
    except InputError:
        return None
