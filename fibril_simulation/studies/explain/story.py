"""The story of a failure in a few lines, and the commands that show it."""

from __future__ import annotations

import bisect
import math
import shlex
from collections.abc import Iterator, Sequence

from fibril_simulation.errors import InputError
from fibril_simulation.layout import Layout
from fibril_simulation.signals import find_signal
from fibril_simulation.studies.explain.explanation import Moment
from fibril_simulation.studies.explain.happenings import PART, TOUCH, Happening
from fibril_simulation.studies.explain.recipe import Change, in_words
from fibril_simulation.studies.explain.symptom import Symptom
from fibril_simulation.studies.explain.timeline import Timeline, by_id
from fibril_simulation.trace import incidents
from fibril_simulation.trace.reader import Trace

_MAX_LINES = 6
_MAX_ABSENCES = 2
_MAX_SIGNALS = 3
_MAX_PLOTTED_NUMBERS = 16
_SAME_MOMENT = 0.1
"""Seconds. What happens this near in both the failed and the cured run is no part of the story."""
_RECENT = 1.0
"""Seconds. With no cured run to tell what is usual, only the contacts this near the failure are told."""
_FLICKER = 0.02
_ROWS_OF_A_QUERY = 10
_MARGIN = 0.1
_INCIDENT_WORDS = {
    incidents.COMMAND_LOST: "a command to {name} was lost",
    incidents.COMMAND_LATE: "a command to {name} was late",
    incidents.SAMPLE_LOST: "a sample of {name} was lost",
    incidents.SAMPLE_LATE: "a sample of {name} was late",
    incidents.SATURATION: "the {quantity} of {name} reached its limit",
    incidents.JOINT_LIMIT: "the joint {name} reached its limit",
    incidents.WATCHDOG: "the watchdog of {name} timed out",
}
_ENDS = frozenset(incidents.END_OF.values())


def notable(
    failed: Sequence[Happening], cured: Sequence[Happening] | None, end: float, fatal: Happening | None
) -> list[Happening]:
    """A few of the things that happened up to `end`, and did not then happen in the cured run."""
    before = [each for each in _without_flicker(failed) if 0 < each.time <= end and each.type not in _ENDS]
    if cured is None:
        before = [each for each in before if each.type not in (TOUCH, PART) or end - each.time <= _RECENT]
    else:
        # A limit that the cured run reaches too can still be how the cause acts.
        limits = [each for each in before if each.type == incidents.SATURATION and end - each.time <= _SAME_MOMENT]
        before = sorted([*_lacking(before, cured), *limits], key=lambda each: each.time)
    # Of each kind, an incident is told from its latest beginning, and a stream of losses from its first.
    chosen: dict[tuple[str, str], Happening] = {}
    for each in before:
        if each.type in (TOUCH, PART):
            chosen["contact", each.subject] = each
        elif each.type != incidents.COMMAND_LOST or (each.type, each.subject) not in chosen:
            chosen[each.type, each.subject] = each
    if fatal is not None:
        chosen[fatal.type, fatal.subject] = fatal
    ranked = sorted(chosen.values(), key=lambda each: (each is not fatal, each.type in (TOUCH, PART), -each.time))
    return sorted(ranked[:_MAX_LINES], key=lambda each: each.time)


def tell(
    symptom: Symptom,
    causes: Sequence[Change],
    told: Sequence[Happening],
    failed: Sequence[Happening],
    cured: Sequence[Happening] | None,
    timeline: Timeline,
    fatal: Happening | None,
) -> tuple[Moment, ...]:
    """The causes, the Happenings to be `told` with the command that led to them, and the failure.

    A `fatal` lost command is itself the command that led to the rest.
    """
    failure = symptom.failure
    moments = [
        Moment(each.time, "cause", f"{each.key}: {each.text}")
        for each in causes
        if each.kind in ("fault", "input") and each.time is not None and each.time <= failure.time
    ]
    if not moments and fatal is None:
        moments += _last_command(timeline, told[-1].time if told else failure.time)
    moments += [_moment(each, failed, failure.time) for each in told]
    events = [each for each in cured or () if each.time <= failure.time and _is_domain_event(each)]
    for each in _lacking(events, failed)[:_MAX_ABSENCES]:
        moments.append(Moment(each.time, "absence", f"no {_event_words(each)}, as there is once the cause is undone"))
    moments.sort(key=lambda moment: moment.time)
    last = f"the expectation failed: {failure.name}" if failure.kind == "expectation" else failure.name
    return (*moments, Moment(failure.time, "failure", last))


def _without_flicker(happenings: Sequence[Happening]) -> list[Happening]:
    """Leave out each contact that begins or ends only for a moment."""
    kept: dict[int, Happening] = {}
    latest: dict[str, int] = {}
    for index, each in enumerate(happenings):
        if each.type in (TOUCH, PART):
            previous = latest.pop(each.subject, None)
            if previous is not None and each.time - kept[previous].time < _FLICKER:
                del kept[previous]
                continue
            latest[each.subject] = index
        kept[index] = each
    return list(kept.values())


def _lacking(happenings: Sequence[Happening], other_run: Sequence[Happening]) -> list[Happening]:
    times: dict[tuple[str, str], list[float]] = {}
    for each in other_run:
        times.setdefault((each.type, each.subject), []).append(each.time)

    def is_shared(each: Happening) -> bool:
        others = times.get((each.type, each.subject), [])
        nearest = bisect.bisect_left(others, each.time - _SAME_MOMENT)
        return nearest < len(others) and others[nearest] <= each.time + _SAME_MOMENT

    return [each for each in happenings if not is_shared(each)]


