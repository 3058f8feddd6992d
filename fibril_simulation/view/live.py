"""Watching a run as it goes."""

from __future__ import annotations

import threading
import time
from typing import Self

from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.pacing import Pacer
from fibril_simulation.view.stage import REFRESH_SECONDS, Stage


class _Viewer:
    """`follow` only keeps the newest Frame. A thread of its own draws that, and only while a page is open."""

    def __init__(self, plan: Plan, port: int) -> None:
        self._stage = Stage(plan, port)
        self.url = self._stage.url
        self._newest: Frame | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="viewer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closing.set()
        self._thread.join()
        self._stage.close()

    def follow(self, frame: Frame) -> None:
        self._newest = frame
        self._stage.returns.follow(frame)

    def _work(self) -> None:
        drawn = None
        while not self._closing.wait(REFRESH_SECONDS):
            if (frame := self._newest) is not None and frame is not drawn and self._stage.watched:
                self._stage.draw(drawn := frame)


class LiveViewer(_Viewer):
    """Of a Host. Make it before the Host starts."""

    def __init__(self, host: SimulationHost, port: int) -> None:
        super().__init__(host.plan, port)
        host.subscribe(wanted=self._peek)

    def _peek(self, frame: Frame) -> bool:
        self.follow(frame)
        return False


class PacedViewer(_Viewer):
    """Of a headless run, which `show` slows to real time."""

    def __init__(self, plan: Plan, port: int) -> None:
        super().__init__(plan, port)
        self._pacer = Pacer(plan.timestep, 1, 1)

    def show(self, frame: Frame) -> None:
        self.follow(frame)
        if not frame.tick:
            self._await_a_page()
        self._pacer.wait(lambda: False)

    def _await_a_page(self, seconds: float = 10) -> None:
        """A short run would otherwise be over before its page had loaded."""
        give_up = time.monotonic() + seconds
        while not self._stage.watched and time.monotonic() < give_up:
            time.sleep(REFRESH_SECONDS)
        self._pacer.restart()
