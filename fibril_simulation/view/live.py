"""Watching a run as it goes."""

from __future__ import annotations

import threading
import time
from typing import Self

from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.host.feed import NewestFeed
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.pacing import Pacer
from fibril_simulation.view.stage import REFRESH_SECONDS, Stage


class _Viewer:
    """Draws a feed's newest Frame on a thread of its own, and only while a page is open."""

    def __init__(self, plan: Plan, port: int, newest: NewestFeed) -> None:
        self._stage = Stage(plan, port)
        self.url = self._stage.url
        self._newest = newest
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="viewer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closing.set()
        self._thread.join()
        self._newest.close()
        self._stage.close()

    def _work(self) -> None:
        drawn_tick = followed_tick = -1
        while not self._closing.wait(REFRESH_SECONDS):
            frame = self._newest.frame
            if frame is None or frame.tick == drawn_tick or not self._stage.watched:
                continue
            for acquisition in sorted(self._newest.acquisitions.values(), key=lambda each: each.tick):
                if acquisition.tick > followed_tick:
                    self._stage.returns.follow(acquisition)
                    followed_tick = acquisition.tick
            self._stage.draw(frame)
            drawn_tick = frame.tick


class LiveViewer(_Viewer):
    """Shows the run of a Host. Make it before the Host starts."""

    def __init__(self, host: SimulationHost, port: int) -> None:
        super().__init__(host.plan, port, host.subscribe_newest())


class PacedViewer(_Viewer):
    """Shows a headless run, which `show` slows to real time."""

    def __init__(self, plan: Plan, port: int) -> None:
        super().__init__(plan, port, NewestFeed())
        self._pacer = Pacer(plan.timestep, 1)
        self._has_shown = False

    def wait_for_browser(self, seconds: float = 10) -> None:
        """Call this first. A short run would otherwise be over before its page had loaded."""
        give_up = time.monotonic() + seconds
        while not self._stage.watched and time.monotonic() < give_up:
            time.sleep(REFRESH_SECONDS)

    def show(self, frame: Frame) -> None:
        self._newest.put(frame)
        if not self._has_shown:
            self._has_shown = True
            self._pacer.restart()
        self._pacer.wait(lambda: False)
