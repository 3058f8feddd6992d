"""The node's own services, and the running of any service off the executor's thread."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future as RosFuture
from std_srvs.srv import Trigger

from fibril_simulation.errors import FibrilError
from fibril_simulation.host.host import SimulationHost

_MAX_AT_ONCE = 8


class Services:
    """A handler may wait for the Host, while other calls are served."""

    def __init__(self, node: Any, executor: Any) -> None:
        self._node, self._executor, self._group = node, executor, ReentrantCallbackGroup()
        self._threads = ThreadPoolExecutor(_MAX_AT_ONCE, "service")

    def offer(self, type: Any, name: str, handle: Callable[[Any, Any], object]) -> None:
        """`handle` takes the request, and fills in the response."""

        async def serve(request: Any, response: Any) -> Any:
            done = RosFuture(executor=self._executor)
            self._threads.submit(handle, request, response).add_done_callback(partial(self._resume, done))
            (await done).result()
            return response

        self._node.create_service(type, name, serve, callback_group=self._group)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._threads.shutdown()

    def _resume(self, done: Any, work: Future[object]) -> None:
        done.set_result(work)
        self._executor.wake()


def offer_triggers(services: Services, host: SimulationHost) -> None:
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
        services.offer(Trigger, f"~/{name}", partial(_trigger, action))


def _trigger(action: Callable[[], str], _request: Any, response: Any) -> None:
    try:
        response.success, response.message = True, action()
    except FibrilError as error:
        response.success, response.message = False, str(error)
