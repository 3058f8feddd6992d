"""How the messages of a real robot's topic differ from those that the node would publish on it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.device import Device
from fibril_simulation.engine.component_specs import ComponentSpec
from fibril_simulation.engine.plan import Plan
from fibril_simulation.studies.bags.joint_speeds import stream_disagreements
from fibril_simulation.studies.bags.streams import Stream, rate_and_loss

RATE_TOLERANCE = 0.1
LOSS_TOLERANCE = 0.1
_NAN_TOLERANCE = 1.5
# These facts are set in the topic's entry of `ros.topics`, and all others in the Device.
_TOPIC_FACTS = ("frame_id", "child_frame_id", "fields")


@dataclass(frozen=True)
class Mismatch:
    """`fix` is a parameter set that mends it. Where none can, `advice` says what to do."""

    topic: str
    what: str
    bag: Any
    simulation: Any
    fix: Mapping[str, Any] = field(default_factory=dict)
    advice: str = ""


def message_mismatches(plan: Plan, topic: str, stream: Stream) -> Iterator[Mismatch]:
    specs: Sequence[ComponentSpec[Component]] = plan.component_specs.devices
    owner_id = stream.source
    if stream.source in plan.layout.outputs:
        specs, owner_id = plan.component_specs.controllers, stream.source.rpartition("/")[0]
    owner = next(each for each in specs if each.id == owner_id)
    for name, counts in stream.facts.items():
        if name in stream.channel.facts:
            yield from _fact_mismatches(plan, topic, stream, owner, name, counts)
    yield from _timing_mismatches(topic, stream, owner)
    yield from _value_mismatches(plan, topic, stream, owner)


def _fact_mismatches(
    plan: Plan, topic: str, stream: Stream, owner: ComponentSpec[Component], name: str, counts: Counter[Any]
) -> Iterator[Mismatch]:
    """In something that is the same in all of the simulation's messages."""
    channel = stream.channel
    ours, what = channel.facts[name], "joint names" if name == "name" else name
    if all(isinstance(each, int | float) for each in counts):
        values = sorted(counts.elements())
        theirs, seen = values[len(values) // 2], [values[0], values[-1]]
        varies = not _agree(*seen)
        agrees = _agree(theirs, ours) or seen[0] <= ours <= seen[1]
    else:
        seen = [each for each, _ in counts.most_common(3)]
        theirs, varies = seen[0], len(seen) > 1
        agrees = any(_agree(each, ours) for each in counts)
    if varies:
        advice = "it varies from message to message, which the simulation does not do; the stack must allow for that"
        yield Mismatch(topic, f"varying {what}", seen, ours, advice=advice)
    if agrees:
        return
    if name == "name" and (
        unknown := [each for each in theirs if f"joint:{each}.position" not in plan.layout.by_selector]
    ):
        yield Mismatch(
            topic, what, theirs, ours, advice=f"the model has no joint {', '.join(unknown)}; rename its joints"
        )
        return
    if name == "encoding":
        key = f"{channel.key}.encoding"
    elif name in _TOPIC_FACTS:
        # A camera's four topics take their frame from the Device's own entry.
        key = f"{channel.key.removesuffix(channel.id.removeprefix(stream.source))}.{name}"
    else:
        key = f"{owner.key}.{'joints' if name == 'name' else name}"
    yield Mismatch(
        topic, what, theirs, ours, {key: theirs.removeprefix(owner.prefix) if isinstance(theirs, str) else theirs}
    )


def _agree(theirs: Any, ours: Any) -> bool:
    if isinstance(theirs, float):
        return bool(np.isclose(theirs, ours, rtol=1e-3, atol=1e-4))
    if isinstance(theirs, tuple):
        return theirs == tuple(ours)
    return bool(theirs == ours)


def _timing_mismatches(topic: str, stream: Stream, owner: ComponentSpec[Component]) -> Iterator[Mismatch]:
    found, ours = rate_and_loss(stream.times), stream.channel.rate
    if found is None or not ours:
        return
    rate = float(f"{found.rate:.3g}")
    if abs(rate / ours - 1) > RATE_TOLERANCE:
        if isinstance(owner.settings, Device):
            yield Mismatch(topic, "rate", rate, ours, {f"{owner.key}.rate": rate})
        else:
            advice = "its encoder and its controller must run at least as fast" if rate > ours else ""
            yield Mismatch(topic, "rate", rate, ours, {f"{owner.key}.odometry_rate": rate}, advice)
    if isinstance(owner.settings, Device):
        loss = round(found.loss, 3)
        chance = 3 * math.sqrt(max(loss, owner.settings.loss) / len(stream.times))
        if abs(loss - owner.settings.loss) > LOSS_TOLERANCE + chance:
            yield Mismatch(topic, "loss", loss, owner.settings.loss, {f"{owner.key}.loss": loss})


def _value_mismatches(plan: Plan, topic: str, stream: Stream, owner: ComponentSpec[Component]) -> Iterator[Mismatch]:
    """Numbers that the simulation would not give: in other units, NaN, or 0 for no return."""
    for joint, wrong in stream_disagreements(plan, stream).items():
        ratio = float(f"{wrong.ratio:.3g}")
        advice = f"{wrong.explanation}; mend the robot's driver, or do not let the stack use its {wrong.wrong_field}"
        yield Mismatch(topic, f"velocity against position of {joint}", ratio, 1, advice=advice)
    if not isinstance(owner.settings, Device):
        return
    for name, share in stream.nan_shares.items():
        errors = owner.settings.fields.get(name)
        ours = errors.dropout if errors and "dropout" in errors.model_fields_set else owner.settings.dropout
        if share > _NAN_TOLERANCE * ours and name in plan.layout.devices[stream.source].spans:
            theirs = float(f"{share:.3g}")
            yield Mismatch(
                topic, f"share of NaN in {name}", theirs, ours, {f"{owner.key}.fields.{name}.dropout": theirs}
            )
    if zeros := sum(np.count_nonzero(each.ranges == 0) for each in stream.scans):
        share = zeros / sum(len(each.ranges) for each in stream.scans)
        advice = (
            "this scanner gives 0 for no return, where the simulation gives infinity; the stack must allow for both"
        )
        yield Mismatch(topic, "share of 0 in ranges", float(f"{share:.3g}"), 0, advice=advice)
