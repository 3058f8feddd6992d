"""Running one job on many tasks: in local processes, or on a Dask cluster."""

from __future__ import annotations

import io
import multiprocessing
import operator
import os
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, ClassVar
from weakref import WeakSet

from fibril_simulation.errors import FibrilError, InputError, RunError, import_extra
from fibril_simulation.run.forking import describe_exit

Job = Callable[[Any], Any]
"""A function of one task. It is pickled, and must not need any file of the user's."""

Supervisor = Callable[[Job, Any], Any]
"""Is given a function that runs a task in a worker's process, and a task. It runs outside that process."""

_CONNECT_SECONDS = 10
_EXIT_SECONDS = 5


class WorkerDiedError(RunError):
    """The process that ran a task ended without an answer."""


class WorkerHungError(RunError):
    """A task took longer than its time limit, and its process was killed."""


@dataclass(frozen=True)
class Workers:
    """Processes, here or on a cluster, that run one job."""

    submit: Callable[[Any], Future[Any]]
    width: Callable[[], int]
    """How many tasks to keep submitted at a time."""

    def each(self, tasks: Iterable[Any]) -> Iterator[tuple[Any, Future[Any]]]:
        """Yield each task with its Future as it finishes. A task whose worker dies is given one more try."""
        waiting = iter(tasks)
        running: dict[Future[Any], tuple[Any, bool]] = {}
        while True:
            for task in islice(waiting, max(self.width() - len(running), 0)):
                running[self.submit(task)] = (task, False)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, retried = running.pop(future)
                if isinstance(future.exception(), WorkerDiedError) and not retried:
                    running[self.submit(task)] = (task, True)
                else:
                    yield task, future


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def local_workers(
    job: Job, count: int, *, timeout: float | None = None, supervisor: Supervisor = operator.call
) -> Iterator[Workers]:
    """`count` processes on this machine. The other arguments are those of `Isolated`."""
    isolated = Isolated(job, timeout, supervisor)
    threads = ThreadPoolExecutor(count, "worker")
    try:
        yield Workers(lambda task: threads.submit(isolated, task), lambda: 2 * count)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        isolated.close()
        threads.shutdown()


class Isolated:
    """A Job that runs another in processes of its own: one for each thread that is calling it.

    A task that takes over `timeout` wall seconds raises WorkerHungError. Each process has a pipe of its own, so a crash
    costs one known task. The pools of pebble and loky wait for ever if a worker is killed while it sends a large
    result, as when a trace exhausts the memory.
    """

    _in_this_process: ClassVar[WeakSet[Isolated]] = WeakSet()

    def __init__(
        self, job: Job, timeout: float | None = None, supervisor: Supervisor = operator.call, name: str = ""
    ) -> None:
        self.name = name or uuid.uuid4().hex
        """Its pickled copies have the same one."""
        self._in_this_process.add(self)
        self._job, self._timeout, self._supervisor = job, timeout, supervisor
        self._lock = threading.Lock()
        self._closed = False
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []

    def __reduce__(self) -> tuple[type[Isolated], tuple[Any, ...]]:
        return Isolated, (self._job, self._timeout, self._supervisor, self.name)

    @classmethod
    def close_copies(cls, name: str) -> None:
        """Close those in this process that have this name."""
        for each in list(cls._in_this_process):
            if each.name == name:
                each.close()

    def __call__(self, task: Any) -> Any:
        with self._lock:
            if self._closed:
                raise RunError("the study was stopped")
            if not self._idle:
                self._workers.append(_Worker(self._job, self._timeout))
                self._idle.append(self._workers[-1])
            worker = self._idle.pop()
        try:
            return self._supervisor(worker.call, task)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        """End the processes now. Otherwise they end when nothing refers to this any more."""
        with self._lock:
            self._closed = True
        for worker in self._workers:
            worker.close()


class _Worker:
    """One process. It starts with the first task, and again after it has died."""

    def __init__(self, job: Job, timeout: float | None) -> None:
        self._job, self._timeout = job, timeout
        self._lock = threading.Lock()
        self._closed = False
        self._running: tuple[Any, Connection] | None = None

    def call(self, task: Any) -> Any:
        with self._lock:
            if self._closed:
                raise RunError("the study was stopped")
            is_new = self._running is None
            if self._running is None:
                self._running = self._start()
            process, connection = self._running
        try:
            if is_new:
                # The process answers once it has loaded the job, so its start does not count towards the timeout.
                connection.send(self._job)
                connection.recv()
            connection.send(task)
            if not connection.poll(self._timeout):
                self._kill()
                raise WorkerHungError(f"it took more than {self._timeout:g} s, and was stopped")
            answer = connection.recv()
        except (EOFError, OSError) as error:
            process.join(_EXIT_SECONDS)
            self._kill()
            raise WorkerDiedError(describe_exit(process.exitcode)) from error
        if isinstance(answer, FibrilError):
            raise answer
        return answer

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _start(self) -> tuple[Any, Connection]:
        # A Dask worker is a daemon, and those may start no process for fear of orphans. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        # The process inherits this thread's signal mask, so a Ctrl-C cannot interrupt it while Python starts up.
        # Starting the resource tracker changes the mask, and so comes first.
        resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        return process, ours

    def _kill(self) -> None:
        """End the process, and the processes that its tasks have started in its process group."""
        with self._lock:
            if self._running is None:
                return
            process, _ = self._running
            self._running = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()


def _serve(connection: Connection) -> None:
    """The main function of a worker's process."""
    # In a session of its own, the worker gets no Ctrl-C from the terminal. The study decides when it ends.
    os.setsid()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # The process ends by SIGKILL, which would lose what a job printed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        job = connection.recv()
        connection.send(None)
        while True:
            task = connection.recv()
            try:
                connection.send(job(task))
            except FibrilError as error:
                connection.send(error)
    os.killpg(os.getpid(), signal.SIGKILL)


def _end_with_parent() -> None:
    """Wait until the study's process is gone, even by SIGKILL, and then end this process group."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(os.getpid(), signal.SIGKILL)


@contextmanager
def dask_workers(job: Job, address: str) -> Iterator[Workers]:
    """The workers of a Dask cluster. They need this package installed, and none of the client's files."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach {address} ({error}); start `dask scheduler` there", file="--scheduler"
        ) from error
    with client:
        # The job is sent as a task, since Dask runs a lost worker's tasks again but loses its scattered data.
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

        try:
            yield Workers(submit, lambda: max(2 * sum(client.nthreads().values()), 1))
        finally:
            if isinstance(job, Isolated):
                # Dask cannot cancel a task that has begun.
                with suppress(Exception):
                    client.run(Isolated.close_copies, job.name, on_error="ignore")
