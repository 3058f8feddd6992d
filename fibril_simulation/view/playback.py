"""Playing a trace in the 3D page."""

from __future__ import annotations

import time
from queue import Empty, Queue
from typing import Any

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.trace.reader import Trace
from fibril_simulation.view.overlays import SECONDS_BEHIND
from fibril_simulation.view.stage import REFRESH_SECONDS, Stage

_SPEEDS = {f"{speed:g}×": speed for speed in (0.02, 0.1, 0.25, 0.5, 1, 2, 5, 20)}


class Playback:
    """Plays a trace in the viewer. The page's threads only queue requests; `serve` alone reads the trace."""

    def __init__(self, trace: Trace, plan: Plan, port: int) -> None:
        if not trace.frame_count:
            raise InputError("this trace has no frame to show", file=trace.path)
        self._trace, self._stage = trace, Stage(plan, port)
        self.url, gui, step = self._stage.url, self._stage.server.gui, trace.layout.timestep
        self._requests: Queue[tuple[float, bool]] = Queue()
        """Seconds, and whether they count from the present."""
        self._slider = gui.add_slider("Seek (s)", 0, max(trace.duration, step), step, initial_value=0)
        self._slider.on_update(self._seek)
        self._playing = gui.add_checkbox("Play", True)
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1×")
        for label, seconds in (("Step back", -step), ("Step forward", step)):
            gui.add_button(label).on_click(lambda _, seconds=seconds: self._requests.put((seconds, True)))
        self._shown = -1

    def _seek(self, event: Any) -> None:
        if event.client is not None:  # and so not our own moving of the slider
            self._requests.put((event.target.value, False))

    def serve(self, stop: StopRequest) -> None:
        trace, position, then = self._trace, 0.0, time.monotonic()
        try:
            while not stop.is_set():
                try:
                    seconds, relative = self._requests.get(timeout=REFRESH_SECONDS)
                    position = seconds
                    if relative:
                        position += trace.layout.time_of(self._shown)
                        self._playing.value = False
                except Empty:
                    if self._playing.value and self._stage.watched:
                        ahead = (time.monotonic() - then) * _SPEEDS[self._speed.value]
                        position = 0 if position >= trace.duration else position + ahead
                position, then = min(max(position, 0), trace.duration), time.monotonic()
                if self._requests.empty():
                    self._show(max(round(position / trace.layout.timestep), trace.ticks.start))
        finally:
            self._stage.close()

    def _show(self, tick: int) -> None:
        if tick == self._shown:
            return
        layout, returns = self._trace.layout, self._stage.returns
        start, end = layout.time_of(self._shown + 1), layout.time_of(tick)
        if not end - SECONDS_BEHIND <= start <= end:
            returns.forget()
            start = end - SECONDS_BEHIND
        frame = None
        for frame in self._trace.frames(start, end):
            returns.follow(frame)
        # A lean trace that cannot be simulated has only a few Frames.
        if frame is not None:
            self._stage.draw(frame)
        self._shown, self._slider.value = tick, end
