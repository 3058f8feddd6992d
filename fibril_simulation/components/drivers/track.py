"""`type: track`: a rigid link whose surface moves, as a continuous track's or a conveyor's does."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import mujoco
import numpy as np
from pydantic import field_validator

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.driver import Bound, Driver, DriverKernel, Endpoint, Fault, setting
from fibril_simulation.components.api.editor import ModelEditor
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.manifest.settings import Positive, Vector
from fibril_simulation.model.sleeping import can_sleep
from fibril_simulation.portable_math import matrix_times_vector

# The drive fades at contacts on the link's side: where the sine between the normal and the axis is below this.
_SIDE_SINE = 0.3
# Friction is soft in MuJoCo. At its default ratio of 1, a track with few contacts creeps down a slope at 2 mm/s.
_MIN_IMPRATIO = 10


class Track(Driver):
    """A driven surface. The command is its speed in m/s. At each contact the link is driven along axis × normal."""

    targets: ClassVar[tuple[str, ...]] = ("body",)
    runs_belt: ClassVar[bool] = True

    axis: Vector = (0, 1, 0)
    """The axis of the sprockets, in the body's frame. With +y, a positive speed drives toward +x."""
    max_velocity: Positive | None = None
    max_acceleration: Positive | None = None

    @field_validator("axis")
    @classmethod
    def _is_a_direction(cls, axis: Vector) -> Vector:
        if math.hypot(*axis) < 1e-9:
            raise ValueError("the axis is zero; give that of the sprockets, such as [0, 1, 0]")
        return axis

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        return "velocity"

    def edit(self, editor: ModelEditor) -> None:
        option = editor.spec.option
        option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        option.impratio = max(option.impratio, _MIN_IMPRATIO)

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        for endpoint in endpoints:
            _check(endpoint)
        return _Kernel(endpoints)


def belt_state(context: PlantContext, endpoint_id: str) -> Array:
    """A belt's travel, speed and force, as a live view."""
    return context.endpoint_state(endpoint_id)


