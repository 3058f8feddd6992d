"""Frames onto topics, from a thread of their own."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from fibril_simulation.errors import RunError
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.context import interface, qos_profile
from fibril_simulation.ros_messages.clock import SimulatedClock
from fibril_simulation.ros_messages.topics import CLOCK, TF_STATIC, TopicMap


class Publishing:
    """Make it before anything else subscribes to the Host: `stamp_of` knows a Frame only once this has seen it.

    With `lossless`, the run waits for it instead of dropping messages.
    """

    def __init__(self, node: Any, host: SimulationHost, wire: TopicMap, *, lossless: bool) -> None:
        self._host, self._wire, self._clock = host, wire, SimulatedClock(host.plan.timestep)
        self.publishers = {
            channel: node.create_publisher(interface(channel.type), channel.topic, qos_profile(channel.qos))
            for channel in wire.publications
        }
        self.stamp_of: Callable[[int], int] = self._clock.stamp if CLOCK in self.publishers else host.wall_time
        self.feed = host.subscribe(lossless=lossless, detail_every=wire.detail_every, wanted=self._wanted)
        self.error: RunError | None = None
        self._last_tick = -1
        self._thread = threading.Thread(target=self._work, name="publishing", daemon=True)
        self._thread.start()

    def now(self) -> int:
        """Nanoseconds, on the clock that stamps are on."""
        return self._clock.stamp(max(self._last_tick, 0)) if CLOCK in self.publishers else time.time_ns()

    def finish(self) -> None:
        self.feed.close()
        self._thread.join()

    def _wanted(self, frame: Frame) -> bool:
        if frame.inputs:
            self._clock.follow(frame.tick, frame.inputs)
        self._last_tick = frame.tick
        return self._wire.wants(frame) or not frame.tick or self._host.paused

    def _work(self) -> None:
        publish = {channel: publisher.publish for channel, publisher in self.publishers.items()}
        wire, stamp_of, host, first = self._wire, self.stamp_of, self._host, True
        try:
            while not self.feed.exhausted:
                paused_at, shown = self._last_tick if host.paused else -1, -1
                for frame in self.feed.take():
                    if first:
                        publish[TF_STATIC](wire.static_message(stamp_of(frame.tick)))
                        first = False
                    for channel, message in wire.messages(frame, stamp_of):
                        publish[channel](message)
                    shown = frame.tick
                # A pause or a step ends between two ticks of /clock, and a node that starts then needs the time too.
                if host.paused and CLOCK in publish and (latest := max(paused_at, shown)) >= 0:
                    publish[CLOCK](wire.clock_message(stamp_of(latest)))
        except Exception as error:
            self.error = RunError.caused_by(error, "publishing failed")
            self.feed.close()
