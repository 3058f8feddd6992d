"""The SimulationHost: a worker thread that owns an Instance, paces it and hands out its Frames."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Self

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.engine.timing import NEVER
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.frame import RESET, ExternalInput, Frame
from fibril_simulation.host.clock import SimulatedClock, WallClock
from fibril_simulation.host.feed import Feed, LeanFeed, NewestFeed
from fibril_simulation.host.inbox import Inbox
from fibril_simulation.host.lockstep import Turns
from fibril_simulation.host.pacing import Pacer, tune_thread
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.host.status import HostState, HostStatus
from fibril_simulation.layout import ticks_of

QUEUE_SECONDS = 0.2
"""How much a Feed holds. The trace writer holds another 0.25 s, so a killed run loses less than 0.5 s."""

_SPARE_STAMPS = 2**16


@dataclass
class _Request:
    """Work for the worker, which answers with a full Frame.

    `ticks` are run even while paused. With `ticks` 0, a running Host still runs one, to have a full Frame.
    """

    ticks: int = 0
    inputs: tuple[ExternalInput, ...] = ()
    pauses: bool = False
    done: Future[Frame] = field(default_factory=Future)


class SimulationHost:
    """Runs a Plan on a worker thread, paced by the wall clock. Subscribe to it, then `start` it.

    Any thread may call any method. Those that return a Frame wait for it. `inputs` are committed at their ticks. The
    run ends after `steps`, on `stop`, or with `error`. With `simulated_stamps`, `stamp` gives simulated time.
    """

    def __init__(
        self,
        plan: Plan,
        *,
        inputs: Iterable[Timed] = (),
        steps: int | None = None,
        real_time_factor: float = 1.0,
        paused: bool = False,
        simulated_stamps: bool = False,
    ) -> None:
        if not (real_time_factor == 0 or 1e-3 <= real_time_factor < math.inf):
            raise InputError(f"should be 0 or at least 0.001, not {real_time_factor}", key="real_time_factor")
        self.plan = plan
        self.real_time_factor = real_time_factor
        self.simulated_stamps = simulated_stamps
        self.error: FibrilError | None = None
        self._schedule = Schedule(inputs)
        self._last_tick = NEVER if steps is None else steps
        self._inbox = Inbox()
        lockstep = plan.manifest.settings.lockstep
        self._turns = Turns(lockstep, plan.timestep, simulated_stamps) if lockstep else None
        self._pacer = Pacer(plan.timestep, real_time_factor)
        self._clock = SimulatedClock(plan.timestep) if simulated_stamps else WallClock(_ticks_to_remember(plan))
        self._feeds: tuple[Feed | NewestFeed, ...] = ()
        self._requests: deque[_Request] = deque()
        self._tick = 0
        self._taken_over: tuple[SimulationInstance, Frame] | None = None
        self._timed_out: tuple[str, ...] = ()
        self._paused = paused
        self._waiting_for_peer = lockstep is not None
        self._stopping = False
        self._first_frame_sent = False
        self._changed = threading.Condition()
        self._ready = threading.Event()
        self._ended = threading.Event()
        self._worker = threading.Thread(target=self._work, name="simulation", daemon=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def subscribe(
        self, *, lossless: bool = False, detail_every: int = 1, idle_every: Sequence[int] = (), batch: int = 1
    ) -> Feed:
        """A queue that holds a fifth of a second. When full, it drops the oldest or, if `lossless`, holds up the run.

        By default it gets every Frame in full. Otherwise it gets a full Frame every `detail_every` ticks (none with 0),
        and light ones between. An idle Frame, which has no sample, output, event or Domain state, is then left out,
        unless it is the first, a method such as `pause` or `step` asked for it, or its tick is a multiple of one of
        `idle_every`. The reader is woken once for each `batch` of Frames.
        """
        capacity = max(2, ticks_of(QUEUE_SECONDS, self.plan.timestep))
        feed = Feed(capacity, lossless=lossless, batch=batch, detail_every=detail_every, idle_every=idle_every)
        self._add_feed(feed)
        return feed

    def subscribe_lean(self) -> Feed:
        """A lossless queue of the Frames that a `LeanTraceWriter` needs."""
        feed = LeanFeed(max(2, ticks_of(QUEUE_SECONDS, self.plan.timestep)), self.plan.timestep)
        self._add_feed(feed)
        return feed

    def subscribe_newest(self, *, detail_every: int = 1) -> NewestFeed:
        """A feed that holds only the newest full Frame. One is made at least every `detail_every` ticks."""
        feed = NewestFeed(detail_every)
        self._add_feed(feed)
        return feed

    def take_over(self, instance: SimulationInstance, frame: Frame, rewinds: Iterable[Timed] = ()) -> None:
        """Before `start`: carry on with an Instance whose last Frame was `frame`, which must be a full one.

        The Host sends that Frame first, and closes the Instance at the end. `rewinds` had set `/clock` back.
        """
        self._taken_over = instance, frame
        self._tick = frame.tick
        if isinstance(self._clock, SimulatedClock):
            for tick, external in rewinds:
                self._clock.follow(tick, [external])

    def start(self) -> None:
        """Return once the Instance is built, or raise why it could not be."""
        self._worker.start()
        self._ready.wait()
        if self.error and not self._first_frame_sent:
            raise self.error

    def stop(self) -> None:
        """End the run, and wait for the worker."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._turns:
            self._turns.close()
        if self._worker.ident is not None:
            self._worker.join()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait up to `timeout` seconds for the run to end, and return whether it has."""
        return self._ended.wait(timeout)

    def submit(self, external: ExternalInput, *, stamp: int | None = None, sent: int | None = None) -> None:
        """Commit an input in the next tick, unless a newer one has replaced it by then. A bad one raises InputError.

        An input that lockstep awaits is committed in its period instead. That is found from the `stamp` of its
        message, or else from when it was `sent`, in wall nanoseconds since the epoch.
        """
        checked = self.plan.check(external)
        if self._turns and self._turns.awaits(checked.id):
            self._turns.put(checked, stamp, sent)
        else:
            self._inbox.put(checked)

    def commit(self, *inputs: ExternalInput) -> Frame:
        """Commit inputs, and return the Frame that shows them. While paused this runs that one tick."""
        return self._ask(_Request(1, tuple(map(self.plan.check, inputs))))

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
        """The current Frame, in full."""
        return self._ask(_Request())

    def end_at(self, tick: int | None) -> None:
        """Replace `steps`: the run ends at this tick, or with None only on `stop`."""
        self._last_tick = NEVER if tick is None else tick

    def meet_peer(self) -> None:
        """Say that the lockstep peer has connected. Until then, frame 0 is held back."""
        with self._changed:
            self._waiting_for_peer = False
            self._changed.notify()

    @property
    def tick(self) -> int:
        """The tick of the newest Frame."""
        return self._tick

    @property
    def paused(self) -> bool:
        return self._paused

    def stamp(self, tick: int) -> int:
        """The time of a tick in nanoseconds: simulated time, or else wall time since the epoch.

        It is known for every tick that a Frame in a Feed refers to.
        """
        return self._clock.stamp(tick)

    def now(self) -> int:
        """The present, on the same clock as `stamp`."""
        return self._clock.stamp(self._tick) if isinstance(self._clock, SimulatedClock) else time.time_ns()

    def status(self) -> HostStatus:
        tick, state = self._tick, self._state()
        return HostStatus(
            tick=tick,
            state=state,
            real_time_factor=self._pacer.real_time_factor(tick) if state == "running" else 0.0,
            lateness=tuple(self._pacer.lateness.copy()),
            slips=self._pacer.slips,
            slipped_seconds=self._pacer.slipped_seconds,
            superseded_inputs=self._inbox.superseded,
            lockstep_timeouts=self._turns.missed_turns if self._turns else 0,
            lockstep_surplus=self._turns.surplus if self._turns else 0,
            timed_out=self._timed_out,
        )

    def _state(self) -> HostState:
        if self._ended.is_set():
            return "ended"
        if self._paused:
            return "paused"
        return "waiting" if self._waiting_for_peer else "running"

    def _add_feed(self, feed: Feed | NewestFeed) -> None:
        with self._changed:
            open_feeds = [each for each in self._feeds if not each.closed]
            self._feeds = (*open_feeds, feed)
            if self._ended.is_set():
                feed.close()

    def _ask(self, request: _Request) -> Frame:
        with self._changed:
            if self._ended.is_set():
                raise self._ended_error()
            self._requests.append(request)
            self._changed.notify()
        return request.done.result().completed()

    def _ended_error(self) -> RunError:
        return RunError(f"the run has ended: {self.error}" if self.error else "the run has ended")

    def _work(self) -> None:
        try:
            tune_thread()
            instance, frame = self._taken_over or (SimulationInstance(self.plan), None)
            with instance:
                self._run(instance, frame or instance.first_frame)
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
                    self._requests.popleft().done.set_exception(self._ended_error())
            self._ready.set()

    def _run(self, instance: SimulationInstance, frame: Frame) -> None:
        """A run ends on a full Frame, by which a lean trace can check its last ticks."""
        if not self._waiting_for_peer:
            self._send_first(frame)
        self._ready.set()
        while frame.tick < self._last_tick and not (self._stopping and len(frame.values)):
            request = None
            if self._requests or self._paused or self._waiting_for_peer:
                request = self._next_request(frame)
            if self._stopping and len(frame.values):
                break
            if not self._first_frame_sent:
                self._send_first(frame)
            frame = self._advance(instance, request)
            if request is not None:
                request.ticks -= 1
                request.inputs = ()
                if request.ticks <= 0:
                    self._answer(frame)
        if not self._first_frame_sent:
            self._send_first(frame)  # The peer never came, and a trace with no Frame could not be shown or replayed.

    def _next_request(self, frame: Frame) -> _Request | None:
        """Wait while paused, and answer the requests that need no tick. A Host pauses only on a full Frame."""
        with self._changed:
            while (self._paused or self._waiting_for_peer) and not self._stopping:
                if not self._requests:
                    self._changed.wait()
                    self._pacer.restart()
                elif self._requests[0].ticks <= 0:
                    self._answer(frame)
                else:
                    break
            return self._requests[0] if self._requests else None

    def _answer(self, frame: Frame) -> None:
        with self._changed:
            request = self._requests.popleft()
            self._paused = self._paused or request.pauses
        request.done.set_result(frame)

    def _advance(self, instance: SimulationInstance, request: _Request | None) -> Frame:
        """Wait until the next tick is due, run it, and send its Frame to the feeds."""
        inbox, pacer = self._inbox, self._pacer
        tick = self._tick + 1
        lockstep_commands = []
        if self._turns and (tick - 1) % self._turns.period == 0:
            lockstep_commands = self._turns.await_commands()
            pacer.skip_catch_up()
        if self._paused:
            pacer.restart()
        else:
            pacer.wait(self._is_needed)
        inputs = inbox.take()
        if self._schedule.due <= tick:
            inputs = self._schedule.take(tick) + inputs
        if request is not None:
            inputs += request.inputs
        is_asked_for = request is not None or self._stopping or tick >= self._last_tick
        detail = is_asked_for
        for feed in self._feeds:
            is_due = tick >= feed.detail_from or (feed.detail_every and tick % feed.detail_every == 0)
            if is_due and not feed.closed:
                detail = True
        frame = instance.step(inputs + lockstep_commands, detail=detail, wait=False)
        self._timed_out = instance.timed_out
        self._send(frame, even_if_idle=is_asked_for)
        return frame

    def _is_needed(self) -> bool:
        """Whether another thread is waiting for the worker."""
        return self._stopping or bool(self._requests)

    def _send_first(self, frame: Frame) -> None:
        self._first_frame_sent = True
        self._pacer.restart()
        if frame.tick and isinstance(self._clock, WallClock):
            # The samples that are on their way were acquired before this tick.
            self._clock.record(frame.tick, self._pacer.deadline)
            self._clock.extend_back(frame.tick, self.plan.timestep)
        self._send(frame, even_if_idle=True)

    def _send(self, frame: Frame, *, even_if_idle: bool) -> None:
        """The clock learns of a tick before any other thread does, so that its stamp is always ready."""
        if isinstance(self._clock, WallClock):
            self._clock.record(frame.tick, self._pacer.deadline)
        elif frame.inputs:
            self._clock.follow(frame.tick, frame.inputs)
        if self._turns and frame.tick % self._turns.period == 0:
            self._turns.open(self._clock.stamp(frame.tick))
        self._tick = frame.tick
        self._pacer.record(frame.tick)
        for feed in self._feeds:
            feed.put(frame, even_if_idle)


def _ticks_to_remember(plan: Plan) -> int:
    """A sample is stamped with the tick of its acquisition, so stamps must outlast the slowest Device."""
    latencies = [device.settings.delay + device.settings.jitter for device in plan.component_specs.devices]
    return ticks_of(max(latencies, default=0), plan.timestep) + _SPARE_STAMPS