def _check(endpoint: Endpoint[Track]) -> None:
    """Refuse a body or physics options with which a track cannot work."""
    model, warn = endpoint.context.model, endpoint.context.warn
    option = model.opt
    own = model.geom_bodyid == endpoint.body
    paired = np.isin(np.arange(model.ngeom), (model.pair_geom1, model.pair_geom2))
    solid = own & (((model.geom_contype | model.geom_conaffinity) != 0) | paired)
    if not solid.any():
        raise endpoint.refuse("this body has no collision geometry to drive with; give it some", "body")
    if endpoint.driver.rate is not None:
        raise endpoint.refuse("a track acts in every tick; remove the rate", "driver.rate")
    if int(option.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
        raise endpoint.refuse("a track cannot work under RK4; set `physics: {integrator: implicitfast}`", "driver")
    for flag in ("contact", "constraint"):
        if option.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")):
            raise endpoint.refuse(f"a track drives by contact; set `physics: {{flag: {{{flag}: enable}}}}`", "driver")
    if can_sleep(model):
        raise endpoint.refuse("a track cannot wake sleeping bodies; set `physics: {flag: {sleep: disable}}`", "driver")
    endpoint.context.let_skid(endpoint.body, "driver")
    if (model.geom_condim[solid] < 3).all() or not model.geom_friction[solid, 0].any():
        warn("this body has no friction of its own to drive with; give its geoms a condim of 3 and friction", "body")


class _Belt:
    def __init__(self, endpoint: Endpoint[Track]) -> None:
        self.state = belt_state(endpoint.context, endpoint.context.id)
        self.rotation = endpoint.context.data.xmat[endpoint.body].reshape(3, 3)
        self.axis = np.divide(endpoint.driver.axis, math.hypot(*endpoint.driver.axis))
        # Nearly every axis is one of the body's own, and so a column of its rotation. Reading that is quicker.
        (columns,) = np.nonzero(self.axis == 1)
        is_column = len(columns) == 1 and np.count_nonzero(self.axis) == 1
        self._column = self.rotation[:, columns[0]] if is_column else None

    def world_axis(self) -> list[float]:
        axis = matrix_times_vector(self.rotation, self.axis) if self._column is None else self._column
        numbers: list[float] = axis.tolist()
        return numbers


class _Kernel(DriverKernel):
    """All tracks of a run, so that the speeds of two which touch add up. `applied` is each belt's speed."""

    def __init__(self, endpoints: Sequence[Endpoint[Track]]) -> None:
        context = endpoints[0].context
        self._model, self._data, self._timestep = context.model, context.data, context.timestep
        self._belts = [_Belt(each) for each in endpoints]
        by_body = {each.body: index for index, each in enumerate(endpoints)}
        self._belt_of = {geom: by_body[body] for geom, body in enumerate(self._model.geom_bodyid) if body in by_body}
        self._top_speed = setting(endpoints, "max_velocity", np.inf)
        self._allowed = self._top_speed.tolist()
        self._ramp = (setting(endpoints, "max_acceleration", np.inf) * context.timestep).tolist()
        self._driven: list[tuple[int, int, float, float]] = []
        """A contact, a belt, and the belt's drive direction along the contact's two tangents."""
        self.target, self.applied = np.zeros((2, len(endpoints)))
        self._model.flg_surfacevel = True
        context.state_changed()

    def set_fault(self, index: int, fault: Fault) -> None:
        """Outside forces cannot turn a belt, so a limp one slows to a stop. A jammed one stops at once."""
        self._allowed[index] = self._top_speed[index] if fault == "none" else 0.0
        if fault == "jam":
            self.applied[index] = 0

    def apply(self) -> None:
        speeds = []
        for belt, target, speed, top, ramp in zip(
            self._belts, self.target.tolist(), self.applied.tolist(), self._allowed, self._ramp, strict=True
        ):
            wanted = max(-top, min(target, top))
            new_speed = max(speed - ramp, min(wanted, speed + ramp))
            speeds.append(new_speed)
            belt.state[0] += new_speed * self._timestep
            belt.state[1] = new_speed
        self.applied[:] = speeds
        self._driven = self._directions()
        if not self._driven:
            return
        surface = self._data.contact.surfacevel
        for contact, index, first, second in self._driven:
            surface[contact, 0] -= speeds[index] * first
            surface[contact, 1] -= speeds[index] * second
        mujoco.mj_referenceConstraint(self._model, self._data)

    def _directions(self) -> list[tuple[int, int, float, float]]:
        contacts, belt_of = self._data.contact, self._belt_of
        sides = [
            (contact, belt_of[geom])
            for contact, geoms in enumerate(contacts.geom.tolist())
            for geom in geoms
            if geom in belt_of
        ]
        if not sides:
            return []
        axes = [belt.world_axis() for belt in self._belts]
        frames = contacts.frame.tolist()
        driven = []
        for contact, belt in sides:
            (x, y, z), frame = axes[belt], frames[contact]
            # In a right-handed frame (n, t1, t2), axis × n is (axis · t2) t1 − (axis · t1) t2.
            first = x * frame[6] + y * frame[7] + z * frame[8]
            second = -x * frame[3] - y * frame[4] - z * frame[5]
            length = max(math.hypot(first, second), _SIDE_SINE)
            driven.append((contact, belt, first / length, second / length))
        return driven

    def force(self) -> Array:
        forces, wrench = np.zeros(len(self._belts)), np.zeros(6)
        for contact, belt, first, second in self._driven:
            mujoco.mj_contactForce(self._model, self._data, contact, wrench)
            forces[belt] += wrench[1] * first + wrench[2] * second
        return forces

    def bounds(self, index: int) -> Iterable[Bound]:
        if math.isfinite(self._top_speed[index]):
            top = self._top_speed[index]
            yield Bound.beyond(self.target, index, -top, top).of("speed", "max_velocity")

    def units(self, index: int) -> tuple[str, str, str]:
        return "m/s", "m/s", "N"
