"""Running one trial of an experiment: with its Scenario alone, with a policy or with a stack."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import DivergedError, FibrilError, InputError, RunError
from fibril_simulation.run.answer_log import AnswerLog, PolicyCrashError
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.result import RunResult
from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.experiments.metrics import Meter
from fibril_simulation.studies.experiments.trial import RowResult, Trial
from fibril_simulation.studies.stack.process import KEPT_LOG_BYTES, end_of
from fibril_simulation.studies.stack.running import StackRun, run_with_stack
from fibril_simulation.studies.workers import Job, WorkerDiedError


@dataclass(frozen=True)
class TrialRequest:
    """A request to a worker: run a row by its number, or any Trial."""

    trial: int | Trial
    traced: Literal["always", "unless_passed", "never"] = "unless_passed"
    folder: Path | None = None
    """For the run's files. `supervise` makes it, so that it outlasts a process that dies."""
    death: str = ""
    """How the process that ran this has ended. The task is then to make the result from what it left in `folder`."""

    def wants_trace(self, status: str) -> bool:
        return self.traced == "always" or (self.traced == "unless_passed" and status != "passed")


def supervise(in_process: Job, task: TrialRequest) -> RowResult:
    """Run a task in a worker's process. If that dies in a policy, another process makes the result and the trace."""
    with tempfile.TemporaryDirectory(prefix="fibril-run-", ignore_cleanup_errors=True) as folder:
        task = replace(task, folder=Path(folder))
        try:
            result: RowResult = in_process(task)
        except WorkerDiedError as error:
            if not AnswerLog(Path(folder)).has_begun:
                raise
            result = in_process(replace(task, death=str(error)))
    return result


def run_task(experiment: Experiment, task: TrialRequest) -> RowResult:
    """Run a task in this process.

    If its trace cannot be written, this raises RunError: the fault is the machine's, and not the row's.
    """
    if task.folder is None:
        with tempfile.TemporaryDirectory(prefix="fibril-run-") as folder:
            return run_task(experiment, replace(task, folder=Path(folder)))
    started = time.monotonic()
    trial = experiment.trial(task.trial) if isinstance(task.trial, int) else task.trial
    try:
        plan = experiment.plan(trial)
        runner = _Runner(experiment, trial, plan, task.folder)
        result = runner.after_death(task.death) if task.death else runner.run()
    except InputError as error:
        return RowResult("error", f"{error.key}: {error.problem}", has_started=False)
    except RunError as error:
        return RowResult("error", str(error))
    if task.wants_trace(result.status):
        try:
            trace = runner.trace()
        except (FibrilError, OSError) as error:
            which = f"row {task.trial}" if isinstance(task.trial, int) else "a run"
            remedy = "make room in the temporary folder or set TMPDIR, and give the same command again"
            raise RunError(f"the trace of {which} could not be written ({error}); {remedy}") from error
        result = replace(result, trace=trace, log=runner.log())
    return replace(result, seconds=time.monotonic() - started)


class _Runner:
    """Runs a Trial, and gives its trace if that is wanted.

    A run with a stack is always recorded. Any other is not, since most pass. Its trace is made by running its inputs
    again, with the policy's answers from a file: the policy is not asked twice, since it might answer otherwise.
    """

    def __init__(self, experiment: Experiment, trial: Trial, plan: Plan, folder: Path) -> None:
        self._experiment, self._trial, self._plan, self._folder = experiment, trial, plan, folder
        self._setup = experiment.setup(plan, trial)
        self._answers = AnswerLog(folder)
        self._stack_run: StackRun | None = None
        self._failure: FibrilError | None = None
        self._trace_error: FibrilError | None = None

    def run(self) -> RowResult:
        meters = self._experiment.meters(self._setup)
        result = self._run_with_stack(meters) if self._experiment.stack else self._run_headless(meters)
        self._failure, self._trace_error = result.failure, result.trace_error
        if result.error:
            status = "diverged" if isinstance(result.failure, DivergedError) else "error"
            has_started = self._stack_run is None or result.recorded_frames > 1
            return RowResult(status, str(result.error), outcomes=result.outcomes, has_started=has_started)
        reason = "; ".join(f"{each.name}: {each.message}" for each in result.outcomes if not each.passed)
        metrics = {name: meter.value(result.outcomes) for name, meter in meters.items()}
        return RowResult("passed" if result.passed else "failed", reason, metrics, outcomes=result.outcomes)

    def after_death(self, death: str) -> RowResult:
        """The result of a run whose process died: in compiled code that hung or crashed, or by `os._exit`."""
        self._failure = self._answers.cause_of_death(self._setup, death)
        return RowResult("crashed" if isinstance(self._failure, PolicyCrashError) else "error", str(self._failure))

    def trace(self) -> bytes:
        """The run's trace; none if its stack could not be started."""
        if self._trace_error:
            raise self._trace_error
        if self._stack_run is not None:
            return self._stack_run.trace.read_bytes() if self._stack_run.trace.exists() else b""
        setup, end_at_failure = self._answers.repeating(self._experiment.setup(self._plan, self._trial), self._failure)
        path = self._folder / "run.mcap"
        result = run_headless(replace(setup, trace=path), [end_at_failure])
        if result.trace_error:
            raise result.trace_error
        return path.read_bytes()

    def log(self) -> bytes:
        return end_of(self._stack_run.stack_log, KEPT_LOG_BYTES) if self._stack_run else b""

    def _run_headless(self, meters: Mapping[str, Meter]) -> RunResult:
        with self._answers.keeping(self._setup) as setup:
            return run_headless(
                setup,
                [meter.observe for meter in meters.values()],
                observe_from=min((meter.first for meter in meters.values()), default=0),
            )

    def _run_with_stack(self, meters: Mapping[str, Meter]) -> RunResult:
        stack, setup, trial = self._experiment.stack, self._setup, self._trial
        assert stack is not None
        assert setup.steps is not None
        self._stack_run = run = StackRun(
            stack, self._plan.manifest, trial.scenario, trial.seed, setup.steps, setup.ends_at_verdict, self._folder
        )
        result = run_with_stack(run)
        if meters and not result.error:
            with Trace(run.trace) as trace:
                for frame in trace.frames():
                    for meter in meters.values():
                        meter.observe(frame)
        return result
