"""Playing a trace in the viewer, alone or against a reference."""

from __future__ import annotations

import itertools
from contextlib import ExitStack, suppress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import NOTE
from fibril_simulation.trace.incidents import log_of
from fibril_simulation.view.plots import default_selectors, trace_names
from fibril_simulation.view.viewer.arrays import packed_poses
from fibril_simulation.view.viewer.background import Background
from fibril_simulation.view.viewer.charts import Plots, describe_plot, plot_choices
from fibril_simulation.view.viewer.curves import CurveReader
from fibril_simulation.view.viewer.diagnosis import Diagnosis
from fibril_simulation.view.viewer.marks import failure_marks
from fibril_simulation.view.viewer.pictures import Painter, Standing, readings
from fibril_simulation.view.viewer.scene import SceneGeometry
from fibril_simulation.view.viewer.seeking import Seeker
from fibril_simulation.view.viewer.server import Handlers, PageServer
from fibril_simulation.view.viewer.survey import Survey


class Playback:
    """Serves the page of a trace until it is closed. The traces must stay open, and nothing else may read them."""

    def __init__(self, trace: Trace, plan: Plan, port: int, reference: Trace | None = None) -> None:
        for each in (trace, reference):
            if each is not None and not each.frame_count:
                raise InputError("this trace has no frame to show", file=each.path)
        self._trace, self._reference = trace, reference
        self._scene = SceneGeometry(plan)
        self._painter = Painter(plan, trace.layout)
        self._outcomes = _outcomes(trace)
        self._error = trace.failure.message if trace.failure else None
        self._failures = failure_marks(self._outcomes, self._error, trace.duration)
        with ExitStack() as stack:
            self._background = background = Background()
            stack.callback(background.close)
            self._seeker, self._curves = Seeker(trace, background), CurveReader(trace, background)
            self._ghost = _Ghost(reference, trace, background) if reference else None
            self._survey = Survey(trace, background)
            self._diagnosis = None
            if reference or self._failures:
                self._diagnosis = Diagnosis(trace.path, reference.path if reference else None)
                stack.callback(self._diagnosis.close)
            server = PageServer(self._scene, self, port)
            stack.callback(server.close)
            self.url = server.url
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._cleanup.close()

    def questions(self) -> Handlers:
        return {
            "run": self._describe,
            "picture": self._picture,
            "plot": self._plot,
            "curves": self._plotted_curves,
            "news": self._news,
        }

    def orders(self, page: object) -> Handlers:
        return {}

    def forget(self, page: object) -> None:
        """A page holds nothing here."""

    def _describe(self) -> dict[str, Any]:
        trace, layout = self._trace, self._trace.layout
        names = trace_names([trace, self._reference] if self._reference else [trace])
        return {
            "live": False,
            "name": names[0],
            "reference": names[1] if self._reference else None,
            "state": "finished" if trace.complete and not self._error else "cut short",
            "expectations": len(self._outcomes),
            "failures": self._failures,
            "start": layout.time_of(trace.ticks.start),
            "end": trace.duration,
            "timestep": layout.timestep,
            "scene": self._scene.description,
            "choices": plot_choices(layout),
            "plots": list(dict.fromkeys(_failed_signals(self._outcomes)[:2] + default_selectors(layout))),
        }

    def _picture(self, time: float, plots: Plots, images: dict[str, int]) -> dict[str, Any]:
        moment = self._seeker.moment(time)
        before = self._survey.standing_before(moment.first_block)
        standing = before or Standing()
        for log in filter(None, map(log_of, moment.frames)):
            standing.follow(log)
        with self._background.foreground:
            picture = self._painter.picture(moment.frames[-1], moment.samples(), standing, plots, images)
        ghost = self._ghost.picture(time, plots) if self._ghost else None
        is_rough = moment.is_rough or bool(ghost and ghost["rough"])
        return picture | {"ghost": ghost, "rough": is_rough, "inputsKnown": before is not None}

    def _plot(self, selector: str) -> list[dict[str, Any]]:
        return describe_plot(self._trace.layout, selector)

    def _plotted_curves(self, plots: Plots, start: float, end: float) -> dict[str, Any]:
        own = self._curves.curves(plots, start, end)
        return {"own": own, "reference": self._ghost.curves(plots, start, end) if self._ghost else {}}

    def _news(self, known_marks: Annotated[int, Field(ge=0)]) -> dict[str, Any]:
        """What the background work has found since the page last asked. A page first asks after its first picture."""
        self._survey.start()
        progress, finder = self._survey.progress, self._survey.finder
        return {
            "progress": progress,
            "marks": finder.marks[known_marks:],
            "leftOut": finder.left_out,
            "problems": list(self._background.problems),
            "findings": self._diagnosis.findings() if self._diagnosis else {"done": True},
        }


class _Ghost:
    """The reference run. Its bodies and signals are matched to those of the trace by name."""

    def __init__(self, reference: Trace, trace: Trace, background: Background) -> None:
        self._layout, self._trace_layout = reference.layout, trace.layout
        self._seeker, self._curves = Seeker(reference, background), CurveReader(reference, background)
        numbers = {name: number for number, name in enumerate(reference.layout.bodies)}
        self._bodies = np.array([numbers.get(name, -1) for name in trace.layout.bodies])
        self._end = reference.duration

    def picture(self, time: float, plots: list[str]) -> dict[str, Any]:
        """After its end the reference stands still, and has no readings."""
        moment = self._seeker.moment(time)
        frame = moment.frames[-1]
        positions = frame.block("xpos").reshape(-1, 3)[self._bodies]
        positions[self._bodies < 0] = np.nan
        has_ended = time > self._end + self._layout.timestep / 2
        return {
            "poses": packed_poses(positions, frame.block("xquat").reshape(-1, 4)[self._bodies]),
            "readings": readings(self._layout, frame, moment.samples(), [] if has_ended else self._shared(plots)),
            "rough": moment.is_rough,
        }

    def curves(self, plots: list[str], start: float, end: float) -> dict[str, Any]:
        return self._curves.curves(self._shared(plots), start, end)

    def _shared(self, plots: list[str]) -> list[str]:
        """The plots that have the same curves in both runs."""
        shared = []
        for selector in plots:
            with suppress(InputError):
                own, other = (describe_plot(each, selector) for each in (self._layout, self._trace_layout))
                if own == other:
                    shared.append(selector)
        return shared


def _outcomes(trace: Trace) -> list[Outcome]:
    recorded = [each for note in trace.notes if note.kind == NOTE for each in note.data["outcomes"]]
    return [Outcome(each["name"], each["passed"], each["message"], each["time"], each["query"]) for each in recorded]


def _failed_signals(outcomes: list[Outcome]) -> list[str]:
    options = [pair for each in outcomes if not each.passed for pair in itertools.pairwise(each.query)]
    return [value for option, value in options if option == "--signal"]
