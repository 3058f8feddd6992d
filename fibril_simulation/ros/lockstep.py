"""Telling when a lockstep peer is there."""

from __future__ import annotations

import time

from fibril_simulation.ros.listening import Listening
from fibril_simulation.ros.publishing import Publishing

# Discovery tells us when we have matched the peer, but not when the peer has matched us.
_SETTLING_SECONDS = 0.5


class PeerWatch:
    """The peer publishes the awaited input and subscribes to some topic of ours, and that has stopped changing."""

    def __init__(self, awaited: str, publishing: Publishing, listening: Listening) -> None:
        self._inputs = [
            own for channel, own in listening.subscriptions.items() if channel.facts.get("input") == awaited
        ]
        self._outputs = list(publishing.publishers.values())
        self._counts, self._since = (0, 0), 0.0

    def is_there(self) -> bool:
        writers = sum(each.get_publisher_count() for each in self._inputs)
        readers = sum(each.get_subscription_count() for each in self._outputs)
        if (writers, readers) != self._counts:
            self._counts, self._since = (writers, readers), time.monotonic()
        return bool(writers and readers) and time.monotonic() - self._since >= _SETTLING_SECONDS
