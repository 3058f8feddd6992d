"""Watchdogs: timers that act when a driver or a controller gets no command for too long."""

from __future__ import annotations

from collections.abc import Callable

from fibril_simulation.components.api.context import Context
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.timing import NEVER, Task
from fibril_simulation.trace.incidents import END_OF, WATCHDOG


class Watchdogs(Task):
    """The watchdogs of one stage. It must run after that stage's commands have arrived, and before its kernels."""

    name = "a watchdog"

    def __init__(self, kind: str, events: EngineEvents) -> None:
        """`kind` is "actuator" or "controller"."""
        self.due = NEVER
        self.timers: list[WatchdogTimer] = []
        self.timed_out: set[str] = set()
        """The IDs of the components whose watchdog has acted since their last command."""
        self._kind = kind
        self._events = events
        self._emit_end: dict[str, Callable[..., None]] = {}

    def add(self, context: Context, timeout: float, on_timeout: Callable[[], None]) -> WatchdogTimer:
        origin = f"{self._kind}:{context.id}"
        emit = self._events.declare(WATCHDOG, origin)
        self._emit_end[context.id] = self._events.declare(END_OF[WATCHDOG], origin)

        def act() -> None:
            self.timed_out.add(context.id)
            emit(id=context.id, timeout=timeout)
            on_timeout()

        timer = WatchdogTimer(self, context, timeout, act)
        self.timers.append(timer)
        return timer

    def release(self, component_id: str) -> None:
        """A command has come to a component whose watchdog had acted."""
        self.timed_out.remove(component_id)
        self._emit_end[component_id](id=component_id)

    def run(self, tick: int) -> None:
        for timer in self.timers:
            if timer.expiry <= tick:
                timer.expiry = NEVER
                timer.act()
        self.due = min(timer.expiry for timer in self.timers)


class WatchdogTimer:
    """One watchdog. It starts at the first command, and acts once for each silence."""

    def __init__(self, stage: Watchdogs, context: Context, timeout: float, act: Callable[[], None]) -> None:
        self.expiry = NEVER
        self.act = act
        self._stage = stage
        self._context = context
        self._timeout = timeout
        self._timeout_ticks = max(1, context.ticks(timeout))

    def feed(self, busy: float = 0.0) -> None:
        """A command has arrived. With `busy`, the timeout starts that many seconds from now."""
        context, stage = self._context, self._stage
        ticks = max(1, context.ticks(busy + self._timeout)) if busy else self._timeout_ticks
        self.expiry = context.tick + ticks
        if self.expiry < stage.due:
            stage.due = self.expiry
        if context.id in stage.timed_out:
            stage.release(context.id)
