"""Every topic of a Plan, and the messages that a Frame gives rise to."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fibril_simulation.components.api.editor import own_site
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Source, ticks_of
from fibril_simulation.manifest.ros import Qos
from fibril_simulation.plain import strict
from fibril_simulation.ros_messages.channels import Channel, Entries, Entry, Subscription
from fibril_simulation.ros_messages.commands import any_input, subscriptions_of
from fibril_simulation.ros_messages.images import camera_forms
from fibril_simulation.ros_messages.measurements import Encode, MessageEncoder, form_of, pose_of
from fibril_simulation.ros_messages.template import Template, text_message
from fibril_simulation.ros_messages.transforms import WORLD, Tree, tf_template

_STRING, _TF = "std_msgs/msg/String", "tf2_msgs/msg/TFMessage"
_STATE_SECONDS = 0.1
_TIME = Template().stamp()

CLOCK = Channel("clock", "", "/clock", "rosgraph_msgs/msg/Clock", Qos(reliability="reliable", depth=1))
TF = Channel("tf", "", "/tf", _TF, Qos(reliability="reliable", depth=100))
TF_STATIC = Channel(
    "tf_static", "", "/tf_static", _TF, Qos(reliability="reliable", durability="transient_local", depth=1)
)
ANY_INPUT = Channel("input", "", "~/input", _STRING, Qos(reliability="reliable"))


class TopicMap:
    """Building it checks the Manifest's `ros` sections. With `clock`, `/clock` is among the publications."""

    def __init__(self, plan: Plan, *, clock: bool = False) -> None:
        settings, layout = plan.manifest.settings, plan.layout
        self._entries, self._tree = Entries(plan.manifest), Tree(plan)
        self.publications: list[Channel] = []
        self._routes: dict[str, list[tuple[Channel, Encode]]] = {}
        for source in (*layout.outputs.values(), *layout.devices.values()):
            with self._entries.of(source.id) as entry:
                if entry.settings.enabled:
                    (self._add_camera if source.type == "camera" else self._add_source)(source, entry)
        self._events, self._states = (self._domain_channels(plan, end) for end in ("events", "state"))
        self._tree.add_links()

        def period(seconds: float) -> int:
            return max(1, ticks_of(seconds, plan.timestep))

        self.detail_every = period(1 / settings.ros.tf_rate) if self._tree.moves else 0
        """The Frames whose tick is a multiple of this must be full ones."""
        self._state_every = period(_STATE_SECONDS)
        self._state_slots = dict.fromkeys(self._states, -1)
        self._clock_every = period(1 / settings.ros.clock_rate) if clock else 0
        self._turn_every = period(settings.lockstep.period) if settings.lockstep else self._clock_every
        self.publications += [TF, TF_STATIC, *[CLOCK] * clock]

        awaited = settings.lockstep.input if settings.lockstep else None
        self.subscriptions = [
            each
            for port in plan.inputs.values()
            for each in subscriptions_of(port, self._entries, "reliable" if port.id == awaited else "best_effort")
        ]
        self.subscriptions.append(Subscription(ANY_INPUT, any_input))
        self._entries.refuse_unused()
        self._refuse_clashes(plan)

    def wants(self, frame: Frame) -> bool:
        """Whether `messages` may yield any for this Frame. It is quick."""
        return bool(
            frame.samples
            or frame.outputs
            or frame.domains
            or (self._clock_every and self._ticks_clock(frame))
            or (self.detail_every and not frame.tick % self.detail_every)
        )

    def static_message(self, stamp: int) -> bytes:
        return self._tree.static_message(stamp)

    def clock_message(self, stamp: int) -> bytes:
        return _TIME.render(stamp)

    def messages(self, frame: Frame, stamp_of: Callable[[int], int]) -> Iterator[tuple[Channel, bytes]]:
        """`stamp_of` gives a tick's stamp in nanoseconds. A sample bears that of its acquisition."""
        tick = frame.tick
        if self._clock_every and self._ticks_clock(frame):
            yield CLOCK, self.clock_message(stamp_of(tick))
        for source, phase, acquired_tick, data in frame.samples + frame.outputs:
            if phase in ("delivered", "output"):
                for channel, encode in self._routes.get(source, ()):
                    yield channel, encode(stamp_of(acquired_tick), data)
        if self.detail_every and not tick % self.detail_every:
            yield TF, self._tree.moving_message(stamp_of(tick), frame)
        for event in frame.events:
            if event.domain in self._events:
                yield self._events[event.domain], _json({"type": event.type, "time": frame.time, "data": event.data})
        for id, state in frame.domains:
            if id in self._states and self._state_slots[id] != tick // self._state_every:
                self._state_slots[id] = tick // self._state_every
                yield self._states[id], _json(state)

    def _ticks_clock(self, frame: Frame) -> bool:
        return not (frame.tick % self._clock_every and frame.tick % self._turn_every)

    def _publish(
        self, source: Source, entry: Entry, form: MessageEncoder, frame: str, topic: str | None = None
    ) -> None:
        headed = not form.type.startswith("std_msgs/")
        facts = form.facts | ({"frame_id": frame} if headed else {})
        channel = entry.channel(form.type, "reliable", source.rate, topic, source=source.id, **facts)
        self.publications.append(channel)
        self._routes.setdefault(source.id, []).append((channel, form.encode))

    def _add_source(self, source: Source, entry: Entry) -> None:
        settings, tree = entry.settings, self._tree
        own = source.properties.get("frame", "")
        given = entry.prefix + settings.child_frame_id if settings.child_frame_id else None
        if source.type == "odometry":
            frame, child = entry.frame(f"{entry.prefix}odom"), tree.base_frame(source, entry.prefix, given)
        elif source.type == "pose":
            frame, child = entry.frame(WORLD), given or own
        else:
            frame, child = entry.frame(own), ""
        self._publish(source, entry, form_of(source, entry, frame, child), frame)
        if child and (source.type == "odometry" if settings.tf is None else settings.tf):
            tree.claim(child)
            template = tf_template([(frame, child)])
            self._routes[source.id].append((TF, lambda stamp, data: template.render(stamp, pose_of(source, data))))
        elif "site" in source.properties:
            invented = (child or frame) == source.id and source.properties["site"] == own_site(source.id)
            tree.mount(source, child or frame, known_elsewhere=not invented)

    def _add_camera(self, source: Source, entry: Entry) -> None:
        entry.allow("frame_id")
        mount = source.properties["frame"]
        frame = entry.frame(f"{source.id}_optical_frame")
        if entry.settings.frame_id is None or self._tree.publishes(self._tree.link_of(source)):
            self._tree.mount(source, mount, known_elsewhere=False)
            self._tree.optical(mount, frame)
        for end, form in camera_forms(source, frame):
            with self._entries.of(f"{source.id}/{end}") as own:
                own.allow()
                own.choose([form.type])
                if "qos" not in own.settings.model_fields_set:
                    own = replace(own, settings=own.settings.model_copy(update={"qos": entry.settings.qos}))
                if own.settings.enabled:
                    self._publish(source, own, form, frame, f"{entry.topic()}/{end}")

    def _domain_channels(self, plan: Plan, end: str) -> dict[str, Channel]:
        channels = {}
        for id in plan.layout.domains:
            with self._entries.of(f"{id}/{end}") as entry:
                entry.allow()
                if entry.settings.enabled:
                    channels[id] = entry.channel(entry.choose([_STRING]), "reliable")
        self.publications += channels.values()
        return channels

    def _refuse_clashes(self, plan: Plan) -> None:
        seen: dict[str, Channel] = {}
        for channel in (*self.publications, *(each.channel for each in self.subscriptions)):
            other = seen.setdefault(channel.topic, channel)
            if other.type != channel.type:
                with plan.manifest.places.blaming(f"{channel.key or other.key}.topic"):
                    problem = f"{other.id} and {channel.id} are both on {channel.topic}, with different types"
                    raise InputError(f"{problem}; give one of them another topic")


def _json(document: Any) -> bytes:
    return text_message(json.dumps(strict(document)))
