"""Running one job on many tasks: in local processes, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import operator
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from fibril_simulation.errors import FibrilError, InputError, RunError, import_extra

Job = Callable[[Any], Any]
"""It is pickled, and may rely on no file."""

_CONNECT_SECONDS = 10


class WorkerDiedError(RunError):
    """The process that ran a task ended without an answer."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Any], Future[Any]]
    width: Callable[[], int]
    """How many tasks to keep under way."""

    def each(self, tasks: Iterable[Any]) -> Iterator[tuple[Any, Future[Any]]]:
        """Each task with its finished Future, as they come. A task whose worker dies is given one more try."""
        waiting, running = iter(tasks), dict[Future[Any], tuple[Any, bool]]()
        while True:
            running |= {
                self.submit(task): (task, False) for task in islice(waiting, max(self.width() - len(running), 0))
            }
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, retried = running.pop(future)
                if isinstance(future.exception(), WorkerDiedError) and not retried:
                    running[self.submit(task)] = task, True
                else:
                    yield task, future


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_workers(job: Job, count: int) -> Iterator[Workers]:
    """Each has a process to itself, so that a crash is the fault of one known task and harms no other."""
    slots, idle = [_Slot(job) for _ in range(count)], SimpleQueue[_Slot]()
    for slot in slots:
        idle.put(slot)

    def call(task: Any) -> Any:
        slot = idle.get()
        try:
            return slot.call(task)
        finally:
            idle.put(slot)

    threads = ThreadPoolExecutor(count, "worker")
    try:
        yield Workers(lambda task: threads.submit(call, task), lambda: 2 * count)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for slot in slots:
            slot.close()
        threads.shutdown()


class _Slot:
    def __init__(self, job: Job) -> None:
        self._job, self._lock, self._closed = job, threading.Lock(), False
        self._running: tuple[Any, Connection] | None = None

    def call(self, task: Any) -> Any:
        with self._lock:
            if self._closed:
                raise RunError("the study was stopped")
            process, connection = self._running = self._running or self._start()
        try:
            connection.send(task)
            answer = connection.recv()
        except (EOFError, OSError) as error:
            process.join()
            self._running, code = None, process.exitcode
            ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            raise WorkerDiedError(f"its process {ending}") from error
        if isinstance(answer, FibrilError):
            raise answer
        return answer

    def _start(self) -> tuple[Any, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._job, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if running := self._running:
                running[0].kill()
                running[0].join()


def _serve(job: Job, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        while True:
            task = connection.recv()
            try:
                connection.send(job(task))
            except FibrilError as error:
                connection.send(error)
    except (EOFError, BrokenPipeError):
        pass  # the study is gone


@contextmanager
def dask_workers(job: Job, address: str) -> Iterator[Workers]:
    """The workers need this package installed, and none of the client's files."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach {address} ({error}); start `dask scheduler` there", file="--scheduler"
        ) from error
    with client:
        # As a task's result, rather than as scattered data, the job is made again when its worker is lost.
        shared = client.submit(pickle.loads, pickle.dumps(job), pure=False)

        def submit(task: Any) -> Future[Any]:
            ours: Future[Any] = Future()

            def pass_on(theirs: Any) -> None:
                try:
                    ours.set_result(theirs.result())
                except distributed.KilledWorker:
                    ours.set_exception(WorkerDiedError("its process died on every worker that tried it"))
                except BaseException as error:
                    ours.set_exception(error if isinstance(error, FibrilError) else RunError(f"Dask failed: {error!r}"))

            # Dask drops a task once nothing refers to its future.
            ours.theirs = client.submit(operator.call, shared, task, pure=False)  # type: ignore[attr-defined]
            ours.theirs.add_done_callback(pass_on)  # type: ignore[attr-defined]
            return ours

        yield Workers(submit, lambda: max(2 * sum(client.nthreads().values()), 1))
