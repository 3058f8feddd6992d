"""The node's subscriptions: they pass commands to the Host, and warn of publishers that cannot reach them."""

from __future__ import annotations

import time
from collections import Counter
from functools import partial
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSCompatibility, qos_check_compatible

from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.context import interface, qos_profile
from fibril_simulation.ros_messages.channels import Channel, Subscription
from fibril_simulation.ros_messages.topics import TopicMap

_SECONDS_BETWEEN_WARNINGS = 5.0


class Listening:
    """Subscribes to every command topic. A bad command is dropped and counted."""

    def __init__(self, node: Any, host: SimulationHost, topics: TopicMap) -> None:
        self._node, self._submit = node, host.submit
        self.rejected: Counter[str] = Counter()
        """Commands that were dropped, by topic."""
        self._quiet_until: dict[str, float] = {}
        self._mismatches: list[str] = []
        lockstep = host.plan.manifest.settings.lockstep
        self._awaited = lockstep.inputs if lockstep else ()
        self._racing: set[str] = set()
        """The topics whose commands have come during lockstep, which does not wait for them."""
        self.subscriptions = {
            each.channel: node.create_subscription(
                interface(each.channel.type),
                each.channel.topic,
                partial(self._receive_in_lockstep if lockstep else self._receive, each),
                qos_profile(each.channel.qos),
                # With rclpy's default QoS handlers, each command would also wake the services' executor, which costs
                # more than taking it. `mismatches` reports what they would.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )
            for each in topics.subscriptions
        }

    def mismatches(self) -> list[str]:
        """A message for each publisher whose type or QoS does not fit ours, with the remedy. A new one is logged."""
        found = []
        for channel, subscription in self.subscriptions.items():
            for publisher in self._node.get_publishers_info_by_topic(subscription.topic_name):
                if problem := _mismatch(channel, subscription, publisher):
                    found.append(problem)
        for problem in set(found).difference(self._mismatches):
            self._node.get_logger().warning(problem)
        self._mismatches = found
        return found

    def _receive(self, subscription: Subscription, message: Any) -> None:
        self._pass_on(subscription, message)

    def _receive_in_lockstep(self, subscription: Subscription, message: Any, info: dict[str, Any]) -> None:
        """rclpy gives `info` to a callback that has a parameter for it."""
        input_id, topic = subscription.channel.facts.get("input"), subscription.channel.topic
        if input_id and input_id not in self._awaited and topic not in self._racing:
            self._racing.add(topic)
            problem = f"lockstep does not wait for {topic}, so this run may not repeat"
            self._node.get_logger().warning(f"{problem}; add {input_id} to lockstep.input")
        header = getattr(message, "header", None)
        stamp = None if header is None else header.stamp.sec * 10**9 + header.stamp.nanosec
        self._pass_on(subscription, message, stamp, info["source_timestamp"])

    def _pass_on(
        self, subscription: Subscription, message: Any, stamp: int | None = None, sent: int | None = None
    ) -> None:
        try:
            external = ExternalInput(*subscription.decode(message), f"ros:{subscription.channel.topic}")
            self._submit(external, stamp=stamp, sent=sent)
        except (InputError, RecursionError) as error:
            topic = subscription.channel.topic
            now = time.monotonic()
            self.rejected[topic] += 1
            if now >= self._quiet_until.get(topic, 0):
                self._quiet_until[topic] = now + _SECONDS_BETWEEN_WARNINGS
                self._node.get_logger().warning(
                    f"dropped a command on {topic} ({self.rejected[topic]} so far): {error}"
                )


def _mismatch(channel: Channel, subscription: Any, publisher: Any) -> str | None:
    who = f"{publisher.node_name} publishes {subscription.topic_name}"
    if publisher.topic_type != channel.type:
        remedy = f"send that type, or set {channel.key}.type to {publisher.topic_type} if it is one of the choices"
        if {publisher.topic_type, channel.type} == {"geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"}:
            remedy = f"set {channel.key}.stamped to {str(publisher.topic_type.endswith('Stamped')).lower()}"
        return f"{who} as {publisher.topic_type}, but we take {channel.type}; {remedy if channel.key else 'send that'}"
    if qos_check_compatible(publisher.qos_profile, subscription.qos_profile)[0] == QoSCompatibility.ERROR:
        remedy = f"set {channel.key}.qos to {{reliability: best_effort, durability: volatile}}"
        return f"{who} with a QoS that cannot reach us; {remedy if channel.key else 'publish reliably'}"
    return None
