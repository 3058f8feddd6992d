"""A match from start to end: the Host, both teams' radios, the page, the trace and the example strategies."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.components.domains.support import pitch
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Source, ticks_of
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.soccer.control import MatchControl
from fibril_simulation.soccer.page import Page
from fibril_simulation.soccer.protocol import vision_line
from fibril_simulation.soccer.radio import LineCounts, Radio


@dataclass(frozen=True)
class MatchResult:
    """How a match ended."""

    duration: float
    """Seconds of play."""
    score: Mapping[str, int]
    commands: Mapping[str, LineCounts]
    trace: Path | None


def play_match(
    run: LiveRun,
    ports: Mapping[str, tuple[str, str]],
    stop: StopRequest,
    say: Callable[[str], None],
    *,
    turn_blue: bool = True,
    page_port: int | None = None,
    examples: Sequence[str] = (),
) -> MatchResult:
    """Play until the run ends or `stop` is set.

    `ports` holds each team's address to listen on and to send to. The example strategy plays for the teams in
    `examples`. With a `page_port`, the match waits for the page's Start, and `run` must be paused.
    """
    host, plan = run.host, run.setup.plan
    vision_spec = _only_one(plan, "devices", "soccer_vision", lambda id: traits_of(plan.layout, id).sees_pitch)
    vision = plan.layout.devices[vision_spec.id]
    control = MatchControl(
        host,
        _only_one(plan, "domains", "soccer_match", lambda id: "goal" in plan.layout.domains[id]).id,
        run.setup.steps,
        vision_period=max(1, ticks_of(1 / vision.rate, plan.timestep)),
        vision_delay=ticks_of(vision_spec.settings.delay + vision_spec.settings.jitter, plan.timestep),
    )
    score = dict.fromkeys(pitch.TEAMS, 0)
    feed = host.subscribe(detail_every=0, lossless=not host.real_time_factor)
    with ExitStack() as stack:
        radios = [stack.enter_context(Radio(host, team, *ports[team])) for team in pitch.TEAMS]
        page = None
        if page_port is not None:
            page = stack.enter_context(Page(host, control, page_port))
        for radio in radios:
            say("{}: commands to {}:{}, vision to {}:{}".format(radio.team, *radio.address, *radio.receiver))
            if radio.team in examples:
                strategy = stack.enter_context(_start_example_strategy(radio))
                stack.callback(strategy.terminate)
        stack.enter_context(run)
        stack.callback(feed.close)
        if page and run.setup.steps != 0:
            control.act("command", False)
            say(f"The page is at {page.url} and waits for Start")
        while not (stop.is_set() or feed.exhausted):
            for frame in feed.take():
                played = control.played_seconds(frame.tick)
                if control.in_play(frame.tick):
                    _send_vision(frame, vision, round(played * vision.rate), radios, turn_blue)
                for event in frame.events:
                    if event.type == "goal":
                        score = {team: event.data[team] for team in pitch.TEAMS}
                        say(f"{played:.1f} s: {event.data['team']} scores, {score['yellow']} : {score['blue']}")
    if error := run.result().error:
        raise error
    commands = {radio.team: radio.counts for radio in radios}
    return MatchResult(control.played_seconds(host.tick), score, commands, run.setup.trace)


def _send_vision(frame: Frame, vision: Source, number: int, radios: Sequence[Radio], turn_blue: bool) -> None:
    for sample in frame.samples:
        if sample.source == vision.id and sample.phase == "delivered":
            seen = vision.unpack(sample.data)
            for radio in radios:
                radio.send(vision_line(number, seen, radio.team, turned=turn_blue and radio.team == "blue"))


def _start_example_strategy(radio: Radio) -> subprocess.Popen[bytes]:
    program = Path(__file__).with_name("strategy.py")
    return subprocess.Popen([sys.executable, program, str(radio.receiver[1]), str(radio.address[1])])


def _only_one(plan: Plan, section: str, example: str, fits: Callable[[str], bool]) -> Any:
    """The spec of the one component whose ID `fits`. `example` is the built-in type that does."""
    found = [each for each in getattr(plan.component_specs, section) if fits(each.id)]
    if len(found) != 1 or any(f"{name}/command" not in plan.inputs for name in pitch.ROBOTS):
        with plan.manifest.places.blaming(section):
            raise InputError(
                f"soccer needs one {example} here, and a controller for each robot; start from example:soccer"
            )
    return found[0]
