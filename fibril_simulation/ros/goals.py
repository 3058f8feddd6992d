"""The life of an action's goal: into the run as a recorded input, and out again as an event."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, ClassVar

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.components.controllers.support.joint_readings import JointReading
from fibril_simulation.errors import RunError
from fibril_simulation.frame import RESET, Event, ExternalInput, Frame
from fibril_simulation.host.feed import Feed
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import ticks_of
from fibril_simulation.ros.context import interface
from fibril_simulation.ros.services import Services
from fibril_simulation.ros_messages.channels import Channel

_FEEDBACK_SECONDS = 0.05
_POLL_SECONDS = 0.01
# Clear of the small numbers that a Scenario gives to its own goals.
_FIRST_GOAL_NUMBER = 1_000_001


class GoalProgress:
    """What the run's Frames have shown of one goal so far."""

    def __init__(self, port: InputPort, external: ExternalInput) -> None:
        self.value: Mapping[str, Any] = external.value
        self.first_tick: int | None = None
        """The tick that committed the goal."""
        self.events: dict[str, Event] = {}
        """By type, the controller's events about this goal."""
        self._external = external
        self._origin = f"controller:{port.id.rpartition('/')[0]}"
        self._measured = port.properties["measured"]
        self.readings = dict.fromkeys(self._measured, JointReading(math.nan, math.nan, math.nan))
        """By joint, the newest delivered values."""

    def follow(self, frame: Frame) -> None:
        """Raises RunError if a reset has ended the goal."""
        for each in frame.inputs:
            if each.id == RESET and self.first_tick is not None:
                raise RunError("the simulation was reset")
            if (each.id, each.origin) == (self._external.id, self._external.origin) and self._is_ours(each.value):
                self.first_tick = frame.tick
        for event in frame.events:
            if event.domain == self._origin and self._is_ours(event.data):
                self.events[event.type] = event
        for sample in frame.samples:
            for joint, (encoder, indices) in self._measured.items():
                if sample.source == encoder and sample.phase == "delivered":
                    self.readings[joint] = JointReading(*sample.data[indices].tolist())

    def _is_ours(self, value: Mapping[str, Any]) -> bool:
        return bool(value.get("goal") == self.value["goal"])


class ControllerAction(ABC):
    """Serves one controller's action. A subclass turns its messages into values, and values into its messages."""

    result_event: ClassVar[str]

    def __init__(self, services: Services, host: SimulationHost, channel: Channel) -> None:
        self.host, self.log, self.name = host, services.log, channel.topic
        self.type = interface(channel.type)
        self.port = host.plan.port(channel.facts["input"])
        self._origin = f"ros:{channel.topic}"
        self._numbers = itertools.count(_FIRST_GOAL_NUMBER)
        self._checked_value: dict[str, Any] = {}
        services.offer_action(self.type, channel.topic, check=self._check, start=self._start, fail=self.fail)

    @abstractmethod
    def value_of(self, goal: Any) -> dict[str, Any]:
        """The value of the controller's input `ID/goal`. Raises InputError to reject the goal."""

    @abstractmethod
    def feedback_maker(self, progress: GoalProgress) -> Callable[[int], Any]:
        """A function that gives the feedback message for a tick. It is asked for once the goal has been committed."""

    @abstractmethod
    def result(self, data: Mapping[str, Any]) -> Any:
        """The result message, from the data of the controller's event."""

    def fail(self, result: Any, error: Exception) -> None:
        """Fill in the result of a goal that the controller could not finish."""
        self.log.warning(f"aborted a goal of {self.name}: {error}")

    def _check(self, goal: Any) -> None:
        # The executor calls `_start` next, before it takes another goal.
        self._checked_value = {**self.value_of(goal), "goal": next(self._numbers)}
        self.host.plan.check(ExternalInput(self.port.id, self._checked_value))

    def _start(self, handle: Any) -> Callable[[], Any]:
        external = ExternalInput(self.port.id, self._checked_value, self._origin)
        batch = max(1, ticks_of(_POLL_SECONDS, self.host.plan.timestep))
        # Subscribing comes first, so that no Frame which shows the goal can be missed.
        feed = self.host.subscribe(lossless=True, detail_every=0, idle_every=(1,), batch=batch)
        self.host.submit(external)
        return partial(self._await_result, handle, feed, GoalProgress(self.port, external))

    def _await_result(self, handle: Any, feed: Feed, progress: GoalProgress) -> Any:
        feedback_every = max(1, ticks_of(_FEEDBACK_SECONDS, self.host.plan.timestep))
        make_feedback, is_cancelling = None, False
        with closing(feed):
            while not feed.exhausted:
                if handle.is_cancel_requested and not is_cancelling:
                    is_cancelling = True
                    cancel = self.port.id.removesuffix("goal") + "cancel"
                    self.host.submit(ExternalInput(cancel, progress.value["goal"], self._origin))
                for frame in feed.take(_POLL_SECONDS):
                    progress.follow(frame)
                    if self.result_event in progress.events:
                        return self._finish(handle, progress.events[self.result_event].data)
                    if progress.first_tick is not None and (frame.tick - progress.first_tick + 1) % feedback_every == 0:
                        make_feedback = make_feedback or self.feedback_maker(progress)
                        handle.publish_feedback(make_feedback(frame.tick))
                # No tick comes during a pause. The cancel is the first thing that the controller sees after it.
                if is_cancelling and self.host.paused:
                    handle.canceled()
                    return self.type.Result()
        raise RunError("the run has ended")

    def _finish(self, handle: Any, data: Mapping[str, Any]) -> Any:
        if data["status"] == "succeeded":
            handle.succeed()
        elif data["status"] == "canceled" and handle.is_cancel_requested:
            handle.canceled()
        else:
            self.log.warning(f"aborted a goal of {self.name}: {data['message'] or 'an input cancelled it'}")
            handle.abort()
        return self.result(data)
