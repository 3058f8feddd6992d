"""The real node in a process of its own, and an rclpy client in this one."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict

from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

from fibril_simulation.ros.context import interface, ros_node

PATIENCE = 60
_NUMBERS = itertools.count()


def node_command(*ros_arguments, module="fibril_simulation.ros.main", **parameters):
    settings = [
        each for name, value in parameters.items() for each in ("-p", f"{name}:={json.dumps(value, default=str)}")
    ]
    return [sys.executable, "-m", module, "--ros-args", *ros_arguments, *settings]


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


class Action:
    """A client of one action. `feedback` gathers that of all its goals."""

    def __init__(self, live, name, type):
        self._live, self.feedback = live, []
        self.client = ActionClient(live.node, type, name, feedback_sub_qos_profile=QoSProfile(depth=5000))
        live.until(self.client.server_is_ready)

    def send(self, goal):
        future = self.client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback))
        self._live.until(future.done)
        return future.result()

    def result(self, handle):
        future = handle.get_result_async()
        self._live.until(future.done)
        return future.result()


class Live:
    def __init__(self, process, node, log):
        self.process, self.node, self._log = process, node, log
        self.heard = defaultdict(list)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._clients = {}

    @property
    def log(self):
        return self._log.read_text()

    def until(self, condition):
        give_up = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < give_up, f"gave up waiting; the node said:\n{self.log}"
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def listen(self, topic, type, raw=False):
        """The list that a topic's messages will go into, once the node's publisher has been matched."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if topic == "tf_static" else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=5000, durability=durability)
        own = self.node.create_subscription(interface(type), topic, self.heard[topic].append, qos, raw=raw)
        self.until(own.get_publisher_count)
        return self.heard[topic]

    def publisher(self, topic, type):
        publisher = self.node.create_publisher(interface(type), topic, 10)
        self.until(publisher.get_subscription_count)
        return publisher

    def send_until(self, publisher, message, condition):
        """A best-effort reader may miss a message, so it is repeated."""
        timer = self.node.create_timer(0.02, lambda: publisher.publish(message))
        result = self.until(condition)
        self.node.destroy_timer(timer)
        return result

    def client(self, name, type="std_srvs/srv/Trigger"):
        if name not in self._clients:
            full = f"fibril_simulation/{name}" if type.endswith("Trigger") else name
            self._clients[name] = self.node.create_client(interface(type), full)
            self.until(self._clients[name].service_is_ready)
        return self._clients[name]

    def call(self, name, /, type="std_srvs/srv/Trigger", **fields):
        future = self.client(name, type).call_async(interface(type).Request(**fields))
        self.until(future.done)
        return future.result()

    def action(self, name, type):
        return Action(self, name, type)

    def standard(self, name, /, **fields):
        return self.call(name, f"simulation_interfaces/srv/{name.title().replace('_', '')}", **fields)

    def diagnosis(self, title, condition):
        """Wait for a new status of that title which meets the condition. Its values become `facts`."""
        reports = (
            self.heard["diagnostics"]
            if "diagnostics" in self.heard
            else self.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        )
        reports.clear()

        def found():
            statuses = (each for report in reports for each in report.status if each.name.endswith(title))
            plain = (
                {"level": each.level[0], "message": each.message} | {v.key: v.value for v in each.values}
                for each in statuses
            )
            return next(filter(condition, plain), None)

        return self.until(found)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)


@contextlib.contextmanager
def live(folder, *, popen=None, **parameters):
    """Each node has a namespace of its own, with the global topics remapped into it."""
    names = ["-r", f"__ns:=/test_{os.getpid()}_{next(_NUMBERS)}"]
    remaps = [each for topic in ("tf", "tf_static", "clock", "diagnostics") for each in ("-r", f"/{topic}:={topic}")]
    log, command = folder / "node.log", node_command(*names, *remaps, **parameters)
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **popen or {}) as process,
    ):
        try:
            with ros_node("test", ["test", "--ros-args", *names]) as node:
                yield Live(process, node, log)
        finally:
            process.kill()
