"""The SimulationInstance: the state of one run, and `step`. It has no wall clock, no thread and no files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import RandomStreams
from fibril_simulation.engine.episode import Episode
from fibril_simulation.engine.history import History
from fibril_simulation.engine.inputs import CheckedInput
from fibril_simulation.engine.plan import Plan, close_services
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import RESET, ExternalInput, Frame


class SimulationInstance:
    """One run of a Plan, for one thread at a time. `first_frame` is frame 0.

    A bad input raises InputError and changes nothing. After a RunError the run is over.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._streams = RandomStreams(plan.provenance.episode_seed)
        self._services: dict[str, Any] = {}
        self._failure: RunError | None = None
        self.history: History | None = None
        """If it is set, `advance` leaves in it what a lean trace stores of its ticks."""
        try:
            self._episode = self._new_episode(0)
            self._episode.begin()
            self._episode.wait_for_samples()
        except BaseException:
            self.close()
            raise
        self.first_frame = self._episode.frame(plan.layout, ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @property
    def tick(self) -> int:
        """The last tick that was run."""
        return self._episode.state.tick

    @property
    def timed_out(self) -> tuple[str, ...]:
        """The endpoints whose watchdog has acted since their last command."""
        timed_out = self._episode.driver_watchdogs.timed_out
        if not timed_out:
            return ()
        return tuple(name for name in self._episode.actuation.ids if name in timed_out)

    def delivered(self) -> dict[str, NDArray[Any]]:
        """The data of the newest value that each Device and output has delivered since the last reset, by ID."""
        state = self._episode.state
        devices = {name: mailbox.data for name, mailbox in state.mailboxes.items() if mailbox.data is not None}
        return devices | state.outputs.newest

    def step(self, inputs: Iterable[ExternalInput] = (), *, detail: bool = True, wait: bool = True) -> Frame:
        """Commit `inputs` and run one tick. With `detail` false the Frame is a light one, and the run is the same.

        With `wait` false, a slow Device's samples may still be `pending`: read them from `frame.completed()`.
        """
        checked: Sequence[CheckedInput] = ()
        shown: tuple[ExternalInput, ...] = ()
        if inputs:
            checked = [self.plan.check(external) for external in inputs]
            shown = tuple(map(ExternalInput._make, checked))
        tick = self._episode.state.tick + 1
        try:
            self._run(1, checked, True, detail, wait)
        except RunError as error:
            if error.tick is None:
                error.tick, error.inputs = tick, shown
            raise
        return self._episode.frame(self.plan.layout, shown)

    def advance(self, steps: int, inputs: Iterable[ExternalInput] = ()) -> None:
        """Run `steps` ticks, with `inputs` in the first. The run is the same as with `step`, but no Frame is made."""
        if steps < 1:
            raise InputError(f"cannot advance by {steps} steps; give 1 or more")
        checked = [self.plan.check(external) for external in inputs]
        first = self._episode.state.tick + 1
        if checked and self.history is not None:
            self.history.add(first, tuple(map(ExternalInput._make, checked)))
        try:
            self._run(steps, checked, makes_frame=False, detail=False, wait=True)
        except RunError as error:
            if error.tick is None:
                error.tick = max(first, self.tick)
                error.inputs = tuple(map(ExternalInput._make, checked)) if error.tick == first else ()
            raise

    def close(self) -> None:
        """Release what components hold, such as a renderer."""
        close_services(self._services)

    def _new_episode(self, tick: int) -> Episode:
        return Episode(self.plan.scene, self.plan.component_specs, self._streams, self._services, tick)

    def _run(self, steps: int, inputs: Sequence[CheckedInput], makes_frame: bool, detail: bool, wait: bool) -> None:
        if self._failure is not None:
            raise self._failure
        try:
            resets = [index for index, checked in enumerate(inputs) if checked.id == RESET] if inputs else ()
            if resets:
                # A reset takes one tick, and voids the inputs that come before it in that tick.
                self._episode = self._new_episode(self.tick + 1)
                inputs = inputs[resets[-1] + 1 :]
                steps -= 1
            episode = self._episode
            episode.records.makes_frame = makes_frame
            episode.records.detail = detail
            episode.records.history = self.history
            if inputs:
                episode.commit(inputs)
            if resets:
                episode.begin()
            try:
                if steps:
                    episode.advance(steps)
            finally:
                # The History is read after a failure too.
                if wait and episode.records.pending:
                    episode.wait_for_samples()
        except RunError as error:
            self._failure = error
            raise
