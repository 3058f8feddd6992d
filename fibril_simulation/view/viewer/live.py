"""Watching and steering a run as it goes. Whatever the page does to the run is a recorded input."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import Field

from fibril_simulation.errors import FibrilError
from fibril_simulation.frame import RESET, ExternalInput, Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import ticks_of
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.trace.incidents import log_of
from fibril_simulation.view.plots import default_selectors
from fibril_simulation.view.viewer.charts import Plots, describe_plot, plot_choices
from fibril_simulation.view.viewer.controls import describe_controls
from fibril_simulation.view.viewer.holding import Holds
from fibril_simulation.view.viewer.marks import MarkFinder, failure_marks
from fibril_simulation.view.viewer.pacing import PacedRun
from fibril_simulation.view.viewer.pictures import Painter, SampleFrames, Standing, note_samples
from fibril_simulation.view.viewer.scene import SceneGeometry
from fibril_simulation.view.viewer.server import Handlers, PageServer

ORIGIN = "viewer"
_BATCH_SECONDS = 0.02
_MAX_STEPS = 10_000


class _LiveViewer:
    """The page of a live run. `follow` takes each Frame; it is cheap, since pictures are made only on request."""

    def __init__(self, setup: RunSetup, run: SimulationHost | PacedRun, name: str, port: int) -> None:
        self.error: FibrilError | None = None
        """Why the run ended early. Set it before leaving, and the page will say so."""
        self._setup, self._run, self._name = setup, run, name
        self._plan = plan = setup.plan
        self._scene = SceneGeometry(plan)
        self._controls = describe_controls(plan)
        self._painter = Painter(plan, plan.layout)
        self._finder = MarkFinder(plan.layout)
        self._frame: Frame | None = None
        self._samples: SampleFrames = {}
        self._standing = Standing()
        self._is_visible = threading.Event()
        self._holds = Holds(run.submit)
        try:
            self._server = PageServer(self._scene, self, port)
        except BaseException:
            self._holds.close()
            raise
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._holds.close()
        self._server.close(self._farewell() if self._server.has_pages else None)

    def follow(self, frame: Frame) -> None:
        if not len(frame.values):  # The Host had begun this tick before the viewer subscribed.
            return
        note_samples(self._samples, frame)
        log = log_of(frame)
        if log is not None:
            self._standing.follow(log)
            self._finder.follow_log(log)
        self._frame = frame

    def questions(self) -> Handlers:
        return {"run": self._describe, "picture": self._picture, "plot": self._plot}

    def orders(self, page: object) -> Handlers:
        def hold(input: str, value: Any, release: Any) -> None:
            self._holds.hold(page, self._checked(input, value), self._checked(input, release))

        def let_go(input: str) -> None:
            self._holds.let_go(page, input)

        def visible() -> None:
            self._is_visible.set()

        def pause() -> None:
            self._run.pause()

        def resume() -> None:
            self._run.resume()

        def step(ticks: Annotated[int, Field(ge=1, le=_MAX_STEPS)]) -> None:
            self._run.step(ticks)

        def reset() -> None:
            self._holds.let_go(page)
            self._send(RESET, None)

        orders: list[Callable[..., None]] = [hold, let_go, visible, pause, resume, step, reset]
        return {each.__name__: each for each in orders} | {"send": self._send}

    def forget(self, page: object) -> None:
        self._holds.let_go(page)

    def _checked(self, input_id: str, value: Any) -> ExternalInput:
        return self._plan.check(ExternalInput(input_id, value, ORIGIN))

    def _send(self, input: str, value: Any) -> None:
        """A paused run takes one tick, so that the input shows."""
        if self._run.paused:
            self._run.commit(self._checked(input, value))
        else:
            self._run.submit(self._checked(input, value))

    def _describe(self) -> dict[str, Any]:
        layout, trace = self._plan.layout, self._setup.trace
        return {
            "live": True,
            "name": trace.name if trace else self._name,
            "isRecorded": trace is not None,
            "waitsFor": "the lockstep peer" if isinstance(self._run, SimulationHost) else "the scene",
            "end": None if self._setup.steps is None else layout.time_of(self._setup.steps),
            "timestep": layout.timestep,
            "scene": self._scene.description,
            "choices": plot_choices(layout),
            "plots": default_selectors(layout),
            "controls": self._controls,
        }

    def _plot(self, selector: str) -> list[dict[str, Any]]:
        return describe_plot(self._plan.layout, selector)

    def _picture(self, plots: Plots, images: dict[str, int], known_marks: Annotated[int, Field(ge=0)]) -> Any:
        """It has only the status until the run has its first Frame."""
        status, frame = self._run.status(), self._frame
        answer = {"state": status.state, "realTimeFactor": status.real_time_factor, "slips": status.slips}
        if frame is None:
            return answer
        standing = self._standing.copy()
        picture = self._painter.picture(frame, self._samples.copy(), standing, plots, images)
        positions = [frame.signal(each["signal"]) for each in self._controls["sliders"]]
        own = {"marks": self._finder.marks[known_marks:], "faults": self._faults(standing), "sliders": positions}
        return answer | picture | own

    def _faults(self, standing: Standing) -> dict[str, list[dict[str, Any]]]:
        """The acting faults, by their input."""
        faults = {}
        for input_id, (_, external) in standing.inputs.items():
            if self._plan.inputs[input_id].type == "fault":
                faults[input_id] = [each.model_dump(exclude_none=True) for each in self._plan.parse(external).acting()]
        return faults

    def _farewell(self) -> dict[str, Any]:
        tick, steps = self._frame.tick if self._frame else 0, self._setup.steps
        is_short = self.error is not None or (steps is not None and tick < steps)
        outcomes = self._setup.outcomes()
        error = str(self.error) if self.error else None
        return {
            "state": "cut short" if is_short else "finished",
            "expectations": len(outcomes),
            "failures": failure_marks(outcomes, error, self._plan.layout.time_of(tick)),
            "picture": self._picture([], {}, len(self._finder.marks)),
        }


class HostViewer(_LiveViewer):
    """Shows the run of a Host. Make it before the Host starts, and leave it after the Host has stopped."""

    def __init__(self, setup: RunSetup, host: SimulationHost, name: str, port: int) -> None:
        super().__init__(setup, host, name, port)
        self._host = host
        # Lossless, since a missed Frame could hold a fault or a watchdog that the page must show.
        self._feed = host.subscribe(lossless=True, batch=max(1, ticks_of(_BATCH_SECONDS, host.plan.timestep)))
        self._thread = threading.Thread(target=self._work, name="viewer", daemon=True)
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._feed.close()
        self._thread.join()
        self.error = self._host.error
        super().__exit__(*exception)

    def _work(self) -> None:
        try:
            for frame in self._feed:
                self.follow(frame)
        finally:
            self._feed.close()


class PacedViewer(_LiveViewer):
    """Shows a headless run. Give the run `show` as an observer, and `take_inputs` as its source of live inputs."""

    def __init__(self, setup: RunSetup, name: str, port: int) -> None:
        self._paced = PacedRun(setup.plan)
        self.take_inputs = self._paced.inbox.take
        super().__init__(setup, self._paced, name, port)

    def wait_for_page(self, seconds: float = 10) -> None:
        """Wait until a page shows the scene. Give up once no browser has been there for `seconds`."""
        while not self._is_visible.wait(_BATCH_SECONDS):
            if self._server.is_deserted(seconds):
                return

    def show(self, frame: Frame) -> None:
        self.follow(frame)
        if frame.tick != self._setup.steps:
            self._paced.wait_after(frame.tick)
