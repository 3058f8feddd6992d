"""The services of `simulation_interfaces`, by which other simulators are controlled too."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import mujoco
import numpy as np
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures

from fibril_simulation.errors import FibrilError, InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.clock import REWIND
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.services import Services
from fibril_simulation.ros_messages.transforms import WORLD
from fibril_simulation.run.stopping import StopRequest

_FEATURES = (
    "ENTITY_STATE_GETTING ENTITY_STATE_SETTING SIMULATION_RESET SIMULATION_RESET_TIME SIMULATION_RESET_STATE "
    "SIMULATION_STATE_GETTING SIMULATION_STATE_SETTING SIMULATION_STATE_PAUSE STEP_SIMULATION_SINGLE "
    "STEP_SIMULATION_MULTIPLE"
)
_MAX_PATTERN_CHARACTERS = 200


class _Refusal(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class StandardServices:
    """An entity is a named body. Its state is in the world frame."""

    def __init__(self, services: Services, host: SimulationHost, stop: StopRequest) -> None:
        self._host, self._stop, self._stopped_at = host, stop, -1
        self._entities = [name for name in host.plan.layout.bodies[1:] if not name.startswith("#")]
        services.offer(srv.GetSimulatorFeatures, "get_simulator_features", self._features)
        for type, name, handle in (
            (srv.GetSimulationState, "get_simulation_state", self._get_state),
            (srv.SetSimulationState, "set_simulation_state", self._set_state),
            (srv.StepSimulation, "step_simulation", self._step),
            (srv.ResetSimulation, "reset_simulation", self._reset),
            (srv.GetEntities, "get_entities", self._get_entities),
            (srv.GetEntityState, "get_entity_state", self._get_entity),
            (srv.SetEntityState, "set_entity_state", self._set_entity),
        ):
            services.offer(type, name, partial(_with_result, handle))

    def _features(self, _request: Any, response: Any) -> None:
        response.features.features = [getattr(SimulatorFeatures, name) for name in _FEATURES.split()]

    def _state(self) -> Any:
        if not self._host.paused:
            return SimulationState.STATE_PLAYING
        stopped = self._host.status().tick == self._stopped_at
        return SimulationState.STATE_STOPPED if stopped else SimulationState.STATE_PAUSED

    def _get_state(self, _request: Any, response: Any) -> None:
        response.state.state = self._state()

    def _set_state(self, request: Any, response: Any) -> None:
        wanted, now = request.state.state, self._state()
        if wanted == now:
            raise _Refusal(response.ALREADY_IN_TARGET_STATE, "it is in that state already")
        if wanted == SimulationState.STATE_PLAYING:
            self._host.resume()
        elif wanted == SimulationState.STATE_PAUSED and now == SimulationState.STATE_PLAYING:
            self._host.pause()
        elif wanted == SimulationState.STATE_STOPPED:
            self._host.pause()
            self._stopped_at = self._host.reset(REWIND).tick
        elif wanted == SimulationState.STATE_QUITTING:
            self._stop.set()
        else:
            raise _Refusal(response.INCORRECT_TRANSITION, f"there is no way from state {now} to {wanted}")

    def _step(self, request: Any, _response: Any) -> None:
        self._host.step(request.steps)

    def _reset(self, request: Any, _response: Any) -> None:
        scope = request.scope or request.SCOPE_ALL
        if scope & request.SCOPE_STATE:
            self._host.reset(REWIND if scope & request.SCOPE_TIME else "ros:reset_simulation")
        elif scope & request.SCOPE_TIME:
            raise _Refusal(Result.RESULT_FEATURE_UNSUPPORTED, "time is only reset together with the state")

    def _get_entities(self, request: Any, response: Any) -> None:
        filters = request.filters
        if filters.categories or filters.tags.tags or filters.bounds.type:
            raise _Refusal(Result.RESULT_FEATURE_UNSUPPORTED, "entities can only be filtered by name")
        if len(filters.filter) > _MAX_PATTERN_CHARACTERS:
            raise InputError(f"a filter may have {_MAX_PATTERN_CHARACTERS} characters at most")
        try:
            response.entities = list(filter(re.compile(filters.filter).search, self._entities))
        except re.error as error:
            raise InputError(f"the filter is no regular expression: {error}") from error

    def _body(self, name: str) -> int:
        if name not in self._entities:
            raise _Refusal(Result.RESULT_NOT_FOUND, no_such("body", name, self._entities))
        return self._host.plan.layout.bodies.index(name)

    def _get_entity(self, request: Any, response: Any) -> None:
        body, frame, model = self._body(request.entity), self._host.latest(), self._host.plan.model
        data, velocity = mujoco.MjData(model), np.zeros(6)
        data.qpos, data.qvel = frame.qpos, frame.qvel
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, velocity, False)
        state = response.state
        state.header.frame_id = WORLD
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(self._host.stamp(frame.tick), 10**9)
        for part, axes, values in (
            (state.pose.position, "xyz", frame.signal(f"body:{request.entity}.position")),
            (state.pose.orientation, "wxyz", frame.signal(f"body:{request.entity}.quaternion")),
            (state.twist.angular, "xyz", velocity[:3]),
            (state.twist.linear, "xyz", velocity[3:]),
        ):
            for axis, value in zip(axes, values.tolist(), strict=True):
                setattr(part, axis, value)

    def _set_entity(self, request: Any, response: Any) -> None:
        self._body(request.entity)
        state, input = request.state, f"body:{request.entity}/teleport"
        if state.header.frame_id not in ("", WORLD):
            raise _Refusal(Result.RESULT_FEATURE_UNSUPPORTED, "a state can only be set in the world frame")
        if input not in self._host.plan.inputs:
            raise InputError(f"{request.entity} has no free joint, so it cannot be moved")
        value: dict[str, list[float]] = {}
        # From version 2, a request says which parts of the state count.
        if getattr(request, "set_pose", True):
            value |= {"position": _of(state.pose.position), "quaternion": _of(state.pose.orientation, "wxyz")}
        if getattr(request, "set_twist", True):
            value |= {"linear_velocity": _of(state.twist.linear), "angular_velocity": _of(state.twist.angular)}
        try:
            self._host.commit(ExternalInput(input, value, "ros:set_entity_state"))
        except InputError as error:
            raise _Refusal(response.INVALID_POSE, str(error)) from error


def _of(message: Any, axes: str = "xyz") -> list[float]:
    return [getattr(message, axis) for axis in axes]


def _with_result(handle: Callable[[Any, Any], None], request: Any, response: Any) -> None:
    try:
        handle(request, response)
        response.result.result = Result.RESULT_OK
    except (_Refusal, FibrilError) as error:
        response.result.result = error.code if isinstance(error, _Refusal) else Result.RESULT_OPERATION_FAILED
        response.result.error_message = str(error)
