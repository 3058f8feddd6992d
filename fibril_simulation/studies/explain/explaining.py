"""`explain`: from a trace to its Explanation."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from fibril_simulation.frame import Frame
from fibril_simulation.layout import ticks_of
from fibril_simulation.run.expectations import NOTE
from fibril_simulation.studies.explain import story
from fibril_simulation.studies.explain.case import Given, open_case, read_given
from fibril_simulation.studies.explain.explanation import Explanation, Finding
from fibril_simulation.studies.explain.happenings import Happening, Witness
from fibril_simulation.studies.explain.judging import Judge
from fibril_simulation.studies.explain.recipe import Change
from fibril_simulation.studies.explain.rerunning import runner
from fibril_simulation.studies.explain.symptom import find_symptom
from fibril_simulation.studies.workers import cores
from fibril_simulation.trace.reader import Trace

_MIN_TICKS_FOR_WORKERS = 4000
"""Starting a worker takes about as long as simulating this many ticks several times."""


def explain(
    trace: Trace,
    reference: Trace | None = None,
    scenario: str | Path | None = None,
    *,
    jobs: int | None = 1,
    progress: Callable[[int], object] = lambda _runs: None,
) -> Explanation:
    """Say why a recorded run failed, by running it again with possible causes undone.

    `reference` is a run that passed. `scenario` is the path of a Scenario, or of a test file whose policy or stack is
    then run again. `jobs` is the number of processes; None is one a core, if the run is long enough to gain by that.
    `progress` is told how many runs are done. Raises InputError for a trace that cannot be run again.
    """
    given = Given() if scenario is None else read_given(scenario, trace.provenance.episode_seed)
    symptom = find_symptom(trace, reference, given.scenario)
    if symptom is None and given.code is not None:
        symptom = find_symptom(trace, reference, None)  # The test may have been run with another Scenario.
    if symptom is None:
        if given.scenario is not None or any(note.kind == NOTE for note in trace.notes):
            return Explanation(None, "Nothing failed in this run.")
        return Explanation(None, "Nothing failed, and the trace holds no expectation; give some with --scenario.")
    case = open_case(trace, reference, symptom, given)
    timestep = trace.layout.timestep
    if jobs is None:
        is_long = ticks_of(case.run.seconds, timestep) >= _MIN_TICKS_FOR_WORKERS
        jobs = cores() if is_long or given.code is not None else 1
    with runner(jobs, given.code is not None, progress) as running:
        judgement = Judge(case, running, timestep, partial(_seen_before, trace, reference)).judge()

    if symptom.is_guessed:
        judgement.causes = dict.fromkeys(judgement.causes, False)
        judgement.ruled_out = dict.fromkeys(judgement.ruled_out, False)
    causes = list(judgement.causes)
    failed = _recorded_happenings(trace, symptom.failure.time) if judgement.failed is None else judgement.failed
    told = story.notable(failed, judgement.cured, symptom.failure.time, judgement.fatal)
    moments = story.tell(symptom, causes, told, failed, judgement.cured, case.run.timeline, judgement.fatal)
    signals = story.telling_signals(trace.layout, symptom, causes, told)
    return Explanation(
        symptom.failure,
        judgement.verdict,
        _findings(judgement.causes),
        _findings(judgement.ruled_out),
        moments,
        (*symptom.notes, *judgement.notes),
        tuple(signals),
        *story.commands(trace, reference, moments, signals),
        runs=running.count,
    )


def _findings(changes: Mapping[Change, bool]) -> tuple[Finding, ...]:
    return tuple(Finding(each.kind, each.key, each.time, shown, each.text) for each, shown in changes.items())


def _recorded_happenings(trace: Trace, end: float) -> Sequence[Happening]:
    witness = Witness(trace.layout, math.inf)
    for frame in trace.frames(None, end):
        witness.observe(frame)
    return witness.happenings()


def _seen_before(trace: Trace, reference: Trace | None, end: float) -> set[str]:
    """The Devices and outputs that delivered other values than in the reference, up to a time."""
    assert reference is not None

    def delivered(frame: Frame) -> set[tuple[str, bytes]]:
        samples = (*frame.outputs, *(each for each in frame.samples if each.phase == "delivered"))
        return {(each.source, each.data.tobytes()) for each in samples}

    differing: set[str] = set()
    for ours, theirs in zip(trace.frames(None, end), reference.frames(None, end), strict=False):
        differing.update(source for source, _ in delivered(ours) ^ delivered(theirs))
    return differing
