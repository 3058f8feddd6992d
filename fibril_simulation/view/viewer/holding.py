"""Inputs that last only while the user holds a key or a button."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from fibril_simulation.frame import ExternalInput

_REPEAT_SECONDS = 0.04
_LEASE_SECONDS = 1.0
"""A page renews what it holds. One that has been silent for this long has frozen or lost its connection."""
_MIN_SECONDS = 0.1
"""Even a short tap acts for this long."""


@dataclass
class _Hold:
    page: object
    held: ExternalInput
    release: ExternalInput
    began: float
    ends: float


class Holds:
    """Repeats each held command, so that no watchdog acts, and sends its release when the hold ends."""

    def __init__(self, submit: Callable[[ExternalInput], object]) -> None:
        self._submit = submit
        self._holds: dict[str, _Hold] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="viewer holds", daemon=True)
        self._thread.start()

    def hold(self, page: object, held: ExternalInput, release: ExternalInput) -> None:
        """Begin, change or renew a hold."""
        now = time.monotonic()
        with self._lock:
            before = self._holds.get(held.id)
            if before is not None and before.release != release:
                self._submit(before.release)
            if before is None or before.held != held:
                self._submit(held)
            self._holds[held.id] = _Hold(page, held, release, before.began if before else now, now + _LEASE_SECONDS)

    def let_go(self, page: object, input_id: str | None = None) -> None:
        """End one of a page's holds, or all of them."""
        with self._lock:
            for each in self._holds.values():
                if each.page is page and input_id in (None, each.held.id):
                    each.ends = each.began + _MIN_SECONDS

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._closing.wait(_REPEAT_SECONDS):
            with self._lock:
                for input_id, each in list(self._holds.items()):
                    if time.monotonic() >= each.ends:
                        del self._holds[input_id]
                        self._submit(each.release)
                    elif input_id.endswith("/command"):
                        self._submit(each.held)
