"""Watching a stack during its run: starting the run, recording `/rosout`, and ending the run if the stack dies."""

from __future__ import annotations

import time
from collections import deque
from typing import Any, Self

from rcl_interfaces.msg import Log
from rclpy.qos import DurabilityPolicy, QoSProfile

from fibril_simulation.ros.stack_connection import StackConnection
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.studies.stack.process import StackProcess
from fibril_simulation.studies.stack.running import StackRun
from fibril_simulation.trace.stack_log import LOG_NOTE, LogLine, log_note

MAX_LOG_LINES = 100_000
MAX_LOG_CHARACTERS = 2000
_LEVELS = {10: "DEBUG", 20: "INFO", 30: "WARN", 40: "ERROR", 50: "FATAL"}
_ROSOUT_QOS = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StackWatch:
    """Make it before the node spins, and `poll` it while the run is served. Without lockstep, the run starts paused."""

    def __init__(self, node: Any, run: LiveRun, request: StackRun, process: StackProcess, stop: StopRequest) -> None:
        settings = request.stack.settings
        self._run, self._settings, self._process, self._stop = run, settings, process, stop
        self._own_name = node.get_name()
        scripted = request.scenario.settings.inputs if request.scenario else ()
        takes_commands = any(each.endswith("/command") for each in run.setup.plan.inputs)
        must_command = takes_commands and not any(each.input.endswith("/command") for each in scripted)
        self._connection = StackConnection(node, settings.wait_for, must_command)
        self._connect_by = time.monotonic() + settings.timeout
        self._has_resumed = False
        self._lines: deque[LogLine] = deque()
        self._line_count = 0
        node.create_subscription(Log, "/rosout", self._keep_line, _ROSOUT_QOS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._connection.close()

    @property
    def is_connected(self) -> bool:
        return not self._connection.lacking

    def poll(self) -> None:
        host, recorder = self._run.host, self._run.recorder
        if self._lines and recorder is not None:
            recorder.note(LOG_NOTE, log_note([self._lines.popleft() for _ in range(len(self._lines))]))
        self._connection.update()
        if self.is_connected and not self._has_resumed:
            self._has_resumed = True
            host.resume()
        # A stack may end once its task is done, while the run goes on for a moment after its verdict.
        is_decided = self._run.setup.ends_at_verdict and self._run.setup.expectations.verdict is not None
        problem = None if is_decided and host.tick else self._problem()
        if problem and host.error is None:
            host.error = self._process.error(problem)
            self._stop.set()

    def _problem(self) -> str | None:
        host, timeout = self._run.host, self._settings.timeout
        status, lockstep = host.status(), host.plan.manifest.settings.lockstep
        has_started = self.is_connected and status.state != "waiting"
        now = f"at {host.plan.layout.time_of(status.tick)} s" if has_started else "before it connected"
        if death := self._process.death():
            return f"{now}, the stack {death}"
        if not has_started and time.monotonic() > self._connect_by:
            lacking = self._connection.lacking or "it does not publish all that lockstep.input names"
            return f"the stack did not connect within {timeout:g} s (stack.timeout): {lacking}"
        if lockstep and status.lockstep_timeouts * lockstep.timeout > timeout:
            return f"{now}, the stack has left lockstep waiting in vain for over {timeout:g} s (stack.timeout)"
        return None

    def _keep_line(self, line: Any) -> None:
        if line.name == self._own_name:
            return
        self._line_count += 1
        tick = self._run.host.tick
        if self._line_count <= MAX_LOG_LINES:
            level = _LEVELS.get(line.level, str(line.level))
            self._lines.append(LogLine(tick, level, line.name, line.msg[:MAX_LOG_CHARACTERS]))
        elif self._line_count == MAX_LOG_LINES + 1:
            self._lines.append(LogLine(tick, "WARN", self._own_name, f"lines after {MAX_LOG_LINES:,} are left out"))
