"""The SimulationHost: a worker thread that owns an Instance, paces it and hands out its Frames."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal, Self

from fibril_simulation.engine.instance import SimulationInstance, frozen_input
from fibril_simulation.engine.plan import Plan
from fibril_simulation.engine.timing import NEVER
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.frame import RESET, ExternalInput, Frame
from fibril_simulation.host.feed import Feed
from fibril_simulation.host.inbox import Inbox
from fibril_simulation.host.pacing import Pacer, tune_thread
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import ticks_of

QUEUE_SECONDS = 0.2
"""With the quarter of a second that the writer holds, a killed run loses less than half of one."""

_SPARE_STAMPS = 2**16


@dataclass(frozen=True)
class HostStatus:
    tick: int
    state: Literal["running", "paused", "waiting", "ended"]
    """`waiting` is for a lockstep peer."""
    real_time_factor: float
    lateness: tuple[float, ...]
    """Seconds, of the last few thousand ticks."""
    slips: int
    slipped_seconds: float
    superseded_inputs: int
    lockstep_timeouts: int
    timed_out: tuple[str, ...]


@dataclass
class _Request:
    """`ticks` are run even while paused. With `ticks` 0, a running Host still runs one, to have a full Frame."""

    ticks: int = 0
    inputs: tuple[ExternalInput, ...] = ()
    pauses: bool = False
    done: Future[Frame] = field(default_factory=Future)


class SimulationHost:
    """Subscribe, then `start`. Every method may be called from any thread; those that return a Frame block for it.

    `inputs` are committed at their ticks. The run ends after `steps`, on `stop`, or with `error`.
    """

    def __init__(
        self,
        plan: Plan,
        *,
        inputs: Iterable[Timed] = (),
        steps: int | None = None,
        real_time_factor: float = 1.0,
        paused: bool = False,
    ) -> None:
        if not (real_time_factor == 0 or 1e-3 <= real_time_factor < math.inf):
            raise InputError(f"should be 0 or at least 0.001, not {real_time_factor}", key="real_time_factor")
        self.plan, self.real_time_factor = plan, real_time_factor
        self.error: FibrilError | None = None
        self._schedule, self._last_tick = Schedule(inputs), NEVER if steps is None else steps
        self._inbox = Inbox(plan.manifest.settings.lockstep, plan.timestep)
        latency = max((each.settings.delay + each.settings.jitter for each in plan.component_specs.devices), default=0)
        self._pacer = Pacer(plan.timestep, real_time_factor, ticks_of(latency, plan.timestep) + _SPARE_STAMPS)
        self._feeds: tuple[Feed, ...] = ()
        self._requests: deque[_Request] = deque()
        self._paused, self._waiting, self._stopping = paused, bool(self._inbox.period), False
        self._tick, self._handed_out = 0, False
        self._timed_out: tuple[str, ...] = ()
        self._changed = threading.Condition()
        self._ready, self._ended = threading.Event(), threading.Event()
        self._worker = threading.Thread(target=self._work, name="simulation", daemon=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def subscribe(
        self,
        *,
        lossless: bool = False,
        detail_every: int = 1,
        batch: int = 1,
        wanted: Callable[[Frame], bool] | None = None,
    ) -> Feed:
        """A Feed that holds a fifth of a second. When full, it drops the oldest or, if `lossless`, holds up the run.

        Frames whose tick is a multiple of `detail_every` are full, and with 0 none need be. The reader is woken for
        each `batch` of them. `wanted` runs on the worker, so it must be quick.
        """
        feed = Feed(max(2, ticks_of(QUEUE_SECONDS, self.plan.timestep)), lossless, batch, detail_every, wanted)
        with self._changed:
            self._feeds = (*(each for each in self._feeds if not each.closed), feed)
            if self._ended.is_set():
                feed.close()
        return feed

    def start(self) -> None:
        """Return once the Instance is built, or raise why it could not be."""
        self._worker.start()
        self._ready.wait()
        if self.error and not self._handed_out:
            raise self.error

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._inbox.close()
        if self._worker.ident is not None:
            self._worker.join()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the run has ended."""
        return self._ended.wait(timeout)

    def submit(self, external: ExternalInput) -> None:
        """Commit an input in the next tick, unless a newer one has its ID by then. A bad one raises InputError."""
        self._inbox.put(self._checked(external))

    def commit(self, *inputs: ExternalInput) -> Frame:
        """Commit inputs, and return the Frame that shows them. While paused this runs that one tick."""
        return self._ask(_Request(1, tuple(map(self._checked, inputs))))

    def reset(self, origin: str = "api") -> Frame:
        return self.commit(ExternalInput(RESET, None, origin))

    def pause(self) -> Frame:
        return self._ask(_Request(pauses=True))

    def resume(self) -> None:
        with self._changed:
            self._paused = False
            self._changed.notify()

    def step(self, ticks: int = 1) -> Frame:
        """Run ticks at full speed. It is an InputError unless the Host is paused."""
        if not self._paused:
            raise InputError("the simulation is running; pause it before stepping")
        return self._ask(_Request(ticks))

    def latest(self) -> Frame:
        """A full Frame of the present."""
        return self._ask(_Request())

    def meet_peer(self) -> None:
        """Begin a lockstep run, which holds back frame 0 until the peer can hear it."""
        with self._changed:
            self._waiting = False
            self._changed.notify()

    @property
    def paused(self) -> bool:
        return self._paused

    def wall_time(self, tick: int) -> int:
        """Nanoseconds since the epoch, of a tick that a Frame in a Feed refers to. It grows with the tick."""
        return self._pacer.wall_time(tick)

    def status(self) -> HostStatus:
        pacer, inbox, tick = self._pacer, self._inbox, self._tick
        state: Literal["running", "paused", "waiting", "ended"]
        state = "ended" if self.wait(0) else "paused" if self._paused else "waiting" if self._waiting else "running"
        factor = pacer.real_time_factor(tick) if state == "running" else 0.0
        counts = pacer.slips, pacer.slipped, inbox.superseded, inbox.timeouts
        return HostStatus(tick, state, factor, tuple(pacer.lateness.copy()), *counts, self._timed_out)

    def _checked(self, external: ExternalInput) -> ExternalInput:
        external = frozen_input(external)
        self.plan.parse(external)
        return external

    def _ask(self, request: _Request) -> Frame:
        with self._changed:
            if self._ended.is_set():
                raise self._over()
            self._requests.append(request)
            self._changed.notify()
        return request.done.result()

    def _over(self) -> RunError:
        return RunError(f"the run has ended{f': {self.error}' if self.error else ''}")

    def _work(self) -> None:
        try:
            tune_thread()
            with SimulationInstance(self.plan) as instance:
                self._run(instance)
        except FibrilError as error:
            self.error = error
        except BaseException as error:
            self.error = RunError.caused_by(error, f"at tick {self._tick}, the simulation failed")
        finally:
            with self._changed:
                self._ended.set()
                for feed in self._feeds:
                    feed.close()
                while self._requests:
                    self._requests.popleft().done.set_exception(self._over())
            self._ready.set()

    def _run(self, instance: SimulationInstance) -> None:
        frame = instance.first_frame
        if not self._waiting:
            self._hand_out_first(frame)
        self._ready.set()
        while frame.tick < self._last_tick and not self._stopping:
            request = self._next_request(frame) if self._requests or self._paused or self._waiting else None
            if self._stopping:
                return
            if not self._handed_out:
                self._hand_out_first(frame)
            frame = self._advance(instance, request)
            if request is not None:
                request.ticks, request.inputs = request.ticks - 1, ()
                if request.ticks <= 0:
                    self._finish(frame)

    def _next_request(self, frame: Frame) -> _Request | None:
        """Wait while halted, answering whatever needs no tick. A Host only ever halts on a full Frame."""
        with self._changed:
            while (self._paused or self._waiting) and not self._stopping:
                if not self._requests:
                    self._changed.wait()
                    self._pacer.restart()
                elif self._requests[0].ticks <= 0:
                    self._finish(frame)
                else:
                    break
            return self._requests[0] if self._requests else None

    def _finish(self, frame: Frame) -> None:
        with self._changed:
            request = self._requests.popleft()
            self._paused = self._paused or request.pauses
        request.done.set_result(frame)

    def _advance(self, instance: SimulationInstance, request: _Request | None) -> Frame:
        inbox, pacer, tick = self._inbox, self._pacer, self._tick + 1
        turn = []
        if inbox.period and (tick - 1) % inbox.period == 0:
            turn = inbox.await_turn()
            pacer.skip_catch_up()
        if self._paused:
            pacer.restart()
        else:
            pacer.wait(self._is_called)
        inputs = inbox.take()
        if self._schedule.due <= tick:
            inputs = self._schedule.take(tick) + inputs
        if request is not None:
            inputs += request.inputs
        detail = request is not None
        for feed in self._feeds:
            if feed.detail_every and not tick % feed.detail_every and not feed.closed:
                detail = True
        frame = instance.step(inputs + turn, detail=detail)
        self._tick, self._timed_out = tick, instance.timed_out
        if inbox.period and tick % inbox.period == 0:
            inbox.open_turn()
        self._hand_out(frame)
        return frame

    def _is_called(self) -> bool:
        return self._stopping or bool(self._requests)

    def _hand_out_first(self, frame: Frame) -> None:
        self._handed_out = True
        self._pacer.restart()
        self._hand_out(frame)

    def _hand_out(self, frame: Frame) -> None:
        self._pacer.record(frame.tick)
        for feed in self._feeds:
            feed.put(frame)
