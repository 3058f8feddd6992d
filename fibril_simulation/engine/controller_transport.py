"""The transport in front of a controller, such as a radio link to a base. All the controller's inputs pass it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fibril_simulation.components.api.context import Context
from fibril_simulation.components.api.episode_state import EpisodeState, InputPort
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.faults import NO_FAULT, ControllerFault, Faults
from fibril_simulation.engine.timing import NEVER, Route, Task
from fibril_simulation.manifest.sections import Transport
from fibril_simulation.trace.incidents import COMMAND_LATE, COMMAND_LOST

_RELIABLE_INPUTS = ("goal", "cancel")
"""An action's requests are sent again until they arrive, as a ROS service's are. So they can be late, but not lost."""


class ControllerTransport(Task):
    """Hands each input to its controller when it arrives. It must run before the controller's watchdog."""

    def __init__(
        self,
        transport: Transport,
        context: Context,
        state: EpisodeState,
        input_ids: Sequence[str],
        events: EngineEvents,
    ) -> None:
        self.name = f"the controller {context.id}"
        self.due = NEVER
        self._state = state
        self._route = Route(transport, context)
        # The controller's parsed value cannot be recorded. The input that carried it is.
        origin = f"controller:{context.id}"
        self._emit_lost = partial(events.declare(COMMAND_LOST, origin), id=context.id, value=None)
        self._emit_late = partial(events.declare(COMMAND_LATE, origin), id=context.id, value=None)
        self._is_cut = False
        self._in_flight: deque[tuple[int, bool, Callable[[], None]]] = deque()
        """The arrival tick, whether the input is reliable, and the function that commits it."""
        self._held_back: list[Callable[[], None]] = []
        """The reliable inputs that wait for a cut to end."""
        for input_id in input_ids:
            port = state.inputs[input_id]
            is_reliable = input_id.rpartition("/")[2] in _RELIABLE_INPUTS
            state.inputs[input_id] = replace(port, commit=partial(self._send, port.commit, is_reliable))
        if input_ids:
            parse = partial(Faults.parse, ControllerFault)
            state.add_input(InputPort(f"controller:{context.id}/fault", "fault", parse, self._set_faults, NO_FAULT))
        elif transport != Transport():
            context.warn("has no effect, since this controller takes no input; remove it", "transport")

    def run(self, tick: int) -> None:
        in_flight = self._in_flight
        while in_flight and in_flight[0][0] <= tick:
            _, is_reliable, commit = in_flight.popleft()
            if not self._is_cut:
                commit()
            elif is_reliable:
                self._held_back.append(commit)
            else:
                self._emit_lost(reason="cut")
        self.due = in_flight[0][0] if in_flight else NEVER

    def _send(self, commit: Callable[[Any], None], is_reliable: bool, value: Any) -> None:
        tick = self._state.tick_in_progress
        arrival = self._route.arrival(tick, can_lose=not is_reliable)
        if arrival is None or (self._is_cut and not is_reliable):
            self._emit_lost(reason="cut" if self._is_cut else "loss")
            return
        if self._route.is_slowed:
            self._emit_late(delay=self._route.seconds(arrival - tick))
        if arrival == tick and not (self._in_flight or self._is_cut):
            commit(value)
        else:
            self._in_flight.append((arrival, is_reliable, partial(commit, value)))
            self.due = self._in_flight[0][0]

    def _set_faults(self, faults: Faults[ControllerFault]) -> None:
        self._route.set_faults(faults)
        self._is_cut = faults.find("cut") is not None
        if not self._is_cut:
            for commit in self._held_back:
                commit()
            self._held_back.clear()
