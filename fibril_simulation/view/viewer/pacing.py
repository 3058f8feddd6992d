"""A headless run, slowed to real time and steered from another thread."""

from __future__ import annotations

import threading

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.inbox import Inbox
from fibril_simulation.host.pacing import Pacer
from fibril_simulation.host.status import HostState, HostStatus
from fibril_simulation.run.stopping import deferred_stop

_POLL_SECONDS = 0.05


class PacedRun:
    """Gives a headless run the controls of a SimulationHost.

    The run's own thread calls `wait_after` with each tick, and commits what `inbox` holds in the next.
    """

    def __init__(self, plan: Plan) -> None:
        self.inbox = Inbox()
        self.paused = False
        self._plan = plan
        self._pacer = Pacer(plan.timestep, 1)
        self._tick: int | None = None
        self._steps_left = 0
        self._changed = threading.Condition()

    def submit(self, external: ExternalInput) -> None:
        self.inbox.put(self._plan.check(external))

    def commit(self, *inputs: ExternalInput) -> None:
        """While paused, this runs the one tick that shows the inputs."""
        for each in inputs:
            self.submit(each)
        with self._changed:
            if self.paused:
                self.step()

    def pause(self) -> None:
        with self._changed:
            self.paused, self._steps_left = True, 0

    def resume(self) -> None:
        with self._changed:
            self.paused = False
            self._changed.notify()

    def step(self, ticks: int = 1) -> None:
        with self._changed:
            if not self.paused:
                raise InputError("the simulation is running; pause it before stepping")
            self._steps_left += ticks
            self._changed.notify()

    def status(self) -> HostStatus:
        state: HostState = "paused" if self.paused else "running"
        if self._tick is None:
            state = "waiting"
        tick, pacer = self._tick or 0, self._pacer
        factor = pacer.real_time_factor(tick) if state == "running" else 0.0
        return HostStatus(tick, state, factor, (), pacer.slips, pacer.slipped_seconds, self.inbox.superseded, 0, 0, ())

    def wait_after(self, tick: int) -> None:
        """Wait until the next tick is due. A signal ends a pause, so that the run can stop."""
        if self._tick is None:
            self._pacer.restart()
        self._tick = tick
        if not self.paused:
            self._pacer.record(tick)
            self._pacer.wait(lambda: False)
            return
        with deferred_stop() as stop, self._changed:
            while self.paused and not self._steps_left and not stop.is_set():
                self._changed.wait(_POLL_SECONDS)
            self._steps_left = max(self._steps_left - 1, 0)
        self._pacer.restart()
