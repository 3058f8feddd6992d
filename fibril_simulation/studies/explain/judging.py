"""From a Case to a Judgement: which Changes are causes, and which of those a re-run has really shown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from fibril_simulation.studies.explain.case import Case
from fibril_simulation.studies.explain.chance import is_luck, repeats
from fibril_simulation.studies.explain.happenings import Happening
from fibril_simulation.studies.explain.input_differences import sent_other_values
from fibril_simulation.studies.explain.recipe import Change
from fibril_simulation.studies.explain.rerunning import Runner
from fibril_simulation.studies.explain.search import Cure, find_cure
from fibril_simulation.studies.explain.suspects import Suspects, fatal_loss, find_suspects
from fibril_simulation.studies.explain.trials import MAX_RUNS, REPEATS, Trials

SeenBefore = Callable[[float], set[str]]
"""The Devices and outputs that gave other values than in the reference, before a time."""

_MAX_ROUNDS_OF_LUCK = 3
_ASK_FOR_CODE = (
    "Recorded commands do not react. Give the test file with --scenario, to run the policy or the stack again."
)


@dataclass
class Judgement:
    """`causes` and `ruled_out` say for each Change whether a re-run showed it."""

    verdict: str
    causes: dict[Change, bool] = field(default_factory=dict)
    ruled_out: dict[Change, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failed: Sequence[Happening] | None = None
    """What happened in the re-run that failed; None if the failure did not come again."""
    cured: Sequence[Happening] | None = None
    fatal: Happening | None = None
    """The one lost command that made the difference."""


class Judge:
    """Tries the ways to a cause in turn, from the one that shows the most."""

    def __init__(self, case: Case, runner: Runner, timestep: float, seen_before: SeenBefore) -> None:
        self._case, self._runner = case, runner
        self._timestep, self._seen_before = timestep, seen_before
        self._notes: list[str] = []
        self._cleared: dict[Change, bool] = {}

    def judge(self) -> Judgement:
        judgement = self._judge()
        judgement.notes[:0] = self._notes
        named = {(each.key, each.time) for each in (*judgement.causes, *judgement.ruled_out)}
        cleared = {each: shown for each, shown in self._cleared.items() if (each.key, each.time) not in named}
        judgement.ruled_out = cleared | judgement.ruled_out
        return judgement

    def _judge(self) -> Judgement:
        case = self._case
        reacting = self._reacting_trials()
        if reacting is not None and case.reacting is not None and case.reference is not None:
            found = self._against_reference(reacting, case.reacting, is_code_cleared=False)
            if found is not None:
                return found
        trials = reacting
        if trials is None or case.reference is not None:
            recorded = Trials(self._runner, case.run, case.symptom, None)
            if not case.symptom.shows_in(recorded.baseline):
                return self._without_rerun(recorded)
            if not case.symptom.repeats_exactly_in(recorded.baseline):
                self._notes.append("Run again here, it fails at another time; `fibril_sim replay` tells what differs.")
            if case.reference is not None:
                found = self._against_reference(recorded, case, is_code_cleared=reacting is not None)
                if found is not None:
                    return found
            trials = trials or recorded
        if case.reference is not None:
            self._notes.append("Undoing all that differs from the reference does not cure it, so that was set aside.")
        return self._among_suspects(trials)

    def _reacting_trials(self) -> Trials | None:
        case = self._case.reacting
        if case is None:
            return None
        trials = Trials(self._runner, case.run, case.symptom, case.code)
        if case.symptom.shows_in(trials.baseline):
            return trials
        how = f"ends otherwise ({trials.baseline.error})" if trials.baseline.error else "does not fail"
        self._notes.append(f"With the test file's code, the run {how}. So the recorded commands were used.")
        return None

    def _without_rerun(self, trials: Trials) -> Judgement:
        case = self._case
        changes = case.changes() if case.reference else find_suspects(case.run, (), case.run_end).disturbances
        early = [each for each in changes if (each.time or 0.0) <= case.symptom.failure.time]
        if case.symptom.failure.kind == "error":
            verdict = "The error does not come from the simulation of the recorded inputs, so nothing could be tested."
            return Judgement(verdict, {}, dict.fromkeys(early, False), [_ASK_FOR_CODE] if _reacts(trials) else [])
        how = f"ends otherwise ({trials.baseline.error})" if trials.baseline.error else "does not fail"
        verdict = f"Run again here, it {how}, so nothing could be tested; `fibril_sim replay` tells what differs."
        return Judgement(verdict, dict.fromkeys(early, False))

    def _against_reference(self, trials: Trials, case: Case, *, is_code_cleared: bool) -> Judgement | None:
        """`is_code_cleared` says that the code fails whatever else is undone, so its commands are no reaction."""
        changes = case.changes()
        lucky: list[Change] = []
        for _ in range(_MAX_ROUNDS_OF_LUCK):
            tried = [each for each in changes if each not in lucky]
            # Another seed draws other numbers everywhere, so it is blamed only where nothing else will do.
            direct = [each for each in tried if each.kind != "seed" and not each.may_be_reaction]
            seed = [each for each in tried if each.kind == "seed"]
            reactions = [each for each in tried if each.may_be_reaction]
            cure = find_cure(trials, [direct, direct + seed, direct + reactions, direct + reactions + seed])
            if cure is None:
                break
            if not is_code_cleared and (unproven := self._through_reaction(trials, cure, changes)):
                return unproven
            more = [each for each in cure.causes if is_luck(trials, each, cure.with_cause(each))]
            lucky += more
            if not set(more) & set(cure.least):
                partners = {each: cure.partners[each] for each in cure.partners if each not in more}
                judgement = self._cured(trials, Cure(cure.least, partners), changes)
                return self._with_chance(trials, judgement, lucky)
        if not lucky:
            self._cleared |= {each: not _could_be_seen(trials, each) for each in changes}
            return None
        judgement = Judgement("It fails by chance.", ruled_out=dict.fromkeys(changes, False))
        judgement.failed = trials.baseline.happenings
        return self._with_chance(trials, judgement, lucky)

    def _through_reaction(self, trials: Trials, cure: Cure, changes: Sequence[Change]) -> Judgement | None:
        """The Judgement if the cure may be an artefact of commands that did not react, and otherwise None."""
        case = self._case
        if case.reference is None or not _reacts(trials):
            return None
        reactions = [each for each in changes if each.may_be_reaction]
        blamed = [each for each in cure.causes if each in reactions]
        end = trials.symptom.failure.time
        is_whole = case.run.seconds <= case.run_end
        if is_whole and not blamed and not sent_other_values(case.reference.timeline, case.run.timeline, case.run_end):
            return None  # The program sent the same in both runs, so nothing shows that it reacts.
        time = max((each.time or 0.0 for each in blamed), default=end)
        earlier = [each for each in changes if each not in reactions and (each.time or 0.0) <= time]
        seen = self._seen_before(time) if earlier else set()
        if not seen:
            return None
        suspects = [each for each in earlier if each.device in seen]
        faults = [each for each in suspects if each.kind == "fault" and each.own_inputs]
        # A cause that does harm under the commands of both runs does not act through them.
        if not blamed and not faults and not trials.is_cure(reactions):
            return None
        causes = dict.fromkeys([*(faults or suspects), *cure.causes], False)
        ruled_out = {each: (each.time or 0.0) > end for each in changes if each not in causes}
        cured = trials.results([cure.least])[0].happenings
        return Judgement(_unproven(cure), causes, ruled_out, [_ASK_FOR_CODE], trials.baseline.happenings, cured)

    def _with_chance(self, trials: Trials, judgement: Judgement, lucky: Sequence[Change]) -> Judgement:
        """Where the seed or luck decides, find the loss or the jitter by which it does."""
        for each in lucky:
            judgement.ruled_out[each] = False
            judgement.notes.append(
                f"Undoing {each.key} also cures it, but not under other seeds: it only shifts the random numbers."
            )
        seed = next((each for each in judgement.causes if each.kind == "seed"), None)
        if seed is None and judgement.causes:
            return judgement
        suspects = self._suspects(trials)
        jitters = [each for each in suspects.delays if each.key.endswith(".jitter")]
        cure = find_cure(trials, [suspects.losses, [*suspects.losses, *jitters]])
        if cure is None:
            if seed is None:
                judgement.causes = dict.fromkeys(lucky, False)
                judgement.ruled_out = {each: False for each in judgement.ruled_out if each not in lucky}
            return judgement
        through = self._timed(trials, self._cured(trials, cure, ()), suspects)
        # Another seed changes every loss, so the story compares with the run that lacks only this one.
        judgement.fatal, judgement.cured = through.fatal, through.cured
        first = next(iter(through.causes))
        if seed is None:
            judgement.causes = through.causes
            judgement.verdict = f"It fails by chance. {through.verdict}"
        else:
            timed_seed = replace(seed, time=first.time, text=f"{seed.text}, through {first.key} = {first.text}")
            judgement.causes = {timed_seed if each is seed else each: shown for each, shown in judgement.causes.items()}
        return judgement

    def _among_suspects(self, trials: Trials) -> Judgement:
        suspects = self._suspects(trials)
        end = trials.symptom.failure.time
        unseen = [each for each in (*suspects.disturbances, *suspects.losses) if _could_be_seen(trials, each)]
        unseen = [each for each in unseen if each.device and (each.time or 0.0) <= end]
        # If a Device's fault could not be tested, a cure by a shorter delay or a stronger motor would prove little.
        untested_faults = [each for each in unseen if each.kind == "fault"]
        pools = suspects.pools()[:2] if untested_faults else suspects.pools()
        cure = find_cure(trials, pools)
        lucky: list[Change] = []
        while cure and (more := [each for each in cure.causes if is_luck(trials, each, cure.with_cause(each))]):
            lucky += more
            cure = find_cure(trials, [[each for each in pool if each not in lucky] for pool in pools])
        if cure is not None:
            judgement = self._timed(trials, self._cured(trials, cure, suspects.all), suspects)
            if trials.excused:
                # What still fails may fail because the task needed that push. No task needs a fault.
                judgement.causes = {each: shown and each.kind == "fault" for each, shown in judgement.causes.items()}
                if not all(judgement.causes.values()):
                    judgement.verdict = "With this undone that failure goes away, but the task may need it."
            judgement.ruled_out |= dict.fromkeys(lucky, False)
            if untested := [each for each in untested_faults if each not in cure.causes]:
                judgement.causes = dict.fromkeys([*judgement.causes, *untested], False)
                judgement.ruled_out = {each: False for each in judgement.ruled_out if each not in untested}
                judgement.verdict = _unproven(cure)
                judgement.notes.append(_ASK_FOR_CODE)
            return judgement
        ruled_out = {each: each in pools[-1] and not _could_be_seen(trials, each) for each in suspects.all}
        judgement = Judgement("", {}, ruled_out | dict.fromkeys(lucky, False), failed=trials.baseline.happenings)
        if unseen:
            judgement.verdict = (
                "No re-run can show the cause, which may act through the program that sent the commands."
            )
            judgement.causes = dict.fromkeys(unseen, False)
            judgement.ruled_out = {each: shown for each, shown in judgement.ruled_out.items() if each not in unseen}
        else:
            judgement.verdict = "No fault, push, loss, delay or limit explains it."
            if self._case.reference is None:
                judgement.notes.append("Give a run that passes with --reference, to test all that differs from it.")
        if _reacts(trials):
            judgement.notes.append(_ASK_FOR_CODE)
        return judgement

    def _suspects(self, trials: Trials) -> Suspects:
        return find_suspects(trials.recipe, trials.baseline.happenings, trials.symptom.failure.time)

    def _timed(self, trials: Trials, judgement: Judgement, suspects: Suspects) -> Judgement:
        """Give a cause that is a transport's loss the time of the loss that mattered."""
        for cause, shown in list(judgement.causes.items()):
            if cause in suspects.losses and (fatal := fatal_loss(trials, cause, self._timestep)):
                text = f"{cause.text.partition(',')[0]}, which lost the command at {fatal.time:g} s"
                del judgement.causes[cause]
                judgement.causes[replace(cause, time=fatal.time, text=text)] = shown
                judgement.fatal = fatal
        return judgement

    def _cured(self, trials: Trials, cure: Cure, changes: Sequence[Change]) -> Judgement:
        if len(cure.causes) == 1:
            verdict = "With this undone, the run does not fail."
        elif not cure.partners:
            verdict = "Each of these makes it fail. With all of them undone, the run does not."
        elif len(cure.least) == 1:
            verdict = "These fail only together. With any one of them undone, the run does not fail."
        else:
            verdict = f"With {' and '.join(each.key for each in cure.least)} undone, the run does not fail. "
            verdict += "The others fail only together with one of those."
        judgement = Judgement(verdict, failed=trials.baseline.happenings)
        judgement.cured = trials.results([cure.least])[0].happenings
        is_least = not trials.is_out_of_runs
        for each in sorted(cure.causes, key=lambda change: change.time or 0.0):
            judgement.causes[each] = is_least and repeats(trials, each, cure.with_cause(each))
        is_shown = all(judgement.causes.values())
        for each in changes:
            if each not in judgement.causes:
                judgement.ruled_out[each] = is_shown and not (each.device and _could_be_seen(trials, each))
        if not is_least:
            judgement.notes.append(f"The search stopped after {MAX_RUNS} runs, so some of these may be harmless.")
        elif not is_shown:
            judgement.verdict = "With this undone the run passed, but not reliably."
            judgement.notes.append(f"The program gave different results in {REPEATS} like runs. Use lockstep.")
        judgement.notes += [f"Even so, this still fails: {name}." for name in trials.excused]
        return judgement


def _reacts(trials: Trials) -> bool:
    """Whether the re-runs use recorded commands of a program that would have reacted."""
    return trials.code is None and any(each.may_react for each in trials.recipe.timeline.commands)


def _could_be_seen(trials: Trials, change: Change) -> bool:
    """Whether it could have acted through such a program, which these re-runs cannot show."""
    return (change.time or 0.0) <= trials.symptom.failure.time and _reacts(trials)


def _unproven(cure: Cure) -> str:
    keys = " and ".join(dict.fromkeys(each.key for each in cure.least))
    return f"With {keys} undone, the run does not fail. But the program would have seen, and sent, something else."
