"""What failed in a trace of the first release, which holds only the words of an expectation or an error."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.trace.failure import RunFailure
from fibril_simulation.trace.reader import Trace

_SECONDS_BEFORE, _SECONDS_AFTER = 0.5, 1.0

_NUMBER = r"-?[\d.]+(?:e[-+]\d+)?"
_NUMBERS = rf"{_NUMBER}|\[[^\]]*\d\]"
_WINDOW = re.compile(
    rf"(?P<claim>.*?)(?: at (?P<at>{_NUMBER}) s|(?: from (?P<from>{_NUMBER}) s)?(?: to (?P<to>{_NUMBER}) s)?)"
)
_BOUNDS = re.compile(
    rf"(?P<signal>\S+:\S+) is(?: within (?P<tolerance>{_NUMBER}) of (?P<near>{_NUMBERS}))?"
    rf"(?:(?: and)? at least (?P<min>{_NUMBERS}))?(?:(?: and)? at most (?P<max>{_NUMBERS}))?"
)
_OCCURRENCE = re.compile(
    r"(?:event (?P<event>\S+)(?P<where>(?: \S+=\S+)*)|contact of (?P<contact>.+?)) "
    r"(?P<verb>never occurs|occurs once|occurs \d+ times|occurs|does not occur)"
)


def failure_of(trace: Trace) -> RunFailure | None:
    """Why the run ended early. The first release did not store the tick that diverged; it follows the last Frame."""
    failure = trace.failure
    is_released = not trace.layout.engine_events
    if is_released and failure is not None and "the physics diverged" in failure.message:
        return replace(failure, tick=trace.ticks.stop, diverged=True)
    return failure


def recover_expectation(outcome: Outcome, duration: float) -> tuple[Outcome, dict[str, Any] | None, str | None]:
    """The Outcome as it would be recorded today, its entry if the words give it, and a note if that is a guess.

    An entry with no `name` is spelt out by the name that it was given. Of a named one, the message tells only the
    event or the contact that occurred or did not.
    """
    if not outcome.passed and outcome.time is None:
        is_decided = not outcome.message.startswith("the run ended")
        outcome = replace(outcome, time=float(outcome.query[3]), decided=is_decided)
    entry = _from_words(outcome.name)
    if entry is not None or outcome.passed:
        return outcome, entry, None
    entry = _from_words(outcome.message)
    if entry is None or "signal" in entry:
        return outcome, None, None
    if "at" not in entry:
        return outcome, {**entry, "from": float(outcome.query[1]), "to": float(outcome.query[3])}, None
    time = entry.pop("at")
    start, end = round(max(time - _SECONDS_BEFORE, 0), 12), min(round(time + _SECONDS_AFTER, 12), duration)
    note = (
        f"This trace does not hold the window of {outcome.name!r}, so it was checked from {start:g} to {end:g} s. "
        "Give the Scenario with --scenario to confirm the cause."
    )
    return outcome, {**entry, "occurs": False, "from": start, "to": end}, note


def _from_words(text: str) -> dict[str, Any] | None:
    window = _WINDOW.fullmatch(text)
    if window is None:
        return None
    entry: dict[str, Any] = {key: float(window[key]) for key in ("at", "from", "to") if window[key]}
    if bounds := _BOUNDS.fullmatch(window["claim"]):
        numbers = {key: json.loads(each) for key, each in bounds.groupdict().items() if each and key != "signal"}
        return {**entry, "signal": bounds["signal"], **numbers} if numbers else None
    occurrence = _OCCURRENCE.fullmatch(window["claim"])
    if occurrence is None:
        return None
    if occurrence["event"]:
        where = dict(pair.split("=", 1) for pair in occurrence["where"].split())
        entry |= {"event": occurrence["event"], "where": {key: _plain(each) for key, each in where.items()}}
    else:
        entry["contact"] = occurrence["contact"].split(" with ")
    verb = occurrence["verb"]
    if verb == "never occurs":
        entry["occurs"] = False
    elif verb.startswith("occurs "):
        entry["count"] = 1 if verb == "occurs once" else int(verb.split()[1])
    return entry


def _plain(text: str) -> Any:
    """A value of `where`, from the way that Python prints it."""
    if re.fullmatch(_NUMBER, text) or text in ("True", "False"):
        return json.loads(text.lower())
    return text
