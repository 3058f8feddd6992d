"""The services of `simulation_interfaces` that list, read and move entities. An entity is a named body."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import re2
from geometry_msgs.msg import Vector3
from simulation_interfaces import srv
from simulation_interfaces.msg import Bounds, EntityState

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.model.parking import is_absent
from fibril_simulation.ros.posed_model import PosedModel
from fibril_simulation.ros.services import Services
from fibril_simulation.ros.standard_results import FEATURE_UNSUPPORTED, NOT_FOUND, Refusal, offer_with_result
from fibril_simulation.ros_messages.transforms import WORLD

MAX_PATTERN_CHARACTERS = 200

_INVALID_POSE = 101


class EntityServices:
    """States are in the world frame. An entity's bounds cover its own geoms and those of the bodies below it."""

    def __init__(self, services: Services, host: SimulationHost) -> None:
        self._host = host
        names = host.plan.layout.bodies
        self._bodies = {name: body for body, name in enumerate(names) if body > 0 and not name.startswith("#")}
        self._given_names: dict[int, str] = {}
        offer_with_result(services, srv.GetEntities, "get_entities", self._get_entities)
        offer_with_result(services, srv.GetEntitiesStates, "get_entities_states", self._get_entities_states)
        offer_with_result(services, srv.GetEntityState, "get_entity_state", self._get_entity_state)
        offer_with_result(services, srv.GetEntityBounds, "get_entity_bounds", self._get_entity_bounds)
        offer_with_result(services, srv.SetEntityState, "set_entity_state", self._set_entity_state)

    def present_state(self) -> PosedModel:
        return PosedModel(self._host.plan.model, self._host.latest())

    def present(self, posed: PosedModel) -> dict[str, int]:
        """The body of each entity, by name. Absent objects are no entities, and lose the names they were given."""
        absent = is_absent(posed.positions)
        given = self._given_names = {body: name for body, name in self._given_names.items() if not absent[body]}
        return {given.get(body, name): body for name, body in self._bodies.items() if not absent[body]}

    def rename(self, body: int, name: str) -> None:
        """Let these services call a spawned object by the name that a client gave it."""
        self._given_names = {**self._given_names, body: name}

    def find(self, name: str, posed: PosedModel) -> int:
        present = self.present(posed)
        body = present.get(name, self._bodies.get(name))
        if body is None:
            raise Refusal(NOT_FOUND, no_such("body", name, present))
        if is_absent(posed.positions[body]):
            raise Refusal(NOT_FOUND, f"{name} is absent; spawn it first")
        return body

    def _get_entities(self, request: Any, response: Any) -> None:
        response.entities = self._matching(request.filters, self.present_state())

    def _get_entities_states(self, request: Any, response: Any) -> None:
        posed = self.present_state()
        response.entities = self._matching(request.filters, posed)
        bodies = self.present(posed)
        response.states = [self._state_of(bodies[name], posed) for name in response.entities]

    def _get_entity_state(self, request: Any, response: Any) -> None:
        posed = self.present_state()
        response.state = self._state_of(self.find(request.entity, posed), posed)

    def _get_entity_bounds(self, request: Any, response: Any) -> None:
        posed = self.present_state()
        lower, upper = posed.own_bounds(self.find(request.entity, posed))
        response.bounds.type = Bounds.TYPE_BOX
        response.bounds.points = [_filled(Vector3(), corner) for corner in (upper, lower)]

    def _set_entity_state(self, request: Any, _response: Any) -> None:
        body = self.find(request.entity, self.present_state())
        state, input_id = request.state, f"body:{self._host.plan.layout.bodies[body]}/teleport"
        if state.header.frame_id not in ("", WORLD):
            raise Refusal(FEATURE_UNSUPPORTED, "a state can only be set in the world frame")
        if input_id not in self._host.plan.inputs:
            raise InputError(f"{request.entity} has no free joint, so it cannot be moved")
        value: dict[str, list[float]] = {}
        # From version 2 of the package, a request says which parts of the state count.
        if getattr(request, "set_pose", True):
            value["position"] = _numbers(state.pose.position)
            value["quaternion"] = _numbers(state.pose.orientation, "wxyz")
        if getattr(request, "set_twist", True):
            value["linear_velocity"] = _numbers(state.twist.linear)
            value["angular_velocity"] = _numbers(state.twist.angular)
            if self._host.plan.model.body_mocapid[body] >= 0 and any(
                value["linear_velocity"] + value["angular_velocity"]
            ):
                raise InputError(f"{request.entity} is not moved by physics, so its twist must be zero")
        try:
            self._host.commit(ExternalInput(input_id, value, "ros:set_entity_state"))
        except InputError as error:
            raise Refusal(_INVALID_POSE, str(error)) from error

    def _matching(self, filters: Any, posed: PosedModel) -> list[str]:
        if filters.categories or filters.tags.tags:
            raise Refusal(FEATURE_UNSUPPORTED, "entities have no categories or tags; filter by name or by bounds")
        pattern = _compiled(filters.filter)
        overlaps = _overlap_test(filters.bounds, posed)
        return [name for name, body in self.present(posed).items() if pattern.search(name) and overlaps(body)]

    def _state_of(self, body: int, posed: PosedModel) -> Any:
        state = EntityState()
        state.header.frame_id = WORLD
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(self._host.stamp(posed.tick), 10**9)
        angular, linear = posed.velocity(body)
        _filled(state.pose.position, posed.positions[body])
        _filled(state.pose.orientation, posed.orientations[body], "wxyz")
        _filled(state.twist.angular, angular)
        _filled(state.twist.linear, linear)
        return state


def _compiled(pattern: str) -> Any:
    """RE2 knows POSIX's classes, such as `[[:digit:]]`, and no pattern can make it slow."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise InputError(f"a filter may have {MAX_PATTERN_CHARACTERS} characters at most")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise InputError(f"the filter is no POSIX extended regular expression: {reason}") from error


def _overlap_test(bounds: Any, posed: PosedModel) -> Callable[[int], bool]:
    """Whether a body overlaps the bounds of a filter, which are in the world frame."""
    if bounds.type == Bounds.TYPE_EMPTY:
        return lambda _body: True
    if bounds.type not in (Bounds.TYPE_SPHERE, Bounds.TYPE_BOX):
        raise Refusal(FEATURE_UNSUPPORTED, "the bounds of a filter can be a sphere or a box")
    points = np.array([_numbers(point) for point in bounds.points])
    if len(points) != 2 or np.isnan(points).any():
        raise InputError("bounds take two points: a box's opposite corners, or a sphere's centre and its radius as x")
    if bounds.type == Bounds.TYPE_BOX:
        return posed.overlaps_box(points.min(axis=0), points.max(axis=0))
    if points[1, 0] < 0:
        raise InputError("a sphere's radius must not be negative")
    return posed.overlaps_sphere(points[0], float(points[1, 0]))


def _numbers(message: Any, axes: str = "xyz") -> list[float]:
    return [getattr(message, axis) for axis in axes]


def _filled(message: Any, values: Array, axes: str = "xyz") -> Any:
    for axis, value in zip(axes, values.tolist(), strict=True):
        setattr(message, axis, value)
    return message
