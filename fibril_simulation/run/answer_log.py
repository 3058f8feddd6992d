"""A policy's answers, kept in files, so that its run can be made again without it, even after its process has died."""

from __future__ import annotations

import faulthandler
import heapq
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fibril_simulation.errors import FibrilError
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.run.policy.calling import MAX_TRACEBACK_CHARACTERS, PolicyError
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.run.stepping import Observer


class PolicyCrashError(PolicyError):
    """A policy ended its process: by a crash in compiled code, or by `os._exit`."""


@dataclass(frozen=True)
class AnswerLog:
    """The files of one run, in a `folder` that outlasts its process."""

    folder: Path

    @property
    def has_begun(self) -> bool:
        """Whether a run with a policy was started."""
        return self._answers_file.exists()

    @contextmanager
    def keeping(self, setup: RunSetup) -> Iterator[RunSetup]:
        """The same run, whose policy now writes its answers, and its traceback if it dies, to the files."""
        if setup.policy is None:
            yield setup
            return
        if setup.trace is not None:
            self._trace_link.symlink_to(setup.trace.absolute())
        with self._answers_file.open("wb", 0) as answers, self._last_words_file.open("wb") as words:

            def keep(tick: int, inputs: list[ExternalInput]) -> None:
                answers.write(pickle.dumps((tick, inputs)))

            faulthandler.enable(words, all_threads=False)
            try:
                yield replace(setup, policy=replace(setup.policy, last_words=words.fileno(), on_answer=keep))
            finally:
                faulthandler.disable()

    def cause_of_death(self, setup: RunSetup, death: str) -> PolicyError:
        """Why the run's process has ended. `death` is what its exit status says."""
        policy = setup.policy
        assert policy is not None
        words = self._last_words_file.read_text(errors="replace")[:MAX_TRACEBACK_CHARACTERS]
        seconds = setup.plan.layout.time_of(policy.tick_of_call(len(self._answers()), setup.plan))
        subject = f"at {seconds} s, the policy {policy.code}"
        if words.startswith("Timeout"):
            problem = f"hung: it did not return within its timeout of {policy.timeout:g} s"
            return PolicyError(f"{subject} {problem}\n{words}".rstrip())
        return PolicyCrashError(f"{subject} crashed: {death}\n{words}".rstrip())

    def remove_unfinished_trace(self) -> None:
        """Remove the trace that the dead process had begun. An older file of that name stays."""
        link = self._trace_link
        if link.is_file() and link.stat().st_mtime_ns >= link.lstat().st_mtime_ns:
            link.readlink().unlink()

    def repeating(self, setup: RunSetup, failure: FibrilError | None) -> tuple[RunSetup, Observer]:
        """The same run with the answers in place of the policy, and an observer that ends it where the policy did."""
        answers = self._answers()
        last_tick = setup.policy.tick_of_call(len(answers), setup.plan) if setup.policy else None

        def fail_as_the_policy_did(frame: Frame) -> None:
            if isinstance(failure, PolicyError) and frame.tick == last_tick:
                raise failure

        answered = ((tick, each) for tick, inputs in answers for each in inputs)
        inputs = heapq.merge(setup.inputs, answered, key=lambda timed: timed[0])
        return replace(setup, inputs=inputs, policy=None), fail_as_the_policy_did

    @property
    def _answers_file(self) -> Path:
        return self.folder / "answers.pickle"

    @property
    def _last_words_file(self) -> Path:
        return self.folder / "last-words.txt"

    @property
    def _trace_link(self) -> Path:
        return self.folder / "trace-link"

    def _answers(self) -> list[tuple[int, list[ExternalInput]]]:
        answers = []
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), self._answers_file.open("rb") as file:
            while True:
                answers.append(pickle.load(file))
        return answers
