"""Telling when a lockstep peer is there."""

from __future__ import annotations

import time
from collections.abc import Sequence

from fibril_simulation.ros.listening import Listening
from fibril_simulation.ros.publishing import Publishing

# Discovery tells us when we have matched the peer, but not when the peer has matched us.
_SETTLING_SECONDS = 0.5


class PeerWatch:
    """The peer publishes every awaited input and subscribes to some topic of ours, and that has stopped changing."""

    def __init__(self, awaited: Sequence[str], publishing: Publishing, listening: Listening) -> None:
        subscriptions = listening.subscriptions.items()
        self._inputs = [[own for channel, own in subscriptions if channel.facts.get("input") == id] for id in awaited]
        """The subscriptions of each awaited input."""
        self._outputs = list(publishing.publishers.values())
        self._counts: list[int] = []
        self._since = 0.0

    def is_there(self) -> bool:
        writers = [sum(each.get_publisher_count() for each in own) for own in self._inputs]
        readers = sum(each.get_subscription_count() for each in self._outputs)
        counts = [*writers, readers]
        if counts != self._counts:
            self._counts, self._since = counts, time.monotonic()
        return all(counts) and time.monotonic() - self._since >= _SETTLING_SECONDS
