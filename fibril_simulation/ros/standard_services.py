"""The services of `simulation_interfaces` that control the run. Gazebo and Isaac Sim are controlled by them too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from simulation_interfaces import action, srv
from simulation_interfaces.msg import SimulationState

from fibril_simulation.errors import InputError
from fibril_simulation.frame import REWIND_CLOCK, ExternalInput
from fibril_simulation.host.clock import REWIND
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.entities import EntityServices
from fibril_simulation.ros.services import Services
from fibril_simulation.ros.spawning import SpawningServices
from fibril_simulation.ros.standard_results import OK, Refusal, offer_with_result, set_failure
from fibril_simulation.run.stopping import StopRequest

# All that is served, by the names and numbers of `SimulatorFeatures`.
_FEATURES = {
    "SPAWNING": 0,
    "DELETING": 1,
    "ENTITY_BOUNDS": 5,
    "ENTITY_BOUNDS_BOX": 6,
    "ENTITY_STATE_GETTING": 10,
    "ENTITY_STATE_SETTING": 11,
    "SPAWNABLES": 14,
    "SIMULATION_RESET": 20,
    "SIMULATION_RESET_TIME": 21,
    "SIMULATION_RESET_STATE": 22,
    "SIMULATION_RESET_SPAWNED": 23,
    "SIMULATION_STATE_GETTING": 24,
    "SIMULATION_STATE_SETTING": 25,
    "SIMULATION_STATE_PAUSE": 26,
    "STEP_SIMULATION_SINGLE": 31,
    "STEP_SIMULATION_MULTIPLE": 32,
    "STEP_SIMULATION_ACTION": 33,
}
_ALREADY_IN_TARGET_STATE = 101
_INCORRECT_TRANSITION = 103


class StandardServices:
    """Building it offers every service and action of `simulation_interfaces` that the node has."""

    def __init__(self, services: Services, host: SimulationHost, stop: StopRequest) -> None:
        self._host, self._stop = host, stop
        self._stopped_at_tick = -1
        services.offer(srv.GetSimulatorFeatures, "get_simulator_features", self._features, _explain_no_features)
        offer_with_result(services, srv.GetSimulationState, "get_simulation_state", self._get_state)
        offer_with_result(services, srv.SetSimulationState, "set_simulation_state", self._set_state)
        offer_with_result(services, srv.StepSimulation, "step_simulation", self._step)
        offer_with_result(services, srv.ResetSimulation, "reset_simulation", self._reset)
        services.offer_action(
            action.SimulateSteps, "simulate_steps", check=lambda _goal: None, start=self._start_steps, fail=set_failure
        )
        self._spawning = SpawningServices(services, host, EntityServices(services, host))

    def _features(self, _request: Any, response: Any) -> None:
        response.features.features = list(_FEATURES.values())

    def _state(self) -> Any:
        if not self._host.paused:
            return SimulationState.STATE_PLAYING
        if self._host.tick == self._stopped_at_tick:
            return SimulationState.STATE_STOPPED
        return SimulationState.STATE_PAUSED

    def _get_state(self, _request: Any, response: Any) -> None:
        response.state.state = self._state()

    def _set_state(self, request: Any, _response: Any) -> None:
        wanted, now = request.state.state, self._state()
        if wanted == now:
            raise Refusal(_ALREADY_IN_TARGET_STATE, "the simulation is in that state already")
        if wanted == SimulationState.STATE_PLAYING:
            self._host.resume()
        elif wanted == SimulationState.STATE_PAUSED and now == SimulationState.STATE_PLAYING:
            self._host.pause()
        elif wanted == SimulationState.STATE_STOPPED:
            self._host.pause()
            self._stopped_at_tick = self._host.reset(REWIND).tick
        elif wanted == SimulationState.STATE_QUITTING:
            self._stop.set()
        else:
            raise Refusal(_INCORRECT_TRANSITION, f"the simulation cannot go from state {now} to state {wanted}")

    def _step(self, request: Any, _response: Any) -> None:
        self._host.step(request.steps)

    def _start_steps(self, handle: Any) -> Callable[[], Any]:
        if not self._host.paused:
            raise InputError("the simulation is running; pause it before stepping")
        return partial(self._simulate_steps, handle)

    def _simulate_steps(self, handle: Any) -> Any:
        steps, completed = handle.request.steps, 0
        while completed < steps and not handle.is_cancel_requested:
            self._host.step()
            completed += 1
            feedback = action.SimulateSteps.Feedback(completed_steps=completed, remaining_steps=steps - completed)
            handle.publish_feedback(feedback)
        result = action.SimulateSteps.Result()
        if completed < steps:
            set_failure(result, InputError(f"cancelled after {completed} of {steps} steps"))
            handle.canceled()
        else:
            result.result.result = OK
            handle.succeed()
        return result

    def _reset(self, request: Any, _response: Any) -> None:
        scope = request.scope or request.SCOPE_ALL
        if scope & request.SCOPE_STATE:
            self._host.reset(REWIND if scope & request.SCOPE_TIME else "ros:reset_simulation")
            return
        if scope & request.SCOPE_SPAWNED:
            self._spawning.delete_spawned()
        if scope & request.SCOPE_TIME:
            self._host.commit(ExternalInput(REWIND_CLOCK, None, "ros:reset_simulation"))


def _explain_no_features(response: Any, error: Exception) -> None:
    response.features.custom_info = str(error)
