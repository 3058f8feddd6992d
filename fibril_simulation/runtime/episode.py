"""All that changes between one reset and the next, and the order of a tick."""

from __future__ import annotations

import copy
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.wiring import InputPort, RandomStreams, Wiring
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.frame import RESET, Event, ExternalInput, Frame
from fibril_simulation.layout import Layout
from fibril_simulation.runtime import plant
from fibril_simulation.runtime.actuation import Actuation
from fibril_simulation.runtime.columns import Gatherer, name_columns, names
from fibril_simulation.runtime.disturbances import open_disturbances
from fibril_simulation.runtime.journal import Journal
from fibril_simulation.runtime.modelling import CompiledScene
from fibril_simulation.runtime.roster import Roster
from fibril_simulation.runtime.rules import ControllerTask, DomainTask
from fibril_simulation.runtime.sensing import DeviceTask, batched
from fibril_simulation.runtime.skidding import Skidding
from fibril_simulation.runtime.timing import Task

_NO_VALUES = np.zeros(0)
_NO_VALUES.setflags(write=False)


class Episode:
    """Built at `tick` in the initial state. `begin` completes that boundary, and `advance` those after it."""

    def __init__(
        self, scene: CompiledScene, roster: Roster, streams: RandomStreams, services: dict[str, Any], tick: int
    ) -> None:
        model = copy.copy(scene.model)
        data = mujoco.MjData(model)
        mujoco.mj_copyData(data, model, scene.data)
        self._plant = plant.Plant(model, data)
        self._plant.forward()
        drivers = {each.id: each.settings.type for each in roster.actuators}
        self.wiring = wiring = Wiring(model, data, streams, services, tick, drivers)
        self.journal = Journal()
        wiring.add_input(InputPort(RESET, "reset", _parse_reset, lambda _: None))

        self._devices, controllers, self._domains = [], [], []
        for device in roster.devices:
            with device.building():
                self._devices.append(DeviceTask(device, wiring, self.journal))
        self.actuation = Actuation(roster.actuators, wiring)
        for controller in roster.controllers:
            with controller.building():
                controllers.append(ControllerTask(controller, wiring))
        for domain in roster.domains:
            with domain.building():
                self._domains.append(DomainTask(domain, wiring, self.journal))
        if all(kinds := [task.kernel.event_types for task in self._domains]):
            for domain, task in zip(roster.domains, self._domains, strict=True):
                with domain.building():
                    task.kernel.check_events([each for types in kinds for each in types])
        self.actuation.open_inputs()
        open_disturbances(wiring)

        self._before: tuple[Task, ...] = (*controllers, self.actuation, *self.actuation.groups)
        self._before += (Skidding(wiring),) if wiring.skidding else ()
        self._after: tuple[Task, ...] = (*batched(self._devices), *self._domains)
        # Looking for ticks in which nothing is due only pays where there are some.
        busy = wiring.skidding or any(group.every_tick for group in self.actuation.groups)
        self._has_lulls = (
            self._plant.splits and not busy and not model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        )
        self._touching = [task for task in self._after if task.needs_contacts]
        self._gatherer = Gatherer(model, data, self.actuation)
        self._values = _NO_VALUES
        self._events: tuple[Event, ...] = ()

    def layout(self) -> Layout:
        wiring, model = self.wiring, self.wiring.model
        return Layout(
            float(model.opt.timestep),
            *name_columns(model, self.actuation),
            bodies=names(model, "body", model.nbody),
            geoms=names(model, "geom", model.ngeom),
            flexes=names(model, "flex", model.nflex),
            endpoints=self.actuation.ids,
            inputs=tuple(sorted(wiring.inputs, key=lambda name: (":" in name, name == RESET))),
            devices={task.source.id: task.source for task in self._devices},
            outputs=dict(wiring.output_sources),
            domains={task.id: tuple(task.kernel.event_types) for task in self._domains},
        )

    def commit(self, parsed: list[tuple[str, Any]]) -> None:
        """Commit inputs for the step that comes next."""
        wiring = self.wiring
        wiring.tick += 1
        for name, value in parsed:
            try:
                wiring.inputs[name].commit(value)
            except Exception as error:
                raise self._failure(error, f"the input {name}") from error
        wiring.tick -= 1

    def begin(self) -> None:
        """Complete the first boundary, with no step of the physics."""
        wiring, task = self.wiring, None
        try:
            if wiring.state_changed:
                self._plant.forward()
                wiring.state_changed = False
            wiring.contacts = self._plant.contacts()
            self.actuation.measure()
            self._values = self._gatherer.values(wiring.contacts)
            for task in self._after:
                task.run(wiring.tick)
        except Exception as error:
            raise self._failure(error, task.name if task else "MuJoCo") from error
        self._end_events()

    def advance(self, steps: int) -> None:
        """The tick: controllers, transport, drivers, plant, Devices, Domains. It is one loop because calls are dear."""
        wiring, before, after, touching = self.wiring, self._before, self._after, self._touching
        integrate, settle, warnings = self._plant.integrate, self._plant.settle, self._plant.warnings
        detail, keep, outputs, events = self.journal.detail, self.journal.open, wiring.outputs, wiring.events
        leap = self._plant.leap
        task: Task | None = None
        self._events = ()
        tick, last, leaps = wiring.tick, wiring.tick + steps, self._has_lulls and steps > 1
        try:
            while tick < last:
                wiring.tick = tick = tick + 1
                if wiring.state_changed:
                    task, wiring.state_changed = None, False
                    self._plant.refresh()
                for task in before:
                    if task.due <= tick:
                        task.run(tick)
                task = None
                if leaps and (end := _last_quiet_tick(before, after, last)) > tick and (leaps := leap(end - tick)):
                    wiring.tick = tick = end
                else:
                    integrate()
                    if any(warnings):
                        self._plant.check()
                if detail or (touching and any(each.due <= tick for each in touching)):
                    wiring.contacts = self._plant.contacts()
                    self.actuation.measure()
                settle()
                if detail:
                    self._values = self._gatherer.values(wiring.contacts)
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
        wiring, journal = self.wiring, self.journal
        outputs, samples, domains = tuple(wiring.outputs), tuple(journal.samples), tuple(journal.domains)
        wiring.outputs.clear()
        journal.samples.clear()
        journal.domains.clear()
        for sample in outputs + samples:
            sample.data.setflags(False)
        values, contacts = (self._values, wiring.contacts) if journal.detail else (_NO_VALUES, plant.NO_CONTACTS)
        return Frame(layout, wiring.tick, inputs, outputs, values, contacts, samples, self._events, domains)

    def _end_events(self) -> None:
        for domain in self._domains:
            domain.keep_events()
        self._events = tuple(self.wiring.events)
        self.wiring.events.clear()

    def _failure(self, error: Exception, culprit: str) -> RunError:
        tick = self.wiring.tick
        when = f"at tick {tick} ({round(tick * self.wiring.model.opt.timestep, 12)} s)"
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
