"""`type: competition`: a match clock, and a score that other Domains' events earn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.episode_state import parse_switch
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.event_data import ANY, NUMBER, Emitters, EventData, check_where, possible_values
from fibril_simulation.frame import Event
from fibril_simulation.manifest.settings import Positive, Settings


class Rule(Settings):
    """The points that one kind of event earns."""

    event: str
    where: dict[str, Any] = Field(default_factory=dict)
    """Values that the event must carry; `domain` is the ID of the Domain that emits it."""
    points: int = 1
    team: str | None = None
    once: bool = False


class Competition(Domain):
    """A match. Its input `ID/command` runs the clock (true) or stops it (false). Events score only while it runs."""

    duration: Positive | None = None
    """Seconds on the match clock."""
    autostart: bool = True
    rules: tuple[Rule, ...] = ()

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(DomainKernel):
    event_types = ("match_start", "score", "match_end")

    def __init__(self, settings: Competition, context: PlantContext) -> None:
        self._context = context
        self._rules = list(settings.rules)
        self._duration_ticks = None if settings.duration is None else context.ticks(settings.duration)
        self._should_run = settings.autostart
        self._phase = "ready"
        self._elapsed_ticks = 0
        self._last_tick = context.first_tick
        self._score = 0
        self._teams = {rule.team: 0 for rule in settings.rules if rule.team}
        teams = tuple(dict.fromkeys(rule.team for rule in settings.rules))
        causes = tuple(dict.fromkeys(rule.event for rule in settings.rules))
        points = tuple(dict.fromkeys(rule.points for rule in settings.rules))
        self.event_data = {
            "match_start": {},
            "score": {"points": points, "team": teams, "cause": causes, "score": NUMBER},
            # With no duration there is no final score.
            "match_end": {"score": NUMBER if settings.duration else (), "teams": ANY},
        }
        context.accept("command", "switch", parse_switch, self._switch)

    def check_events(self, known: Sequence[str]) -> None:
        for index, rule in enumerate(self._rules):
            if rule.event not in known:
                raise InputError(no_such("event", rule.event, known), key=f"rules.{index}.event")

    def check_event_data(self, domains: Mapping[str, tuple[str, ...]], data: Mapping[str, EventData]) -> None:
        for index, rule in enumerate(self._rules):
            emitters = possible_values(rule.event, domains, data)
            if list(emitters) == [self._context.id]:
                problem = "a competition does not score its own events; name another Domain's"
                self._context.warn(problem, f"rules.{index}.event")
            emitters.pop(self._context.id, None)
            where = {key: self._full_name(key, value, emitters) for key, value in rule.where.items()}
            with self._context.refusing_new_runs(f"rules.{index}"):
                check_where(rule.event, where, emitters)
            self._rules[index] = rule.model_copy(update={"where": where})

    def _full_name(self, key: str, value: Any, emitters: Emitters) -> Any:
        """In a placed robot's rule, a name means the robot's own Domain or body if it has one."""
        if not isinstance(value, str):
            return value
        own = self._context.prefix + value
        if key == "domain":
            return own if own in emitters else value
        choices = [keys.get(key) for keys in emitters.values() if keys]
        return own if any(isinstance(each, tuple) and own in each for each in choices) else value

    def _switch(self, on: bool) -> None:
        self._should_run = on

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        if self._phase == "running":
            self._elapsed_ticks += tick - self._last_tick
            for event in events:
                self._score_event(event)
            if self._duration_ticks is not None and self._elapsed_ticks >= self._duration_ticks:
                self._phase = "finished"
                self._elapsed_ticks = self._duration_ticks
                self._context.emit("match_end", score=self._score, teams=self._teams)
            elif not self._should_run:
                self._phase = "stopped"
        elif self._should_run and self._phase != "finished":
            if self._phase == "ready":
                self._context.emit("match_start")
            self._phase = "running"
        self._last_tick = tick
        clock = round(self._elapsed_ticks * self._context.timestep, 12)
        return {"phase": self._phase, "clock": clock, "score": self._score, "teams": self._teams}

    def _score_event(self, event: Event) -> None:
        if event.domain == self._context.id:
            return
        for rule in [rule for rule in self._rules if event.matches(rule.event, rule.where)]:
            self._score += rule.points
            if rule.team:
                self._teams[rule.team] += rule.points
            if rule.once:
                self._rules.remove(rule)
            self._context.emit("score", points=rule.points, team=rule.team, cause=event.type, score=self._score)
