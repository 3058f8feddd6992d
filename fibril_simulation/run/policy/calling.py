"""Calling a policy in each period of a run, and turning its answers into inputs."""

from __future__ import annotations

import reprlib
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.schedule import Schedule, Timed
from fibril_simulation.layout import Source, ticks_of
from fibril_simulation.run.policy.code import PolicyCode
from fibril_simulation.run.policy.seen import Seen
from fibril_simulation.run.policy.time_limit import Interrupted, TimeLimit
from fibril_simulation.run.stopping import Stopped, StopRequest

ORIGIN = "policy"
"""The origin of a policy's inputs."""

DEFAULT_PERIOD = 0.02
DEFAULT_TIMEOUT = 10.0

_TIMEOUTS_TO_START = 6
"""Importing the module and calling the factory may load a large library or a network's weights."""
MAX_TRACEBACK_CHARACTERS = 8000


class PolicyError(RunError):
    """A policy raised, hung or returned a bad value."""


@dataclass(frozen=True)
class Policy:
    """A policy, and how a run calls it."""

    code: PolicyCode
    period: float = DEFAULT_PERIOD
    """Simulated seconds between calls."""
    timeout: float = DEFAULT_TIMEOUT
    """Wall seconds that one call may take."""
    first_tick: int = 0
    """The first call sees the state of this tick."""
    works_in_own_folder: bool = False
    """Make the policy's folder the working folder during the run."""
    last_words: int | None = None
    """A file descriptor. A call that cannot be interrupted writes its traceback there, and ends the process."""
    on_answer: Callable[[int, list[ExternalInput]], object] | None = None
    """Is told the inputs of each call, and the tick that will show them."""

    def check(self, plan: Plan) -> None:
        """Raise InputError if it cannot run with this Plan."""
        if not plan.timestep * (1 - 1e-9) <= self.period <= 1e9:
            raise InputError(f"should be at least the timestep, {plan.timestep:g} s, not {self.period:g}", key="period")
        if not 0 < self.timeout <= 1e6:
            raise InputError(f"should be above 0 and at most 1e6 seconds, not {self.timeout:g}", key="timeout")

    def tick_of_call(self, number: int, plan: Plan) -> int:
        """The tick whose state a call sees. Calls count from 0."""
        return self.first_tick + ticks_of(number * self.period, plan.timestep)

    @contextmanager
    def schedule(
        self, instance: SimulationInstance, inputs: Iterable[Timed], stop: StopRequest | None
    ) -> Iterator[Schedule]:
        """The Schedule of a run that has `inputs` and this policy. The factory is called with the first call."""
        with ExitStack() as stack:
            folder = stack.enter_context(self.code.importable())
            if self.works_in_own_folder:
                stack.enter_context(chdir(folder))
            limit = stack.enter_context(TimeLimit(lambda: stop.reason if stop else "", self.last_words))
            yield _PolicySchedule(self, instance, inputs, limit)


class _PolicySchedule(Schedule):
    """In one tick, the policy's inputs come after those that were known beforehand, as a stack's do."""

    def __init__(self, policy: Policy, instance: SimulationInstance, inputs: Iterable[Timed], limit: TimeLimit) -> None:
        super().__init__()
        self._policy, self._instance, self._limit = policy, instance, limit
        self._known = Schedule(inputs)
        self._sources = _sources_by_name(instance.plan)
        self._function: Callable[[float, Seen], Any] | None = None
        self._calls = 0
        self._next_call = policy.first_tick + 1
        self.due = min(self._known.due, self._next_call)

    def take(self, tick: int) -> list[ExternalInput]:
        inputs = self._known.take(tick)
        if self._next_call <= tick:
            policy = self._policy
            answer = self._ask()
            if policy.on_answer is not None:
                policy.on_answer(tick, answer)
            inputs += answer
            self._calls += 1
            self._next_call = policy.tick_of_call(self._calls, self._instance.plan) + 1
        self.due = min(self._known.due, self._next_call)
        return inputs

    def _ask(self) -> list[ExternalInput]:
        instance, plan = self._instance, self._instance.plan
        if self._function is None:
            self._function = self._start()
        seen = Seen(instance.delivered(), self._sources)
        answer = self._call(self._policy.timeout, self._function, plan.layout.time_of(instance.tick), seen)
        if answer is None:
            return []
        if not isinstance(answer, Mapping):
            raise self._bad_value(answer, "return {input ID: value}, or {} to send nothing")
        try:
            return [plan.check(ExternalInput(input_id, value, ORIGIN)) for input_id, value in answer.items()]
        except (InputError, RecursionError) as error:
            raise self._bad_value(answer, str(error)) from None

    def _start(self) -> Callable[[float, Seen], Any]:
        seconds = _TIMEOUTS_TO_START * self._policy.timeout
        factory = self._call(seconds, self._policy.code.factory)
        function = self._call(seconds, factory, self._instance.plan.provenance.episode_seed)
        if not callable(function):
            raise self._error(f"is wrong: its factory returned {reprlib.repr(function)}; return policy(time, seen)")
        return function  # type: ignore[no-any-return]

    def _call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._limit.call(seconds, function, *arguments)
        except Stopped:
            raise
        except Interrupted as error:
            raise self._error(str(error), "".join(_user_frames(error).format())) from None
        except BaseException as error:
            report = traceback.TracebackException.from_exception(error)
            report.stack = _user_frames(error)
            details = "".join(report.format())
            raise self._error(f"raised {list(report.format_exception_only())[-1].strip()}", details) from None

    def _bad_value(self, answer: object, problem: str) -> PolicyError:
        code = getattr(self._function, "__code__", None)
        place = f'  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}' if code else ""
        return self._error(f"returned a bad value, {reprlib.repr(answer)}: {problem}", place)

    def _error(self, problem: str, details: str = "") -> PolicyError:
        time = self._instance.plan.layout.time_of(self._instance.tick)
        if details and "Traceback" not in details:
            details = f"Traceback (most recent call last):\n{details}"
        headline = f"at {time} s, the policy {self._policy.code} {problem}"[:MAX_TRACEBACK_CHARACTERS]
        return PolicyError(f"{headline}\n{details[-MAX_TRACEBACK_CHARACTERS:]}".rstrip())


def _user_frames(error: BaseException) -> traceback.StackSummary:
    """The traceback, without the frames of this package and of Python's importer."""
    frames = traceback.extract_tb(error.__traceback__)
    own_folder = str(Path(__file__).parent)
    kept = [each for each in frames if not each.filename.startswith(own_folder) and "importlib" not in each.filename]
    return traceback.StackSummary.from_list(kept)


def _sources_by_name(plan: Plan) -> dict[str, Source]:
    """Each Device and output by its ID, and also by its topic if the Manifest gives it one."""
    by_id = {**plan.layout.devices, **plan.layout.outputs}
    by_topic = {}
    for robot in plan.manifest.parts:
        for local_id, topic in robot.settings.ros.topics.items():
            if topic.topic and robot.prefix + local_id in by_id:
                by_topic[robot.prefix + topic.topic] = by_id[robot.prefix + local_id]
    return by_topic | by_id
