"""Every topic of a Plan, and the messages that each Frame becomes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.ros import Qos
from fibril_simulation.plain import strict
from fibril_simulation.ros_messages.channels import Channel, Entries, Subscription
from fibril_simulation.ros_messages.commands import action_of, any_input, subscriptions_of
from fibril_simulation.ros_messages.publications import TF, SourcePublications
from fibril_simulation.ros_messages.template import Template, text_message
from fibril_simulation.ros_messages.transforms import TfTree

_STRING = "std_msgs/msg/String"
_DOMAIN_STATE_SECONDS = 0.1
_TIME = Template().stamp()

CLOCK = Channel("clock", "", "/clock", "rosgraph_msgs/msg/Clock", Qos(reliability="reliable", depth=1))
TF_STATIC = Channel(
    "tf_static", "", "/tf_static", TF.type, Qos(reliability="reliable", durability="transient_local", depth=1)
)
ANY_INPUT = Channel("input", "", "~/input", _STRING, Qos(reliability="reliable"))


class TopicMap:
    """What the node publishes and subscribes to. Building it checks the Manifest's `ros` sections.

    With `clock`, `/clock` is among the publications.
    """

    def __init__(self, plan: Plan, *, clock: bool = False) -> None:
        settings = plan.manifest.settings
        entries = Entries(plan.manifest)
        self._tree = TfTree(plan)
        sources = SourcePublications(plan, entries, self._tree)
        self._tree.add_links()
        self._routes = sources.routes
        self._events = _domain_channels(plan, entries, "events")
        self._states = _domain_channels(plan, entries, "state")
        self.warnings = sources.warnings
        """About settings that cannot have their effect."""
        self.publications = [*sources.channels, *self._events.values(), *self._states.values(), TF, TF_STATIC]
        if clock:
            self.publications.append(CLOCK)
        self.subscriptions = [*_command_subscriptions(plan, entries), Subscription(ANY_INPUT, any_input)]
        self.actions = [channel for port in plan.inputs.values() if (channel := action_of(port, entries))]
        entries.refuse_unused()
        self._refuse_clashes(plan)

        def ticks(seconds: float) -> int:
            return max(1, ticks_of(seconds, plan.timestep))

        self.detail_every = ticks(1 / settings.ros.tf_rate) if self._tree.has_moving_links else 0
        """A Frame whose tick is a multiple of this must be a full one, for the links' poses. 0 is none."""
        self._state_every = ticks(_DOMAIN_STATE_SECONDS)
        self._state_periods = dict.fromkeys(self._states, -1)
        self._clock_every = ticks(1 / settings.ros.clock_rate) if clock else 0
        self._lockstep_every = ticks(settings.lockstep.period) if settings.lockstep else self._clock_every
        self.clock_periods = (self._clock_every, self._lockstep_every) if clock else ()
        """A Frame whose tick is a multiple of one of these has a message, even if nothing happened in it."""

    def static_message(self, stamp: int) -> bytes:
        return self._tree.static_message(stamp)

    def clock_message(self, stamp: int) -> bytes:
        return _TIME.render(stamp)

    def messages(self, frame: Frame, stamp_of: Callable[[int], int]) -> Iterator[tuple[Channel, bytes]]:
        """`stamp_of` gives a tick's stamp in nanoseconds. A sample is stamped with the tick that acquired it."""
        if self._has_clock(frame):
            yield CLOCK, self.clock_message(stamp_of(frame.tick))
        for source, phase, acquired_tick, data in frame.samples + frame.outputs:
            if phase in ("delivered", "output"):
                for channel, encode in self._routes.get(source, ()):
                    # A sample that was on its way when the clock went back to zero must not come from the future.
                    yield channel, encode(min(stamp_of(acquired_tick), stamp_of(frame.tick)), data)
        if self._has_tf(frame):
            yield TF, self._tree.moving_message(stamp_of(frame.tick), frame)
        for event in frame.events:
            if event.domain in self._events:
                yield self._events[event.domain], _json({"type": event.type, "time": frame.time, "data": event.data})
        period = frame.tick // self._state_every
        for id, state in frame.domains:
            if id in self._states and self._state_periods[id] != period:
                self._state_periods[id] = period
                yield self._states[id], _json(state)

    def _has_clock(self, frame: Frame) -> bool:
        """`/clock` also ticks at the end of each lockstep period, since the peer may be waiting for it."""
        if not self._clock_every:
            return False
        return frame.tick % self._clock_every == 0 or frame.tick % self._lockstep_every == 0

    def _has_tf(self, frame: Frame) -> bool:
        return self.detail_every > 0 and frame.tick % self.detail_every == 0

    def _refuse_clashes(self, plan: Plan) -> None:
        seen: dict[str, Channel] = {}
        for channel in (*self.publications, *(each.channel for each in self.subscriptions), *self.actions):
            other = seen.setdefault(channel.topic, channel)
            if other.type != channel.type:
                with plan.manifest.places.blaming(f"{channel.key or other.key}.topic"):
                    problem = f"{other.id} and {channel.id} are both on {channel.topic}, with different types"
                    raise InputError(f"{problem}; give one of them another topic")


def _command_subscriptions(plan: Plan, entries: Entries) -> Iterator[Subscription]:
    lockstep = plan.manifest.settings.lockstep
    for port in plan.inputs.values():
        is_awaited = lockstep is not None and port.id in lockstep.inputs
        yield from subscriptions_of(port, entries, "reliable" if is_awaited else "best_effort")


def _domain_channels(plan: Plan, entries: Entries, suffix: str) -> dict[str, Channel]:
    """Each Domain's topic `ID/suffix`, by the Domain's ID."""
    channels = {}
    for id in plan.layout.domains:
        with entries.of(f"{id}/{suffix}") as entry:
            entry.allow_only()
            if entry.settings.enabled:
                channels[id] = entry.channel(entry.choose_type([_STRING]), "reliable")
    return channels


def _json(document: Any) -> bytes:
    return text_message(json.dumps(strict(document)))
