"""The node's two executors, each on a thread of its own: one for commands, and one for services and actions."""

from __future__ import annotations

import threading
from typing import Any, Self

from rclpy.executors import SingleThreadedExecutor
from rclpy.subscription import Subscription

from fibril_simulation.errors import RunError


class _PartExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """An executor for only a node's subscriptions, or only its other entities.

    rclpy builds its wait set again for each message, at a cost for every service and QoS event in it. So a command
    costs far less without those. A node can be added to only one executor, so this one overrides `get_nodes` instead.
    """

    def __init__(self, node: Any, commands: bool) -> None:
        super().__init__(context=node.context)
        self._own_node, self._commands = node, commands

    def get_nodes(self) -> list[Any]:
        return [self._own_node]

    def can_execute(self, entity: Any) -> bool:
        return isinstance(entity, Subscription) == self._commands and bool(super().can_execute(entity))


class Spinner(threading.Thread):
    """A thread that spins one executor. Start it once the node has all of its subscriptions and services."""

    def __init__(self, node: Any, name: str, *, commands: bool) -> None:
        super().__init__(name=name, daemon=True)
        self.executor = _PartExecutor(node, commands)
        self.error: RunError | None = None
        self._stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        # `shutdown` destroys what a spinning executor is using, so the thread must end first. A task wakes it.
        self._stopping = True
        if self.ident is not None:
            self.executor.create_task(lambda: None)
            self.join()
        self.executor.shutdown()

    def run(self) -> None:
        try:
            while not self._stopping:
                self.executor.spin_once()
        except Exception as error:
            self.error = RunError.caused_by(error, f"taking {self.name} failed")
