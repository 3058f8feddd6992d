"""A match from start to end: the Host, both teams' radios, the page, the trace and the example strategies."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fibril_simulation.components.domains.support import pitch
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.stopping import StopRequest
from fibril_simulation.soccer.protocol import vision_line
from fibril_simulation.soccer.radio import Radio


def play_match(
    run: LiveRun,
    ports: Mapping[str, tuple[str, str]],
    stop: StopRequest,
    say: Callable[[str], None],
    *,
    turn_blue: bool = True,
    page_port: int | None = None,
    examples: Sequence[str] = (),
) -> dict[str, Any]:
    """`ports` are where each team listens and sends. With a page, give a paused run. Returns the tally."""
    host, plan = run.host, run.setup.plan
    vision, referee = (
        plan.layout.devices[_only(plan, "devices", "soccer_vision")],
        _only(plan, "domains", "soccer_match"),
    )
    score, page = dict.fromkeys(pitch.TEAMS, 0), None
    feed = host.subscribe(detail_every=0, lossless=not host.real_time_factor)
    with ExitStack() as stack:
        radios = [stack.enter_context(Radio(host, team, *ports[team])) for team in pitch.TEAMS]
        if page_port is not None:
            from fibril_simulation.soccer.page import Page

            page = stack.enter_context(Page(host, referee, page_port))
        for radio in radios:
            say("{}: commands to {}:{}, vision to {}:{}".format(radio.team, *radio.address, *radio.receiver))
            if radio.team in examples:
                command = [
                    sys.executable,
                    str(Path(__file__).with_name("strategy.py")),
                    str(radio.receiver[1]),
                    str(radio.address[1]),
                ]
                stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
        stack.enter_context(run)
        stack.callback(feed.close)
        if page:
            page.act("command", False)
            say(f"The page is at {page.url} and waits for Start")
        while not (stop.is_set() or feed.exhausted):
            for frame in feed.take():
                for sample in frame.samples:
                    if sample[:2] == (vision.id, "delivered"):
                        number, seen = round(frame.time * vision.rate), vision.unpack(sample.data)
                        for radio in radios:
                            radio.send(vision_line(number, seen, radio.team, turn_blue and radio.team == "blue"))
                for event in frame.events:
                    if event.type == "goal":
                        score = {team: event.data[team] for team in pitch.TEAMS}
                        say(f"{frame.time:.1f} s: {event.data['team']} scores, {score['yellow']} : {score['blue']}")
    if error := run.result().error:
        raise error
    time = plan.layout.time_of(host.tick)
    counts = {each.team: {"accepted": each.accepted, "skipped": each.skipped, "unread": each.unread} for each in radios}
    return {"duration": time, "score": score, "commands": counts, "trace": run.setup.trace}


def _only(plan: Plan, section: str, type: str) -> str:
    found: list[str] = [each.id for each in getattr(plan.component_specs, section) if each.settings.type == type]
    if len(found) != 1 or any(f"{name}/command" not in plan.inputs for name in pitch.ROBOTS):
        with plan.manifest.places.blaming(section):
            raise InputError(
                f"soccer needs one {type} here, and a controller for each robot; start from example:soccer"
            )
    return found[0]