def _last_command(timeline: Timeline, time: float) -> Iterator[Moment]:
    """The last command before `time` that was not a repeat."""
    news = []
    for commands in by_id(each for each in timeline.commands if each.at < time).values():
        index = len(commands) - 1
        while index and commands[index - 1].value == commands[index].value:
            index -= 1
        news.append(commands[index])
    for last in sorted(news, key=lambda each: each.at)[-1:]:
        yield Moment(
            last.at, "input", last.id if last.value is None else f"{last.id} was set to {in_words(last.value)}"
        )


def _is_domain_event(happening: Happening) -> bool:
    return happening.type not in (TOUCH, PART) and ":" not in happening.subject


def _event_words(happening: Happening) -> str:
    data = {key: round(value, 4) if isinstance(value, float) else value for key, value in happening.data.items()}
    return f"event {happening.type} {in_words(data)}"


def _moment(happening: Happening, failed: Sequence[Happening], end: float) -> Moment:
    time, name = happening.time, happening.subject.partition(":")[2]
    if happening.type in (TOUCH, PART):
        verb = "began" if happening.type == TOUCH else "ended"
        return Moment(time, "contact", f"the contact of {happening.subject.replace('|', ' with ')} {verb}")
    if happening.type not in _INCIDENT_WORDS or not name:
        return Moment(time, "event", _event_words(happening))
    text = _INCIDENT_WORDS[happening.type].format(name=name, quantity=happening.data.get("quantity", "effort"))
    later = [each for each in failed if each.subject == happening.subject and time < each.time <= end]
    if happening.type in (incidents.SATURATION, incidents.JOINT_LIMIT):
        ends = [each for each in later if each.type == incidents.END_OF[happening.type]]
        if ends:
            text += f", and left it at {ends[0].data.get('until', ends[0].time):g} s"
    elif happening.type == incidents.COMMAND_LOST:
        if happening.data.get("value") is not None:
            text += f" ({in_words(happening.data['value'])})"
        if more := sum(each.type == happening.type for each in later):
            text += f", and {more} more after it"
    return Moment(time, "incident", text)


def telling_signals(layout: Layout, symptom: Symptom, causes: Sequence[Change], told: Sequence[Happening]) -> list[str]:
    """What shows the failure, and then what shows its cause. It has at least one signal, if the run has any."""
    target = symptom.target
    wanted = [target.signal] if target and target.signal else []
    if target and target.contact:
        names = [target.contact] if isinstance(target.contact, str) else target.contact
        wanted += [f"body:{name}.position" for name in names if name in layout.free_joints]
    if symptom.failure.kind == "divergence":
        joint = symptom.failure.message.partition(" at joint ")[2].partition(";")[0]
        wanted.append(f"joint:{joint}.velocity")
    for change in causes:
        wanted.append(f"actuator:{change.component('actuator') or change.key.removesuffix('/command')}")
        if change.key.startswith("body:"):
            wanted.append(f"{change.key.removesuffix('/push').removesuffix('/teleport').partition('.')[0]}.position")
    for each in reversed(told):
        if each.subject.startswith("actuator:"):
            wanted.append(each.subject)
        elif "body" in each.data:
            wanted.append(f"body:{each.data['body']}.position")
    usual = [f"body:{name}.position" for name in layout.free_joints][:1]
    usual += [f"actuator:{name}" for name in layout.endpoints[:1]] + [each.selector for each in layout.columns[:1]]
    found = [each for each in dict.fromkeys(wanted) if _can_show(layout, each)]
    return found[:_MAX_SIGNALS] or [each for each in usual if _can_show(layout, each)][:2]


def _queried(selector: str) -> str:
    """The one signal that stands for a whole actuator in a query."""
    return f"{selector}.force" if selector.startswith("actuator:") and "." not in selector else selector


def _can_show(layout: Layout, selector: str) -> bool:
    try:
        return 0 < find_signal(layout, _queried(selector)).size <= _MAX_PLOTTED_NUMBERS
    except InputError:
        return False


def commands(trace: Trace, reference: Trace | None, story: Sequence[Moment], signals: Sequence[str]) -> tuple[str, str]:
    """A query and a plot of the story's window."""
    first, last = story[0].time, min(story[-1].time, trace.duration)
    start = max(math.floor((min(first, last) - _MARGIN) * 10 + 1e-6) / 10, 0.0)
    end = min(math.ceil((last + _MARGIN) * 10 - 1e-6) / 10, trace.duration)
    window = ("--from", f"{start:.12g}", "--to", f"{end:.12g}")
    every = max(float(f"{(end - start) / _ROWS_OF_A_QUERY:.1g}"), trace.layout.timestep)
    columns = [word for each in signals for word in ("--signal", _queried(each))]
    query = ("query", _argument(trace), *window, *columns, "--every", f"{every:g}", "--context")
    traces = [trace]
    if reference is not None and reference.duration > start and all(_can_show(reference.layout, s) for s in signals):
        traces.append(reference)
    panels = [word for each in signals for word in ("--signal", each)]
    plot = ("plot", *map(_argument, traces), *window, *panels, "--output", f"./{trace.path.stem}-why.png")
    return shlex.join(("fibril_sim", "trace", *query)), shlex.join(("fibril_sim", "trace", *plot))


def _argument(trace: Trace) -> str:
    path = str(trace.path)
    return f"./{path}" if path.startswith("-") else path
