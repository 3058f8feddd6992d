"""The node's life: set up, serve until stopped, and close the trace.

Besides the Host's worker there is a thread each for publishing, for the trace, for commands and for services. The
main thread reports on the others, and waits on the wall clock alone.
"""

from __future__ import annotations

import importlib.util
import threading
import time
from contextlib import ExitStack
from typing import Any

from fibril_simulation.engine.plan import compile_plan
from fibril_simulation.errors import RunError
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.host.pacing import tune_process
from fibril_simulation.host.schedule import scenario_inputs
from fibril_simulation.manifest.loading import load_manifest
from fibril_simulation.manifest.parameters import ParameterSet, read_parameters
from fibril_simulation.manifest.scenario import Scenario, load_scenario
from fibril_simulation.ros.diagnostics import Diagnostics
from fibril_simulation.ros.listening import Listening
from fibril_simulation.ros.lockstep import PeerWatch
from fibril_simulation.ros.parameters import NodeParameters, read_node_parameters
from fibril_simulation.ros.publishing import Publishing
from fibril_simulation.ros.services import Services, offer_triggers
from fibril_simulation.ros.spinning import Spinner
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.run import expectations
from fibril_simulation.run.recorder import Recorder
from fibril_simulation.run.running import steps_in, trace_path

_POLL_SECONDS = 0.1
_REPORT_SECONDS = 1.0


def serve(node: Any, stop: threading.Event) -> int:
    """Run until `stop` is set or the Scenario is over. Returns the exit status, or raises why the run failed."""
    parameters, log = read_node_parameters(node), node.get_logger()
    # Under use_sim_time rclpy listens to /clock, which here would only be our own.
    for subscription in list(node.subscriptions):
        node.destroy_subscription(subscription)
    scenario = load_scenario(parameters.scenario) if parameters.scenario else None
    host = _host(parameters, scenario)
    plan, lockstep = host.plan, host.plan.manifest.settings.lockstep
    for warning in plan.warnings:
        log.warning(warning)
    wire, expected = TopicMap(plan, clock=parameters.use_sim_time), expectations.Expectations(scenario, plan.layout)

    with ExitStack() as stack:
        publishing = Publishing(node, host, wire, lossless=bool(lockstep) or not parameters.real_time_factor)
        stack.callback(publishing.finish)
        listening, recorder = Listening(node, host, wire), None
        if parameters.viewer:
            from fibril_simulation.view.live import LiveViewer

            log.info(f"the viewer is at {stack.enter_context(LiveViewer(host, parameters.viewer_port)).url}")
        if path := trace_path(plan.manifest, parameters.trace_path):
            recorder = Recorder(host, path, stamp_of=publishing.stamp_of, on_error=lambda error: log.error(str(error)))
            stack.callback(_close_trace, recorder, expected, log)
            if recorder.writer.moved_aside:
                log.warning(f"{path} existed, and is now {recorder.writer.moved_aside}")
        stack.enter_context(expectations.watching(host, expected))
        diagnostics = Diagnostics(node, host, publishing, listening, recorder)
        commands, calls = Spinner(node, "commands", commands=True), Spinner(node, "services", commands=False)
        services = stack.enter_context(Services(node, stack.enter_context(calls).executor))
        offer_triggers(services, host)
        if importlib.util.find_spec("simulation_interfaces"):
            from fibril_simulation.ros.standard_services import StandardServices

            StandardServices(services, host, publishing.stamp_of, stop)
        tune_process()
        stack.enter_context(host)
        stack.enter_context(commands).start()
        calls.start()
        state = "waiting for the lockstep peer" if lockstep else "paused" if host.paused else "running"
        log.info(f"{parameters.manifest} is {state}" + (f", recording to {path}" if path else ""))

        peer, report_at = lockstep and PeerWatch(lockstep.input, publishing, listening), 0.0
        while not (stop.wait(_POLL_SECONDS) or host.wait(0) or publishing.error or commands.error or calls.error):
            if peer and peer.is_there():
                host.meet_peer()
                peer = None
            if time.monotonic() >= report_at:
                report_at = time.monotonic() + _REPORT_SECONDS
                diagnostics.report()
        diagnostics.report()
    if error := host.error or publishing.error or commands.error or calls.error:
        raise RunError(str(error))
    failed = [each for each in expected.outcomes() if not each.passed]
    for each in failed:
        log.error(f"FAILED {each.name}: {each.message}")
    return int(bool(failed) and not stop.is_set())


def _host(parameters: NodeParameters, scenario: Scenario | None) -> SimulationHost:
    chosen = (scenario.parameters if scenario else ParameterSet()) | read_parameters(parameters.parameter_set)
    manifest = load_manifest(parameters.manifest, profile=parameters.manifest_profile, parameters=chosen)
    plan = compile_plan(manifest, seed=None if parameters.seed < 0 else parameters.seed)
    duration = scenario.settings.duration if scenario else None
    return SimulationHost(
        plan,
        inputs=scenario_inputs(scenario, plan) if scenario else (),
        steps=None if duration is None else steps_in(duration, plan),
        real_time_factor=parameters.real_time_factor,
        paused=parameters.start_paused,
    )


def _close_trace(recorder: Recorder, expected: expectations.Expectations, log: Any) -> None:
    recorder.finish({expectations.NOTE: expectations.as_note(expected.outcomes())} if expected else None)
    log.info(f"recorded {recorder.writer.frames} frames to {recorder.writer.path}")
