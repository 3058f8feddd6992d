"""Offering services and actions whose handlers run off the executor's thread, and the node's own four services."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self, TypeVar

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import ClockType
from rclpy.qos import QoSProfile
from rclpy.task import Future as RosFuture
from rclpy.time import Time
from std_srvs.srv import Trigger

from fibril_simulation.errors import FibrilError, RunError
from fibril_simulation.host.host import SimulationHost

T = TypeVar("T")

MAX_OPEN_GOALS = 32
"""Of all actions together. A goal is open until it has its result."""

_MAX_CALLS_AT_ONCE = 8
_FEEDBACK_DEPTH = 1000
_LAST_RESULTS_SECONDS = 1.0


class Services:
    """Each handler runs on a thread of a pool, so it may wait for the Host while other calls are served.

    No exception of a handler ends the node: the caller gets a failed response instead.
    """

    def __init__(self, node: Any, executor: Any, host: SimulationHost) -> None:
        self._node, self._executor, self._host = node, executor, host
        self.log = node.get_logger()
        # An action server runs its goals on the executor that the node names.
        node.executor = executor
        self._group = ReentrantCallbackGroup()
        self._call_threads = ThreadPoolExecutor(_MAX_CALLS_AT_ONCE, "service")
        self._goal_threads = ThreadPoolExecutor(MAX_OPEN_GOALS, "goal")
        self._open_goals: dict[bytes, Future[Any]] = {}
        self._action_servers: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._call_threads.shutdown()
        self._goal_threads.shutdown()
        if self._action_servers:
            self._wait_for_last_results()

    def _wait_for_last_results(self) -> None:
        """The end of the run has aborted every open goal. The executor, which still spins, tells their clients."""
        give_up = time.monotonic() + _LAST_RESULTS_SECONDS
        while self._open_goals and time.monotonic() < give_up:
            time.sleep(0.01)
        # rclpy sends a result from a later task of the executor. Our first task may overtake that, but not our second.
        for _ in range(2):
            has_run = threading.Event()
            self._executor.create_task(has_run.set)
            has_run.wait(give_up - time.monotonic())

    def offer(
        self, type: Any, name: str, handle: Callable[[Any, Any], object], fail: Callable[[Any, Exception], object]
    ) -> None:
        """`handle` takes the request and fills in the response. If it raises, `fail` fills in a new response."""

        def answer(request: Any, response: Any) -> Any:
            try:
                handle(request, response)
            except Exception as error:
                response = type.Response()
                fail(response, self._foreseen(error, name))
            return response

        async def serve(request: Any, response: Any) -> Any:
            return await self._result_of(self._call_threads.submit(answer, request, response))

        self._node.create_service(type, name, serve, callback_group=self._group)

    def offer_action(
        self,
        type: Any,
        name: str,
        *,
        check: Callable[[Any], object],
        start: Callable[[Any], Callable[[], Any]],
        fail: Callable[[Any, Exception], object],
    ) -> None:
        """`check` takes a goal, and raises to reject it. `start` takes the goal's handle, in the order of arrival.

        The function that `start` returns runs on a thread of its own. It sets the handle's final state, and returns the
        result. If either raises, the goal is aborted, and `fail` fills in the result.
        """

        def on_goal(goal: Any) -> Any:
            self._advance_node_clock()
            try:
                if len(self._open_goals) >= MAX_OPEN_GOALS:
                    raise RunError(f"{MAX_OPEN_GOALS} goals have no result yet; is the simulation paused?")
                check(goal)
            except Exception as error:
                self.log.warning(f"rejected a goal of {name}: {self._foreseen(error, name)}")
                return GoalResponse.REJECT
            return GoalResponse.ACCEPT

        def on_accepted(handle: Any) -> None:
            work: Future[Any] = Future()
            handle.execute()
            try:
                work = self._goal_threads.submit(start(handle))
            except Exception as error:
                work.set_exception(error)
            self._open_goals[bytes(handle.goal_id.uuid)] = work

        async def execute(handle: Any) -> Any:
            key = bytes(handle.goal_id.uuid)
            try:
                return await self._result_of(self._open_goals[key])
            except Exception as error:
                result = type.Result()
                fail(result, self._foreseen(error, name))
                if handle.is_active:
                    handle.abort()
                return result
            finally:
                del self._open_goals[key]

        server = ActionServer(
            self._node,
            type,
            name,
            execute,
            callback_group=self._group,
            goal_callback=on_goal,
            handle_accepted_callback=on_accepted,
            cancel_callback=lambda _handle: CancelResponse.ACCEPT,
            feedback_pub_qos_profile=QoSProfile(depth=_FEEDBACK_DEPTH),
        )
        self._action_servers.append(server)

    def destroy_actions(self) -> None:
        """Call it once the executor has stopped. A node does not destroy its action servers by itself."""
        while self._action_servers:
            self._action_servers.pop().destroy()

    async def _result_of(self, work: Future[T]) -> T:
        """Wait for a pool's thread without holding up the executor."""
        done = RosFuture(executor=self._executor)

        def resume(_work: Future[T]) -> None:
            done.set_result(True)
            self._executor.wake()

        work.add_done_callback(resume)
        await done
        return work.result()

    def _foreseen(self, error: Exception, name: str) -> FibrilError:
        """The error as one of ours. Any other is a bug, and is logged with its place."""
        if isinstance(error, FibrilError):
            return error
        worded = RunError.caused_by(error, f"{name} failed")
        self.log.error(str(worded))
        return worded

    def _advance_node_clock(self) -> None:
        """rclpy stamps goals, and forgets old ones, by the node's clock. That does not follow our own `/clock`."""
        clock = self._node.get_clock()
        if clock.ros_time_is_active:
            clock.set_ros_time_override(Time(nanoseconds=self._host.now(), clock_type=ClockType.ROS_TIME))


def offer_triggers(services: Services, host: SimulationHost) -> None:
    """Offer `~/pause`, `~/resume`, `~/step` and `~/reset`."""

    def resume() -> str:
        host.resume()
        return "running"

    actions: dict[str, Callable[[], str]] = {
        "pause": lambda: f"paused at tick {host.pause().tick}",
        "resume": resume,
        "step": lambda: f"stepped to tick {host.step().tick}",
        "reset": lambda: f"reset at tick {host.reset('ros:~/reset').tick}",
    }
    for name, action in actions.items():
        services.offer(Trigger, f"~/{name}", partial(_trigger, action), _fail_trigger)


def _trigger(action: Callable[[], str], _request: Any, response: Any) -> None:
    response.message = action()
    response.success = True


def _fail_trigger(response: Any, error: Exception) -> None:
    response.success = False
    response.message = str(error)
