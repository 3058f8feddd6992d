"""All that changes between one reset and the next, and the order of a tick."""

from __future__ import annotations

import copy
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState, InputPort, RandomStreams
from fibril_simulation.engine import plant
from fibril_simulation.engine.actuation import Actuation
from fibril_simulation.engine.columns import Gatherer, name_columns, names
from fibril_simulation.engine.component_specs import ComponentSpecs
from fibril_simulation.engine.disturbances import open_disturbances
from fibril_simulation.engine.modelling import CompiledScene
from fibril_simulation.engine.periodic_tasks import ControllerTask, DomainTask
from fibril_simulation.engine.sensing import DeviceTask, batched
from fibril_simulation.engine.skidding import Skidding
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import Task
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.frame import RESET, Event, ExternalInput, Frame
from fibril_simulation.layout import Layout

_NO_VALUES = np.zeros(0)
_NO_VALUES.setflags(write=False)


class Episode:
    """Built at `tick` in the initial state. `begin` completes that boundary, and `advance` those after it."""

    def __init__(
        self,
        scene: CompiledScene,
        component_specs: ComponentSpecs,
        streams: RandomStreams,
        services: dict[str, Any],
        tick: int,
    ) -> None:
        model = copy.copy(scene.model)
        data = mujoco.MjData(model)
        mujoco.mj_copyData(data, model, scene.data)
        self._plant = plant.Plant(model, data)
        self._plant.forward()
        drivers = {each.id: each.settings.type for each in component_specs.actuators}
        self.episode_state = episode_state = EpisodeState(model, data, streams, services, tick, drivers)
        self.journal = TickRecords()
        episode_state.add_input(InputPort(RESET, "reset", _parse_reset, lambda _: None))

        self._devices, controllers, self._domains = [], [], []
        for device in component_specs.devices:
            with device.building():
                self._devices.append(DeviceTask(device, episode_state, self.journal))
        self.actuation = Actuation(component_specs.actuators, episode_state)
        for controller in component_specs.controllers:
            with controller.building():
                controllers.append(ControllerTask(controller, episode_state))
        for domain in component_specs.domains:
            with domain.building():
                self._domains.append(DomainTask(domain, episode_state, self.journal))
        if all(kinds := [task.kernel.event_types for task in self._domains]):
            for domain, task in zip(component_specs.domains, self._domains, strict=True):
                with domain.building():
                    task.kernel.check_events([each for types in kinds for each in types])
        self.actuation.open_inputs()
        open_disturbances(episode_state)

        self._before: tuple[Task, ...] = (*controllers, self.actuation, *self.actuation.groups)
        self._before += (Skidding(episode_state),) if episode_state.skidding else ()
        self._after: tuple[Task, ...] = (*batched(self._devices), *self._domains)
        # Looking for ticks in which nothing is due only pays where there are some.
        busy = episode_state.skidding or any(group.every_tick for group in self.actuation.groups)
        self._can_batch_steps = (
            self._plant.splits and not busy and not model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        )
        self._touching = [task for task in self._after if task.needs_contacts]
        self._gatherer = Gatherer(model, data, self.actuation)
        self._values = _NO_VALUES
        self._events: tuple[Event, ...] = ()

    def layout(self) -> Layout:
        episode_state, model = self.episode_state, self.episode_state.model
        return Layout(
            float(model.opt.timestep),
            *name_columns(model, self.actuation),
            bodies=names(model, "body", model.nbody),
            geoms=names(model, "geom", model.ngeom),
            flexes=names(model, "flex", model.nflex),
            endpoints=self.actuation.ids,
            inputs=tuple(sorted(episode_state.inputs, key=lambda name: (":" in name, name == RESET))),
            devices={task.source.id: task.source for task in self._devices},
            outputs=dict(episode_state.output_sources),
            domains={task.id: tuple(task.kernel.event_types) for task in self._domains},
        )

    def commit(self, parsed: list[tuple[str, Any]]) -> None:
        """Commit inputs for the step that comes next."""
        episode_state = self.episode_state
        episode_state.tick += 1
        for name, value in parsed:
            try:
                episode_state.inputs[name].commit(value)
            except Exception as error:
                raise self._failure(error, f"the input {name}") from error
        episode_state.tick -= 1

    def begin(self) -> None:
        """Complete the first boundary, with no step of the physics."""
        episode_state, task = self.episode_state, None
        try:
            if episode_state.state_changed:
                self._plant.forward()
                episode_state.state_changed = False
            episode_state.contacts = self._plant.contacts()
            self.actuation.measure()
            self._values = self._gatherer.values(episode_state.contacts)
            for task in self._after:
                task.run(episode_state.tick)
        except Exception as error:
            raise self._failure(error, task.name if task else "MuJoCo") from error
        self._end_events()

    def advance(self, steps: int) -> None:
        """The tick: controllers, transport, drivers, plant, Devices, Domains. It is one loop because calls are dear."""
        episode_state, before, after, touching = self.episode_state, self._before, self._after, self._touching
        integrate, settle, warnings = self._plant.integrate, self._plant.settle, self._plant.warnings
        detail, keep, outputs, events = (
            self.journal.detail,
            self.journal.open,
            episode_state.outputs,
            episode_state.events,
        )
        leap = self._plant.leap
        task: Task | None = None
        self._events = ()
        tick, last, leaps = episode_state.tick, episode_state.tick + steps, self._can_batch_steps and steps > 1
        try:
            while tick < last:
                episode_state.tick = tick = tick + 1
                if episode_state.state_changed:
                    task, episode_state.state_changed = None, False
                    self._plant.refresh()
                for task in before:
                    if task.due <= tick:
                        task.run(tick)
                task = None
                if leaps and (end := _last_quiet_tick(before, after, last)) > tick and (leaps := leap(end - tick)):
                    episode_state.tick = tick = end
                else:
                    integrate()
                    if any(warnings):
                        self._plant.check()
                if detail or (touching and any(each.due <= tick for each in touching)):
                    episode_state.contacts = self._plant.contacts()
                    self.actuation.measure()
                settle()
                if detail:
                    self._values = self._gatherer.values(episode_state.contacts)
                for task in after:
                    if task.due <= tick:
                        task.run(tick)
                if events:
                    self._end_events()
                if outputs and not keep:
                    outputs.clear()
        except Exception as error:
            raise self._failure(error, task.name if task else "MuJoCo") from error

    def frame(self, layout: Layout, inputs: tuple[ExternalInput, ...]) -> Frame:
        """Hand over the boundary that was just completed."""
        episode_state, journal = self.episode_state, self.journal
        outputs, samples, domains = tuple(episode_state.outputs), tuple(journal.samples), tuple(journal.domains)
        episode_state.outputs.clear()
        journal.samples.clear()
        journal.domains.clear()
        for sample in outputs + samples:
            sample.data.setflags(False)
        values, contacts = (self._values, episode_state.contacts) if journal.detail else (_NO_VALUES, plant.NO_CONTACTS)
        return Frame(layout, episode_state.tick, inputs, outputs, values, contacts, samples, self._events, domains)

    def _end_events(self) -> None:
        for domain in self._domains:
            domain.keep_events()
        self._events = tuple(self.episode_state.events)
        self.episode_state.events.clear()

    def _failure(self, error: Exception, culprit: str) -> RunError:
        tick = self.episode_state.tick
        when = f"at tick {tick} ({round(tick * self.episode_state.model.opt.timestep, 12)} s)"
        if isinstance(error, FibrilError):
            return RunError(f"{when}, {error}" if culprit == "MuJoCo" else f"{when}, {culprit} failed: {error}")
        return RunError.caused_by(error, f"{when}, {culprit} failed")


def _last_quiet_tick(before: tuple[Task, ...], after: tuple[Task, ...], last: int) -> int:
    """The physics can run on to the end of this tick with nothing else due in between."""
    for task in before:
        if task.due <= last:
            last = task.due - 1
    for task in after:
        if task.due < last:
            last = task.due
    return last


def _parse_reset(value: Any) -> None:
    if value not in (None, True, {}):
        raise InputError("a reset takes no value; leave it out")
