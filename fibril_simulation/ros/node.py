"""The node's life: set up, serve until stopped, and close the trace.

Besides the Host's worker there is one thread each for publishing, the trace, expectations, commands and services. The
main thread only watches them and publishes `/diagnostics`. It never waits on simulated time.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from fibril_simulation.checks.before_run import warnings_before_run
from fibril_simulation.engine.plan import compile_plan
from fibril_simulation.errors import RunError
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.manifest.parameters import read_parameters
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.ros.actions import offer_actions
from fibril_simulation.ros.context import missing_package
from fibril_simulation.ros.diagnostics import Diagnostics
from fibril_simulation.ros.listening import Listening
from fibril_simulation.ros.lockstep import PeerWatch
from fibril_simulation.ros.parameters import NodeParameters, read_node_parameters
from fibril_simulation.ros.publishing import Publishing
from fibril_simulation.ros.services import Services, offer_triggers
from fibril_simulation.ros.spinning import CommandSpinner, ServiceSpinner
from fibril_simulation.ros.stack_watch import StackWatch
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.resuming import resume_at
from fibril_simulation.run.setup import RunSetup, choose_manifest, set_up_run
from fibril_simulation.run.stopping import StopRequest

_POLL_SECONDS = 0.1
_REPORT_SECONDS = 1.0
_RESUME_REPORT_SECONDS = 5.0


def serve(node: Any, stop: StopRequest) -> int:
    """Run until `stop` is set or the Scenario is over. Returns the exit status, or raises why the run failed."""
    parameters = read_node_parameters(node)
    if not parameters.resume_from:
        return _serve(node, parameters, None, stop)
    with Trace(parameters.resume_from) as recorded:
        if not recorded.complete:
            node.get_logger().warning(f"{recorded.path} is incomplete; it ends at {recorded.duration} s")
        return _serve(node, parameters, recorded, stop)


def _serve(node: Any, parameters: NodeParameters, recorded: Trace | None, stop: StopRequest) -> int:
    log = node.get_logger()
    # Under use_sim_time rclpy listens to /clock, which here would only be our own.
    for subscription in list(node.subscriptions):
        node.destroy_subscription(subscription)
    setup = _set_up(parameters, recorded)
    for warning in (*warnings_before_run(setup.plan), *setup.warnings):
        log.warning(warning)
    run = LiveRun(
        setup,
        real_time_factor=parameters.real_time_factor,
        # A resumed run waits for the stack. In lockstep it does so anyway.
        paused=parameters.start_paused or (setup.resume is not None and not setup.plan.manifest.settings.lockstep),
        simulated_stamps=parameters.use_sim_time,
        warn=log.warning,
        on_trace_error=lambda error: log.error(str(error)),
        stop=stop,
        progress=_resume_progress(log, setup),
    )

    thread_error = serve_run(node, parameters, run, stop)

    result = run.result()
    if setup.trace:
        log.info(f"recorded {result.recorded_frames} frames to {setup.trace}")
    for outcome in result.outcomes:
        if not outcome.passed:
            log.error(f"FAILED {outcome.name}: {outcome.message}")
    error = result.failure or thread_error or result.trace_error
    if error:
        raise RunError(str(error))
    return 0 if result.passed else 1


def _resume_progress(log: Any, setup: RunSetup) -> Callable[[int], None]:
    """A function that takes the tick which the recorded part has reached, and logs it now and then."""
    next_line = time.monotonic() + _RESUME_REPORT_SECONDS

    def report(tick: int) -> None:
        nonlocal next_line
        if time.monotonic() >= next_line:
            next_line = time.monotonic() + _RESUME_REPORT_SECONDS
            log.info(f"running the recorded inputs: at {setup.plan.layout.time_of(tick)} s")

    return report


def _set_up(parameters: NodeParameters, recorded: Trace | None) -> RunSetup:
    scenario = load_scenario(parameters.scenario) if parameters.scenario else None
    manifest = choose_manifest(
        parameters.manifest or None,
        profile=parameters.manifest_profile or None,
        parameters=read_parameters(parameters.parameter_set),
        scenario=scenario,
        recorded=recorded,
    )
    default_seed = recorded.provenance.episode_seed if recorded else None
    plan = compile_plan(manifest, seed=default_seed if parameters.seed < 0 else parameters.seed)
    seconds = None if parameters.resume_at == -1 else parameters.resume_at
    return set_up_run(
        plan,
        scenario=scenario,
        live=True,
        trace=parameters.trace_path,
        input_files=(parameters.manifest, parameters.scenario, parameters.parameter_set, parameters.resume_from),
        trace_detail=parameters.trace_detail or None,
        resume=resume_at(recorded, plan, seconds, live=True) if recorded else None,
    )


def serve_run(
    node: Any, parameters: NodeParameters, run: LiveRun, stop: StopRequest, stack_watch: StackWatch | None = None
) -> RunError | None:
    """Connect the run to ROS, and keep it going until it ends. Returns the error of a thread that failed."""
    host, log = run.host, node.get_logger()
    lockstep = host.plan.manifest.settings.lockstep
    topics = TopicMap(host.plan, clock=parameters.use_sim_time)
    for warning in topics.warnings:
        log.warning(warning)
    with ExitStack() as stack:
        publishing = Publishing(node, host, topics, lossless=bool(lockstep) or not parameters.real_time_factor)
        stack.callback(publishing.finish)
        listening = Listening(node, host, topics)
        if parameters.viewer:
            from fibril_simulation.view.viewer.live import HostViewer

            name = parameters.manifest or parameters.resume_from
            viewer = stack.enter_context(HostViewer(run.setup, host, name, parameters.viewer_port))
            log.info(f"the viewer is at {viewer.url}")
        commands = CommandSpinner(node)
        calls = ServiceSpinner(node)
        services = Services(node, calls.executor, host)
        stack.callback(services.destroy_actions)
        stack.enter_context(calls)
        stack.enter_context(services)
        _offer_services(services, host, topics, stop)

        stack.enter_context(run)
        diagnostics = Diagnostics(node, host, publishing, listening, run.recorder)
        stack.enter_context(commands).start()
        calls.start()
        log.info(f"{parameters.manifest or parameters.resume_from} is {_starting_state(run)}")

        awaited_peer = PeerWatch(lockstep.inputs, publishing, listening) if lockstep else None
        next_report = 0.0
        while not host.wait(_POLL_SECONDS):
            if stack_watch:
                stack_watch.poll()
            if stop.is_set() or publishing.error or commands.error or calls.error:
                break
            if awaited_peer and awaited_peer.is_there() and (stack_watch is None or stack_watch.is_connected):
                host.meet_peer()
                awaited_peer = None
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + _REPORT_SECONDS
                diagnostics.report()
        if stack_watch:
            stack_watch.poll()
        diagnostics.report()
    return publishing.error or commands.error or calls.error


def _offer_services(services: Services, host: SimulationHost, topics: TopicMap, stop: StopRequest) -> None:
    """Offer all that the installed interface packages allow, and say what they do not."""
    offer_triggers(services, host)
    if problem := missing_package("simulation_interfaces", "msg", "srv", "action"):
        services.log.warning(
            f"reset_simulation, get_entities and the other standard services are not served: {problem}"
        )
    else:
        from fibril_simulation.ros.standard_services import StandardServices

        StandardServices(services, host, stop)
    if not topics.actions:
        return
    if problem := missing_package("control_msgs", "action"):
        services.log.warning(f"not served: {', '.join(each.topic for each in topics.actions)}, since {problem}")
    else:
        offer_actions(services, host, topics.actions)


def _starting_state(run: LiveRun) -> str:
    if run.setup.plan.manifest.settings.lockstep:
        state = "waiting for the lockstep peer"
    else:
        state = "paused" if run.host.paused else "running"
    if run.setup.resume is not None:
        state += f" at {run.setup.plan.layout.time_of(run.setup.resume.tick)} s of the recorded run"
        if run.host.paused:
            state += " (call ~/resume when the stack is ready)"
    return f"{state}, recording to {run.setup.trace}" if run.setup.trace else state
