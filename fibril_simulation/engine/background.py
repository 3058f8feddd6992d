"""Reading slow Devices on another thread, so that their tick need not wait. The run has the same bits either way."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Mailbox
from fibril_simulation.engine.acquisition import Acquisition
from fibril_simulation.layout import Source


class Reading(NamedTuple):
    """The two values of one sample. Their arrays are filled in by the time that `done` is."""

    raw: NDArray[Any]
    acquired: NDArray[Any]
    done: Future[None]


class _ReadingThread(ThreadPoolExecutor):
    """One thread serves all the Episodes of an Instance, so a random stream is drawn from in order across a reset."""

    def __init__(self) -> None:
        super().__init__(1, "scanning")

    def close(self) -> None:
        self.shutdown()


class BackgroundReader:
    """Reads one Device from a snapshot of the state, and applies its errors and faults. One reading runs at a time."""

    def __init__(
        self, kernel: DeviceKernel, acquisition: Acquisition, source: Source, services: dict[str, Any]
    ) -> None:
        self._kernel, self._acquisition, self._source = kernel, acquisition, source
        if "scanning" not in services:
            services["scanning"] = _ReadingThread()
        self._thread: _ReadingThread = services["scanning"]
        self._newest: Future[None] | None = None

    def begin(self, tick: int) -> Reading:
        self.wait()
        read = self._kernel.snapshot()
        raw, acquired = (np.empty(self._source.size, self._source.dtype) for _ in range(2))

        def fill() -> None:
            raw[:] = read()
            acquired[:] = self._acquisition.acquire(raw, tick, keep_raw=True)

        self._newest = self._thread.submit(fill)
        # A Frame makes its arrays read-only, so it gets views.
        return Reading(raw.view(), acquired.view(), self._newest)

    def wait(self) -> None:
        """Wait until the thread is done with this Device. Its faults may be changed only then."""
        if self._newest is not None:
            self._newest.result()


class WaitingMailbox(Mailbox):
    """The Mailbox of a Device that is read in the background. Whoever looks at `data` waits until it is `done`."""

    done: Future[None] | None = None

    @property
    def data(self) -> NDArray[Any] | None:
        if self.done is not None:
            self.done.result()
        return self._data

    @data.setter
    def data(self, data: NDArray[Any] | None) -> None:
        self._data = data
