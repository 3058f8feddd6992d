"""The Episode: everything that changes between one reset and the next, and the order of a tick."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState, InputPort, RandomStreams
from fibril_simulation.engine.actuation import Actuation
from fibril_simulation.engine.columns import ValueGatherer, free_joints, name_columns, object_names
from fibril_simulation.engine.component_specs import ComponentSpecs
from fibril_simulation.engine.delivery_limits import max_ages, output_devices
from fibril_simulation.engine.disturbances import add_disturbance_inputs
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.inputs import CheckedInput
from fibril_simulation.engine.limit_watch import LimitWatch
from fibril_simulation.engine.lockstep_reports import add_lockstep_reports
from fibril_simulation.engine.modelling import CompiledScene
from fibril_simulation.engine.periodic_tasks import ControllerTask, DomainTask
from fibril_simulation.engine.plant import NO_CONTACTS, Plant
from fibril_simulation.engine.rollers import Rollers
from fibril_simulation.engine.sensing import DeviceTask, batched
from fibril_simulation.engine.skidding import Skidding
from fibril_simulation.engine.spawning import add_objects
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import Task
from fibril_simulation.engine.watchdog import Watchdogs
from fibril_simulation.errors import FibrilError, InputError, RunError
from fibril_simulation.frame import RESET, REWIND_CLOCK, Event, ExternalInput, Frame
from fibril_simulation.layout import Layout
from fibril_simulation.model.collision_filter import contact_rules
from fibril_simulation.record import freeze
from fibril_simulation.trace.incidents import split_events

_NO_VALUES = np.zeros(0)
_NO_VALUES.setflags(write=False)


class Episode:
    """The model's state and every component's kernel. A reset builds a new Episode, so no state can survive it.

    It is built at `tick`, in the initial state. `begin` completes that tick, and `advance` runs the later ones.
    """

    def __init__(
        self, scene: CompiledScene, specs: ComponentSpecs, streams: RandomStreams, services: dict[str, Any], tick: int
    ) -> None:
        model = copy.copy(scene.model)
        data = mujoco.MjData(model)
        mujoco.mj_copyData(data, model, scene.data)
        self._specs, self._scene = specs, scene
        self._plant = Plant(model, data)
        self._plant.forward()
        drivers = {actuator.id: actuator.settings.type for actuator in specs.actuators}
        belts = [actuator.id for actuator in specs.actuators if actuator.settings.runs_belt]
        self.state = state = EpisodeState(model, data, streams, services, tick, drivers, belts, scene.scenery_joints)
        state.is_released_run = specs.is_released_run
        self.records = TickRecords()
        self.engine_events = EngineEvents(state, self.records)
        self.controller_watchdogs = Watchdogs("controller", self.engine_events)
        self.driver_watchdogs = Watchdogs("actuator", self.engine_events)
        state.add_input(InputPort(RESET, "reset", _parse_reset, lambda _: None))
        state.add_input(InputPort(REWIND_CLOCK, "reset", _parse_reset, lambda _: None))

        # Drivers may read Devices, and controllers claim endpoints, so the order of building matters.
        self._devices = self._build_devices(specs)
        self.actuation = Actuation(specs.actuators, state, self.driver_watchdogs, self.engine_events)
        controllers = self._build_controllers(specs)
        self._domains = self._build_domains(specs)
        self._check_event_data(specs)
        self.actuation.add_command_inputs()
        add_disturbance_inputs(state)
        add_lockstep_reports(state, self.engine_events, specs.has_lockstep)
        walkers = add_objects(state, scene.objects, self.engine_events)

        self._before_physics = (*walkers, *self._tasks_before_physics(controllers))
        self._after_physics: tuple[Task, ...] = (*batched(self._devices, self.records), *self._domains)
        self._limit_watch = LimitWatch(state, self.actuation, self.engine_events)
        self._after_physics_watched = self._after_physics
        if self._limit_watch.is_needed:
            self._after_physics_watched = (self._limit_watch, *self._after_physics)
        self._contact_readers = [task for task in self._after_physics if task.needs_contacts]
        # Looking for ticks in which nothing is due only pays if there are some.
        always_busy = state.skidding or state.rollers or any(group.every_tick for group in self.actuation.groups)
        self._can_batch_steps = self._plant.can_batch_steps and not always_busy
        self._gatherer = ValueGatherer(model, data, self.actuation)
        self._values = _NO_VALUES
        self._domain_events: tuple[Event, ...] = ()

    def layout(self) -> Layout:
        """The names of everything in this Episode's Frames. They are the same for every Episode of a Plan."""
        state, model = self.state, self.state.model
        devices = {task.source.id: task.source for task in self._devices}
        return Layout(
            float(model.opt.timestep),
            *name_columns(model, self.actuation),
            bodies=object_names(model, "body", model.nbody),
            geoms=object_names(model, "geom", model.ngeom),
            flexes=object_names(model, "flex", model.nflex),
            endpoints=self.actuation.ids,
            # Commands come first, then the reset, then faults and disturbances.
            inputs=tuple(sorted(state.inputs, key=lambda name: (":" in name, name == RESET))),
            devices=devices,
            outputs=dict(state.output_sources),
            domains={task.id: tuple(task.kernel.event_types) for task in self._domains},
            engine_events=self.engine_events.types(),
            contact_rules=contact_rules(self._scene.model),  # with every object present
            free_joints=free_joints(model),
            max_ages=max_ages(self._specs, devices, state.output_sources),
            output_devices=output_devices(state),
            event_data={task.id: freeze(task.kernel.event_data) for task in self._domains},
        )

    def commit(self, inputs: Sequence[CheckedInput]) -> None:
        """Hand inputs to their components. They count as part of the next physics step."""
        state = self.state
        state.committing = True
        for checked in inputs:
            try:
                state.inputs[checked.id].commit(checked.parsed)
            except Exception as error:
                raise self._failure(error, f"the input {checked.id}") from error
        state.committing = False

    def begin(self) -> None:
        """Complete the Episode's first tick. Devices and Domains run, and the physics does not step."""
        state = self.state
        state.has_begun = True
        task: Task | None = None
        try:
            if state.state_changed:
                self._plant.forward()
                state.state_changed = False
            state.contacts = self._plant.contacts()
            self.actuation.measure()
            self._values = self._gatherer.values(state.contacts)
            for task in self._after_physics_watched:
                task.run(state.tick)
        except Exception as error:
            raise self._failure(error, task.name if task else None) from error
        self._collect_domain_events()

    def advance(self, steps: int) -> None:
        """Run ticks. Each has these stages: controllers, transports, drivers, the plant, Devices and Domains.

        The stages are inlined, and attributes are read into locals, to avoid a call for each stage of each tick.
        """
        state, plant = self.state, self._plant
        before, after, contact_readers = self._before_physics, self._after_physics, self._contact_readers
        integrate, settle, warnings = plant.integrate, plant.settle, plant.warnings
        detail, makes_frame = self.records.detail, self.records.makes_frame
        outputs, events = state.outputs, state.events
        batching = self._can_batch_steps and steps > 1
        tick = state.tick
        last = tick + steps
        if makes_frame or self.records.history is not None:
            after = self._after_physics_watched
            if self._limit_watch.last_tick != tick and self._limit_watch.is_needed:
                self._limit_watch.catch_up(tick)
        task: Task | None = None  # The task that is running, to name in an error. None is MuJoCo.
        self._domain_events = ()
        try:
            while tick < last:
                tick += 1
                state.tick = tick
                if state.state_changed:
                    task = None
                    state.state_changed = False
                    plant.refresh()
                for task in before:
                    if task.due <= tick:
                        task.run(tick)

                task = None
                if batching and (end := _last_idle_tick(before, after, last)) > tick:
                    if plant.integrate_many(end - tick + 1):
                        state.tick = tick = end
                    else:
                        # MuJoCo warned on the way. Single steps will find the tick at which it did.
                        batching = False
                        integrate()
                        plant.check()
                else:
                    integrate()
                    if any(warnings):
                        plant.check()
                if detail or (contact_readers and any(reader.due <= tick for reader in contact_readers)):
                    state.contacts = plant.contacts()
                    self.actuation.measure()
                settle()
                if detail:
                    self._values = self._gatherer.values(state.contacts)

                for task in after:
                    if task.due <= tick:
                        task.run(tick)
                if events:
                    self._collect_domain_events()
                if outputs and not makes_frame:
                    outputs.clear()
        except Exception as error:
            raise self._failure(error, task.name if task else None) from error

    def wait_for_samples(self) -> None:
        """Wait until the samples that are read in the background, for the Frame or the History, are filled in."""
        try:
            while self.records.pending:
                self.records.pending.pop().done.result()
        except Exception as error:
            raise self._failure(error, "a Device") from error

    def frame(self, layout: Layout, inputs: tuple[ExternalInput, ...]) -> Frame:
        """The Frame of the tick that was just completed. Call it once for each tick."""
        state, records = self.state, self.records
        outputs, samples, domains = tuple(state.outputs), tuple(records.samples), tuple(records.domains)
        state.outputs.clear()
        records.samples.clear()
        records.domains.clear()
        for sample in outputs + samples:
            sample.data.setflags(False)  # This is `write`. As a keyword it costs more.
        events = self._domain_events
        incidents: tuple[Event, ...] = ()
        if records.engine_events:
            events, incidents = split_events((*records.engine_events, *events))
            records.engine_events.clear()
        values, contacts = (self._values, state.contacts) if records.detail else (_NO_VALUES, NO_CONTACTS)
        pending = tuple(records.pending)
        records.pending.clear()
        return Frame(
            layout, state.tick, inputs, outputs, values, contacts, samples, events, domains, incidents, pending
        )

    def _build_devices(self, specs: ComponentSpecs) -> list[DeviceTask]:
        tasks = []
        for spec in specs.devices:
            with spec.building():
                tasks.append(DeviceTask(spec, self.state, self.records, self.engine_events))
        return tasks

    def _build_controllers(self, specs: ComponentSpecs) -> list[ControllerTask]:
        tasks = []
        for spec in specs.controllers:
            with spec.building():
                tasks.append(ControllerTask(spec, self.state, self.controller_watchdogs, self.engine_events))
        return tasks

    def _build_domains(self, specs: ComponentSpecs) -> list[DomainTask]:
        tasks = []
        for spec in specs.domains:
            with spec.building():
                tasks.append(DomainTask(spec, self.state, self.records))
        # A Domain that declares no event types may emit any, so then no name can be refused.
        if all(task.kernel.event_types for task in tasks):
            known = [event_type for task in tasks for event_type in task.kernel.event_types]
            for spec, task in zip(specs.domains, tasks, strict=True):
                with spec.building():
                    task.kernel.check_events(known)
        return tasks

    def _check_event_data(self, specs: ComponentSpecs) -> None:
        types = {task.id: tuple(task.kernel.event_types) for task in self._domains}
        data = {task.id: freeze(task.kernel.event_data) for task in self._domains}
        for domain, task in zip(specs.domains, self._domains, strict=True):
            with domain.building():
                task.kernel.check_event_data(types, data)

    def _tasks_before_physics(self, controllers: Sequence[ControllerTask]) -> tuple[Task, ...]:
        tasks: list[Task] = [controller.transport for controller in controllers]
        if self.controller_watchdogs.timers:
            tasks.append(self.controller_watchdogs)
        tasks += [*controllers, self.actuation]
        if self.driver_watchdogs.timers:
            tasks.append(self.driver_watchdogs)
        if self.state.rollers:
            tasks.append(Rollers(self.state))
        tasks += self.actuation.groups
        if self.state.skidding:
            tasks.append(Skidding(self.state))
        return tuple(tasks)

    def _collect_domain_events(self) -> None:
        for domain in self._domains:
            domain.keep_unseen_events()
        self._domain_events = tuple(self.state.events)
        self.state.events.clear()
        if self._domain_events and self.records.history is not None and not self.records.makes_frame:
            self.records.history.add(self.state.tick, (), self._domain_events)

    def _failure(self, error: Exception, culprit: str | None) -> RunError:
        """The error that ends the run. `culprit` names what raised it, and None is the physics."""
        tick = self.state.frame_tick
        when = f"at tick {tick} ({round(tick * self.state.model.opt.timestep, 12)} s)"
        if culprit is None and isinstance(error, RunError):
            return type(error)(f"{when}, {error}")
        if isinstance(error, FibrilError):
            return RunError(f"{when}, {culprit or 'MuJoCo'} failed: {error}")
        return RunError.caused_by(error, f"{when}, {culprit or 'MuJoCo'} failed")


def _last_idle_tick(before: tuple[Task, ...], after: tuple[Task, ...], last: int) -> int:
    """The last tick, up to `last`, that the physics can reach before any task has to run."""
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
