"""Frames onto topics, from a thread of their own."""

from __future__ import annotations

import threading
from typing import Any

from fibril_simulation.errors import RunError
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.context import interface, qos_profile
from fibril_simulation.ros_messages.topics import CLOCK, TF_STATIC, TopicMap


class Publishing:
    """Publishes a Host's Frames. Make it before the Host starts, and `finish` it after the Host stops.

    With `lossless`, the run waits for it instead of dropping messages.
    """

    def __init__(self, node: Any, host: SimulationHost, topics: TopicMap, *, lossless: bool) -> None:
        self._host = host
        self._topics = topics
        self.publishers = {
            channel: node.create_publisher(interface(channel.type), channel.topic, qos_profile(channel.qos))
            for channel in topics.publications
        }
        self.feed = host.subscribe(lossless=lossless, detail_every=topics.detail_every, idle_every=topics.clock_periods)
        self.feed.only_delivered = True
        self.error: RunError | None = None
        self._thread = threading.Thread(target=self._work, name="publishing", daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self.feed.close()
        self._thread.join()

    def _work(self) -> None:
        publish = {channel: publisher.publish for channel, publisher in self.publishers.items()}
        topics, host = self._topics, self._host
        published_tick = -1
        try:
            while not self.feed.exhausted:
                for frame in self.feed.take():
                    if published_tick < 0:
                        publish[TF_STATIC](topics.static_message(host.stamp(frame.tick)))
                    for channel, message in topics.messages(frame, host.stamp):
                        publish[channel](message)
                    published_tick = frame.tick
                # A pause or a step ends between two messages on /clock, and a node that starts then needs the time too.
                if host.paused and CLOCK in publish and published_tick >= 0:
                    publish[CLOCK](topics.clock_message(host.stamp(published_tick)))
        except Exception as error:
            self.error = RunError.caused_by(error, "publishing failed")
            self.feed.close()
