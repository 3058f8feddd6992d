"""Telling when a stack has connected, and putting its nodes on simulated time."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data

# Discovery tells us when we have matched the stack, but not when it has matched us.
_SETTLING_SECONDS = 0.5
# A node that does not spin never answers.
_SECONDS_TO_SET_TIME = 3.0
_OWN_NAME = "_fibril_stack_connection"
_EVERY_NODES_TOPICS = ("/rosout", "/parameter_events")


class StackConnection:
    """Looks at the ROS graph from a hidden node of its own. Call `update` often, once the simulator has its topics.

    A stack has connected when it can command the robot, it listens to the robot or has begun to command it, it has
    all that is awaited, and none of that has changed for a moment.
    """

    def __init__(self, simulator: Any, awaited: Sequence[str], must_command: bool) -> None:
        """`must_command` is false if the robot needs no commands from the stack, so that the stack may only listen."""
        self._must_command = must_command
        self._simulator = simulator
        self._awaited = [f"/{name.lstrip('/')}" for name in awaited]
        self._node = Node(_OWN_NAME, context=simulator.context, enable_rosout=False, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=simulator.context)
        self._executor.add_node(self._node)
        self._listeners: list[Any] = []
        self._has_commanded = False
        self._clients: dict[str, Any] = {}
        self._answers: dict[str, Any] = {}
        self._graph: object = None
        self._changed_at = time.monotonic()
        self.lacking = "it has no node"
        """Why the stack has not connected; empty once it has."""

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def update(self) -> None:
        self._set_simulated_time()
        if self.lacking:
            self.lacking = self._what_is_lacking()
            while self._listeners and not self.lacking:
                self._node.destroy_subscription(self._listeners.pop())
        for _ in range(1 + sum(not answer.done() for answer in self._answers.values())):
            self._executor.spin_once(timeout_sec=0)

    def _what_is_lacking(self) -> str:
        commands = [each for each in self._simulator.subscriptions if each.topic_name not in _EVERY_NODES_TOPICS]
        self._listeners = self._listeners or [self._listen_to(each) for each in commands]
        readers = {
            each.topic_name: each.get_subscription_count()
            for each in self._simulator.publishers
            if each.topic_name not in _EVERY_NODES_TOPICS
        }
        writers = sum(each.get_publisher_count() for each in commands)
        action_clients = self._action_clients()
        nodes = self._stack_nodes()
        graph = (nodes, readers, writers, action_clients)
        if graph != self._graph:
            self._graph, self._changed_at = graph, time.monotonic()
        quiet_seconds = time.monotonic() - self._changed_at

        if missing := set(self._awaited) - self._offered(nodes):
            return f"it has no {', '.join(sorted(missing))}, which wait_for names"
        if not self._awaited:
            if self._must_command and not writers and not action_clients:
                return self._why_no_commands(commands)
            if not (any(readers.values()) or action_clients or self._has_commanded):
                return f"it sends no command, and subscribes to none of {', '.join(sorted(readers))}"
        if quiet_seconds < _SETTLING_SECONDS:
            return "its nodes and topics keep changing"
        has_answered = all(name in self._answers and self._answers[name].done() for name in self._clients)
        if not has_answered and quiet_seconds < _SECONDS_TO_SET_TIME:
            return "its nodes have not taken use_sim_time"
        return ""

    def _listen_to(self, command: Any) -> Any:
        def note_command(_message: bytes) -> None:
            self._has_commanded = True

        return self._node.create_subscription(
            command.msg_type, command.topic_name, note_command, qos_profile_sensor_data, raw=True
        )

    def _why_no_commands(self, commands: Sequence[Any]) -> str:
        for each in commands:
            for publisher in self._node.get_publishers_info_by_topic(each.topic_name):
                theirs = f"it publishes {each.topic_name} as {publisher.topic_type}"
                return f"{theirs}, but the simulator takes {each.msg_type.__name__} there, or another QoS"
        topics = ", ".join(sorted(each.topic_name for each in commands))
        return f"it publishes none of {topics} (if it should only listen, name its node in stack.wait_for)"

    def _action_clients(self) -> int:
        own = self._node.get_publisher_names_and_types_by_node(self._simulator.get_name(), "/")
        return sum(self._node.count_subscribers(topic) for topic, _ in own if topic.endswith("/_action/status"))

    def _stack_nodes(self) -> set[str]:
        names = {f"{space.rstrip('/')}/{name}" for name, space in self._node.get_node_names_and_namespaces()}
        return names - {f"/{_OWN_NAME}", f"/{self._simulator.get_name()}"}

    def _offered(self, nodes: set[str]) -> set[str]:
        """Those of the awaited names that are a node, a service, an action or a topic with a publisher."""
        services = {name for name, _ in self._node.get_service_names_and_types()} if self._awaited else set()
        topics = {name for name, _ in self._node.get_topic_names_and_types()} if self._awaited else set()
        return {
            name
            for name in self._awaited
            if name in nodes | services
            or f"{name}/_action/status" in topics
            or (name in topics and self._node.count_publishers(name))
        }

    def _set_simulated_time(self) -> None:
        """Set `use_sim_time` on each node that has a service for parameters, also on one that starts late."""
        services = {name for name, _ in self._node.get_service_names_and_types()}
        for name in self._stack_nodes():
            service = f"{name}/set_parameters"
            if service in services and name not in self._clients:
                self._clients[name] = self._node.create_client(SetParameters, service)
        for name, client in self._clients.items():
            if name not in self._answers and client.service_is_ready():
                change = Parameter("use_sim_time", value=True).to_parameter_msg()
                self._answers[name] = client.call_async(SetParameters.Request(parameters=[change]))
