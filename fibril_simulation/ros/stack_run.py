"""The node's process for one run of a test or an experiment. It reads a pickled StackRun from standard input."""

from __future__ import annotations

import pickle
import sys
from dataclasses import replace

from fibril_simulation.engine.plan import compile_plan
from fibril_simulation.errors import RunError
from fibril_simulation.outputs import output_file
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.program import run_program
from fibril_simulation.run.result import RunResult
from fibril_simulation.run.setup import set_up_run
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.studies.stack.process import StackProcess
from fibril_simulation.studies.stack.running import StackRun


def main() -> None:
    request: StackRun = pickle.load(sys.stdin.buffer)
    try:
        with StackProcess(request.stack, request.seed, request.stack_log) as process:
            result = _run(request, process)
    except RunError as error:
        result = RunResult((), error)
    with output_file(request.result_file) as output:
        output.partial.write_bytes(pickle.dumps(result))


def _run(request: StackRun, process: StackProcess) -> RunResult:
    # Where ROS is missing these imports raise InputError, which `run_program` reports.
    from fibril_simulation.ros.context import ros_node

    with ros_node("fibril_simulation") as node:
        from fibril_simulation.ros.node import serve_run
        from fibril_simulation.ros.parameters import NodeParameters
        from fibril_simulation.ros.stack_watch import StackWatch

        plan = compile_plan(request.manifest, seed=request.seed)
        setup = set_up_run(plan, scenario=request.scenario, steps=request.steps, trace=request.trace)
        in_lockstep = plan.manifest.settings.lockstep is not None
        factor = request.stack.settings.real_time_factor
        if factor is None:
            factor = 0.0 if in_lockstep else 1.0
        log = node.get_logger()
        run = LiveRun(
            replace(setup, ends_at_verdict=request.ends_at_verdict),
            real_time_factor=factor,
            paused=not in_lockstep,
            simulated_stamps=True,
            warn=log.warning,
            on_trace_error=lambda error: log.error(str(error)),
        )
        parameters = NodeParameters(manifest="the run", real_time_factor=factor, use_sim_time=True)
        stop = StopRequest()
        with StackWatch(node, run, request, process, stop) as watch:
            thread_error = serve_run(node, parameters, run, stop, watch)
    result = run.result()
    return replace(result, failure=result.failure or thread_error)


if __name__ == "__main__":
    run_program(main)
