"""The SimulationInstance: a run's state, and `step`. It has no wall clock, no thread and no I/O."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

from fibril_simulation.components.api.episode_state import RandomStreams
from fibril_simulation.engine.episode import Episode
from fibril_simulation.engine.plan import Plan, close_services
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import RESET, ExternalInput, Frame
from fibril_simulation.record import freeze


class SimulationInstance:
    """One run of a Plan, for one thread at a time. `first_frame` is frame 0.

    A bad input raises InputError and changes nothing. After a RunError the run is over.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._streams = RandomStreams(plan.provenance.episode_seed)
        self._services: dict[str, Any] = {}
        self._failure: RunError | None = None
        try:
            self._episode = Episode(plan.scene, plan.component_specs, self._streams, self._services, 0)
            self._episode.begin()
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
        return self._episode.episode_state.tick

    @property
    def timed_out(self) -> tuple[str, ...]:
        """The endpoints whose watchdog has acted since their last command."""
        actuation = self._episode.actuation
        return tuple(actuation.ids[index] for index in sorted(actuation.timed_out)) if actuation.timed_out else ()

    def step(self, inputs: Iterable[ExternalInput] = (), *, detail: bool = True) -> Frame:
        """Commit `inputs` and run one tick. With `detail` false the Frame is a light one; the run is the same."""
        tick, inputs = self.tick + 1, tuple(inputs)
        try:
            committed = self._run(1, inputs, True, detail)
        except RunError as error:
            if error.tick is None:
                error.tick, error.inputs = tick, tuple(map(frozen_input, inputs))
            raise
        return self._episode.frame(self.plan.layout, committed)

    def advance(self, steps: int, inputs: Iterable[ExternalInput] = ()) -> None:
        """The same as `steps` calls of `step`, with `inputs` in the first, but making no Frames."""
        if steps < 1:
            raise InputError(f"cannot advance by {steps} steps; give 1 or more")
        self._run(steps, inputs, False, False)

    def close(self) -> None:
        """Release what components hold, such as a renderer."""
        close_services(self._services)

    def _run(self, steps: int, inputs: Iterable[ExternalInput], keep: bool, detail: bool) -> tuple[ExternalInput, ...]:
        if self._failure is not None:
            raise self._failure
        committed = tuple(map(frozen_input, inputs)) if inputs else ()
        parsed = [(each.id, self.plan.parse(each)) for each in committed] if committed else None
        try:
            resetting = parsed and self._commit(parsed)
            episode = self._episode
            episode.journal.open, episode.journal.detail = keep, detail
            if resetting:
                episode.begin()
                steps -= 1
            if steps:
                episode.advance(steps)
        except RunError as error:
            self._failure = error
            raise
        return committed

    def _commit(self, parsed: list[tuple[str, Any]]) -> bool:
        """Return whether this tick is a reset, which voids the inputs before it."""
        resets = [index for index, (name, _) in enumerate(parsed) if name == RESET]
        if resets:
            self._episode = Episode(
                self.plan.scene, self.plan.component_specs, self._streams, self._services, self.tick + 1
            )
        self._episode.commit(parsed[resets[-1] + 1 :] if resets else parsed)
        return bool(resets)


def frozen_input(external: ExternalInput) -> ExternalInput:
    try:
        return ExternalInput(external.id, freeze(external.value), external.origin)
    except TypeError as error:
        raise InputError(str(error), key=external.id) from error
