"""A recording from a rosbag2 or a trace, and the choice of reader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import Layout
from fibril_simulation.ros_messages.readings import readings_of
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.run.replay import recorded_inputs
from fibril_simulation.signals import find_signal
from fibril_simulation.studies.bags import SAME_CLOCK_SECONDS, Bag, open_bag, stamp_of
from fibril_simulation.studies.calibration.recording import Recording, make_recording
from fibril_simulation.studies.calibration.tables import read_table
from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.reader import Trace


def read_recording(
    path: Path, plan: Plan, signals: Sequence[str] | None, late: Collection[str], warn: Callable[[str], None]
) -> Recording:
    """`signals` are scalar selectors. The Devices in `late` have their delay fitted, so their arrivals count."""
    if not path.exists():
        raise InputError(
            no_such("file", path.name, [each.name for each in path.parent.glob("*")], where=str(path.parent))
        )
    if not path.is_dir() and path.suffix.lower() not in (".mcap", ".db3", ".yaml"):
        table = read_table(path, plan, warn)
        if signals is None:
            return table
        if not (chosen := {name: each for name, each in table.series.items() if name in signals}):
            raise InputError(f"this has none of the signals that are listed: {', '.join(signals)}", file=path)
        return replace(table, series=chosen)
    if trace := _as_trace(path):
        with trace:
            return _from_trace(trace, plan, signals or _usual(trace.layout), late)
    with open_bag(path) as bag:
        return _from_bag(bag, plan, signals or _usual(plan.layout), late, warn)


def elements(layout: Layout, selector: str) -> Iterator[str]:
    """The scalar signals that a selector stands for."""
    signal = find_signal(layout, selector)
    yield from [selector] if signal.scalar else (f"{selector}[{each}]" for each in signal.labels or range(signal.size))


def _usual(layout: Layout) -> list[str]:
    fields = [f"device:{id}.{field}" for id in layout.devices for field in traits_of(layout, id).calibration_fields]
    joints = [
        each.selector
        for each in layout.columns
        if each.selector.startswith("joint:") and each.selector.endswith(".position") and each.size == 1
    ]
    return [each for selector in fields or joints for each in elements(layout, selector)]


def _as_trace(path: Path) -> Trace | None:
    try:
        return Trace(path) if path.suffix.lower() == ".mcap" and path.is_file() else None
    except DamagedTraceError:
        raise
    except InputError:
        return None


def _from_trace(trace: Trace, plan: Plan, selectors: Sequence[str], late: Collection[str]) -> Recording:
    signals, samples = [], defaultdict(list)
    for selector in selectors:
        with suppress(InputError):
            find_signal(plan.layout, selector)
            signals.append(find_signal(trace.layout, selector))
    for frame in trace.frames():
        for signal in signals:
            if signal.source is None:
                samples[signal.selector].append((frame.time, signal.read(frame)))
                continue
            for sample in frame.samples + frame.outputs:
                if sample.source == signal.source.id and sample.phase in ("delivered", "output"):
                    tick = frame.tick if sample.source in late else sample.acquired_tick
                    samples[signal.selector].append((trace.layout.time_of(tick), signal.of_sample(sample)))
    inputs = [(plan.layout.time_of(tick - 1), each) for tick, each in recorded_inputs(trace, plan)]
    delivered = [each.selector for each in signals if each.source and each.source.id in late]
    return make_recording(trace.path, plan, inputs, samples, delivered, whole=True)


def _from_bag(
    bag: Bag, plan: Plan, selectors: Sequence[str], late: Collection[str], warn: Callable[[str], None]
) -> Recording:
    wire = TopicMap(plan)
    commands = {topic: each for each in wire.subscriptions if (topic := bag.topic_of(each.channel))}
    wanted = {signal.source.id for each in selectors if (signal := find_signal(plan.layout, each)).source}
    expected = [each for each in wire.publications if each.facts.get("source") in wanted]
    sources = {topic: each for each in expected if (topic := bag.topic_of(each))}
    if not sources:
        ours, theirs = (
            ", ".join(each.absolute_topic for each in expected) or "none",
            ", ".join(list(bag.connections)[:20]),
        )
        raise InputError(
            f"no topic matches the Manifest's ({ours}); it has {theirs}. `fibril_sim conform` says what to change",
            file=bag.path,
        )
    for topic, channel in (sources | {topic: each.channel for topic, each in commands.items()}).items():
        if (type := bag.connections[topic].msgtype) != channel.type:
            raise InputError(
                f"{topic} is a {type}, not a {channel.type}; `fibril_sim conform` says what to change", file=bag.path
            )
    if not commands:
        warn(f"{bag.path} has none of the Manifest's command topics, so the robot is taken to have had no commands")

    origin, inputs, heard = None, [], defaultdict(list)
    for topic, arrival, message in bag.messages([*commands, *sources]):
        origin = arrival if origin is None else origin
        if topic in commands:
            # The node would have dropped it too.
            with suppress(InputError):
                plan.parse(external := ExternalInput(*commands[topic].decode(message)))
                inputs.append(((arrival - origin) / 1e9, external))
            continue
        source = sources[topic].facts["source"]
        for field, value in readings_of(sources[topic], message).items():
            if (selector := f"{'device' if source in plan.layout.devices else 'output'}:{source}.{field}") in selectors:
                heard[source, selector].append(
                    ((arrival - origin) / 1e9, ((stamp_of(message) or -origin) - origin) / 1e9, value)
                )
    samples, delivered = {}, []
    for (source, selector), rows in heard.items():
        arrivals, stamps, values = np.array(rows).T
        lag = np.median(arrivals - stamps)
        if source in late or abs(lag) > SAME_CLOCK_SECONDS:
            delivered.append(selector)
            # Stamps on another clock still tell the spacing better than arrivals do, if they keep pace.
            steady = np.ptp(arrivals - stamps) < SAME_CLOCK_SECONDS / 10
            stamps = stamps + lag if steady else arrivals
        samples[selector] = list(zip(stamps.tolist(), values.tolist(), strict=True))
    return make_recording(bag.path, plan, inputs, samples, delivered)
