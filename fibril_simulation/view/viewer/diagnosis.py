"""Why a run failed, and where it left its reference. A process of its own finds that, since it takes many runs."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fibril_simulation.errors import FibrilError
from fibril_simulation.plain import strict
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.stopping import STOP_SIGNALS
from fibril_simulation.trace.compare import compare_traces
from fibril_simulation.view.viewer.pictures import value_text

_NICENESS = 10


class Diagnosis:
    """The findings so far: `divergence` if there is a reference, then `explanation` or `problem`, then `done`."""

    def __init__(self, trace: Path, reference: Path | None) -> None:
        self._paths = trace, reference
        self._findings: dict[str, Any] = {"done": False}
        self._lock = threading.Lock()
        self._process: Any = None
        self._receiver: Connection | None = None

    def findings(self) -> dict[str, Any]:
        """The first call starts the work, so that it does not delay the first picture."""
        with self._lock:
            if self._receiver is None:
                context = multiprocessing.get_context("spawn")
                self._receiver, sender = context.Pipe(duplex=False)
                self._process = context.Process(target=_diagnose, args=(*self._paths, sender), daemon=True)
                self._process.start()
                sender.close()
            try:
                while not self._findings["done"] and self._receiver.poll():
                    self._findings |= self._receiver.recv()
            except EOFError:
                self._findings |= {"done": True, "problem": "the search for the cause ended early"}
            return dict(self._findings)

    def close(self) -> None:
        with self._lock:
            if self._receiver is not None:
                self._process.kill()
                self._process.join()
                self._receiver.close()


def _diagnose(path: Path, reference_path: Path | None, sender: Connection) -> None:
    from fibril_simulation.studies.explain.explaining import explain

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(BrokenPipeError), ExitStack() as stack:
        try:
            trace = stack.enter_context(Trace(path, warn=_ignore))
            reference = stack.enter_context(Trace(reference_path, warn=_ignore)) if reference_path else None
            if reference is not None:
                sender.send({"divergence": _divergence(trace, reference)})
            sender.send({"explanation": strict(explain(trace, reference)), "done": True})
        except FibrilError as error:
            sender.send({"problem": str(error), "done": True})


def _ignore(_warning: str) -> None:
    """The page's own readers give the same warnings."""


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _divergence(trace: Trace, reference: Trace) -> dict[str, Any]:
    divergence = compare_traces(reference, trace).divergence
    if divergence is None:
        return {"time": None, "text": "The two runs are the same."}
    if divergence.is_missing_frame:
        return {"time": min(trace.duration, reference.duration), "text": "The runs agree until the shorter one ends."}
    values = f"{value_text(divergence.actual)} here, {value_text(divergence.expected)} in the reference"
    text = f"First divergence, in the {divergence.stage} stage: {divergence.field} is {values}"
    return {"time": divergence.time, "text": text}
