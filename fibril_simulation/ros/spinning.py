"""The two threads that wait on ROS: one for the node's subscriptions, and one for its services and actions."""

from __future__ import annotations

import threading
from typing import Any, Self

from rclpy.executors import SingleThreadedExecutor
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.subscription import Subscription

from fibril_simulation.errors import RunError

_FOR_EVER = -1


class CommandSpinner(threading.Thread):
    """A thread that calls the callbacks of a node's subscriptions. Start it once the node has all of them.

    An rclpy executor builds a new wait set and a coroutine for each message, which costs several times as much as the
    command itself. These subscriptions never change, so one wait set serves the whole run.
    """

    def __init__(self, node: Any) -> None:
        super().__init__(name="commands", daemon=True)
        self.error: RunError | None = None
        self._node = node
        self._wake_up = GuardCondition(None, None, context=node.context)
        self._stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stopping = True
        if self.ident is not None:
            self._wake_up.trigger()
            self.join()
        self._wake_up.destroy()

    def run(self) -> None:
        try:
            self._spin()
        except Exception as error:
            self.error = RunError.caused_by(error, "taking commands failed")

    def _spin(self) -> None:
        by_pointer = {each.handle.pointer: each for each in self._node.subscriptions}
        handles = [each.handle for each in by_pointer.values()]
        # The numbers of subscriptions, guard conditions, timers, clients, services and events.
        wait_set = rclpy_implementation.WaitSet(len(handles), 1, 0, 0, 0, 0, self._node.context.handle)
        while not self._stopping:
            wait_set.clear_entities()
            wait_set.add_guard_condition(self._wake_up.handle)
            for handle in handles:
                wait_set.add_subscription(handle)
            wait_set.wait(_FOR_EVER)
            for pointer in wait_set.get_ready_entities("subscription"):
                _take_message(by_pointer[pointer])


def _take_message(subscription: Any) -> None:
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is None:
        return
    message, info = taken
    if subscription._callback_type is Subscription.CallbackType.MessageOnly:
        subscription.callback(message)
    else:
        subscription.callback(message, info)


class _ServiceExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """An executor for all of a node's entities but its subscriptions."""

    def __init__(self, node: Any) -> None:
        super().__init__(context=node.context)
        self._own_node = node

    def get_nodes(self) -> list[Any]:
        return [self._own_node]

    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Subscription) and bool(super().can_execute(entity))


class ServiceSpinner(threading.Thread):
    """A thread that spins the executor of a node's services and actions. Start it once the node has all of them."""

    def __init__(self, node: Any) -> None:
        super().__init__(name="services", daemon=True)
        self.executor = _ServiceExecutor(node)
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
            self.error = RunError.caused_by(error, "taking services failed")
