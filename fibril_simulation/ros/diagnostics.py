"""`/diagnostics`: how the run is keeping up, and what has gone wrong."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.status import HostStatus
from fibril_simulation.ros.listening import Listening
from fibril_simulation.ros.publishing import Publishing
from fibril_simulation.run.recorder import Recorder

_SECONDS_OF_WARNING = 5.0
_TOO_SLOW = 0.95


class Diagnostics:
    """Publishes the four statuses. After a counter has grown, its status stays at WARN for five seconds."""

    def __init__(
        self, node: Any, host: SimulationHost, publishing: Publishing, listening: Listening, recorder: Recorder | None
    ) -> None:
        self._name, self._host = node.get_name(), host
        self._publishing, self._listening, self._recorder = publishing, listening, recorder
        self._publish: Callable[[Any], None] = node.create_publisher(DiagnosticArray, "/diagnostics", 10).publish
        self._counts: dict[str, tuple[float, float]] = {}

    def report(self) -> None:
        status = self._host.status()
        message = DiagnosticArray(
            status=[self._timing(status), self._commands(status), self._drivers(status), self._trace()]
        )
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(self._host.now(), 10**9)
        self._publish(message)

    def _timing(self, status: HostStatus) -> Any:
        dropped = self._publishing.feed.dropped
        late = np.percentile(status.lateness or [0], (50, 99, 100)) * 1e6
        values = {
            "state": status.state,
            "tick": status.tick,
            "real_time_factor": f"{status.real_time_factor:.4f}",
            **{f"lateness_{name}_us": f"{each:.0f}" for name, each in zip(("p50", "p99", "max"), late, strict=True)},
            "slips": status.slips,
            "slipped_seconds": f"{status.slipped_seconds:.3f}",
            "dropped_frames": dropped,
            "lockstep_timeouts": status.lockstep_timeouts,
            "lockstep_surplus": status.lockstep_surplus,
        }
        paced = status.state == "running" and not self._host.plan.manifest.settings.lockstep
        problems = {
            f"fell behind, and gave up {status.slipped_seconds:.2f} s in all": self._grew("slips", status.slips),
            f"{dropped} frames went unpublished": self._grew("dropped", dropped),
            "the lockstep peer missed its turn": self._grew("timeouts", status.lockstep_timeouts),
            "the lockstep peer sent surplus commands": self._grew("surplus", status.lockstep_surplus),
            "slower than real_time_factor": paced
            and 0 < status.real_time_factor < _TOO_SLOW * self._host.real_time_factor,
        }
        error = self._host.error or self._publishing.error
        return self._status("timing", values, problems, status.state, error)

    def _commands(self, status: HostStatus) -> Any:
        rejected = self._listening.rejected.copy()
        values = {"rejected_commands": rejected.total(), "superseded_commands": status.superseded_inputs}
        problems = {f"bad commands on {topic}": self._grew(f"bad {topic}", count) for topic, count in rejected.items()}
        return self._status("commands", values, problems | dict.fromkeys(self._listening.mismatches(), True))

    def _drivers(self, status: HostStatus) -> Any:
        names = ", ".join(status.timed_out)
        return self._status("drivers", {"timed_out": names}, {f"no command has reached {names}": bool(names)})

    def _trace(self) -> Any:
        recorder = self._recorder
        if recorder is None:
            return self._status("trace", {"state": "off"}, {}, "off")
        state = "failed" if recorder.error else "recording"
        stalls = recorder.feed.stalls
        values = {"state": state, "path": recorder.writer.path, "frames": recorder.writer.frames, "stalls": stalls}
        held_up = self._grew("stalls", stalls) and self._host.real_time_factor > 0
        problems = {"writing the trace is holding the run up": held_up}
        return self._status("trace", values, problems, state, recorder.error)

    def _grew(self, name: str, count: float) -> bool:
        """Whether a counter has grown in the last few seconds."""
        before, warn_until = self._counts.get(name, (0, 0))
        if count > before:
            warn_until = time.monotonic() + _SECONDS_OF_WARNING
            self._counts[name] = count, warn_until
        return time.monotonic() < warn_until

    def _status(
        self,
        title: str,
        values: Mapping[str, object],
        problems: Mapping[str, bool],
        otherwise: str = "OK",
        error: Exception | None = None,
    ) -> Any:
        """`problems` says of each warning whether it applies. `otherwise` is the message if none does."""
        warning = "; ".join(text for text, applies in problems.items() if applies)
        level = DiagnosticStatus.OK
        if error:
            level = DiagnosticStatus.ERROR
        elif warning:
            level = DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=level,
            name=f"{self._name}: {title}",
            message=str(error or warning or otherwise),
            hardware_id=self._name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
