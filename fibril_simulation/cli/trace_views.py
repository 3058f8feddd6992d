"""`fibril_sim view`, and `fibril_sim trace plot`, `render`, `report` and `export`."""

from __future__ import annotations

import math
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fibril_simulation.cli.explain import ExpectedOption, ReferenceOption, explain_with_progress
from fibril_simulation.cli.options import JobsOption, PortOption
from fibril_simulation.cli.output import say, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.cli.trace import FromOption, ToOption, TraceArgument, read_trace
from fibril_simulation.errors import InputError
from fibril_simulation.outputs import output_file
from fibril_simulation.run.stopping import deferred_stop

_Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")]
_Manifest = Annotated[Path | None, typer.Option(metavar="FILE", help="Only for a trace whose model is not in it.")]
_Signals = Annotated[list[str] | None, typer.Option(metavar="SEL", help="A signal, or actuator:ID or device:ID.")]
_POLL_SECONDS = 0.1
_MAX_PIXELS = 4096
_MAX_PICTURES = 1_000_000


def view(
    file: TraceArgument, reference: ReferenceOption = None, port: PortOption = 8080, manifest: _Manifest = None
) -> None:
    """Play a trace in a browser, until Ctrl-C."""
    from fibril_simulation.host.pacing import tune_process
    from fibril_simulation.run.replay import inspected_plan
    from fibril_simulation.view.viewer.playback import Playback

    with ExitStack() as stack:
        trace = stack.enter_context(read_trace(file))
        good = stack.enter_context(read_trace(reference)) if reference else None
        plan = inspected_plan(trace, manifest)
        with deferred_stop() as stop, Playback(trace, plan, port, good) as playback:
            print(f"The viewer is at {playback.url}", flush=True)
            tune_process()  # So that requests do not wait long for the threads that read in the background.
            while not stop.is_set():
                time.sleep(_POLL_SECONDS)


def plot(
    file: TraceArgument,
    output: _Output,
    other: Annotated[Path | None, typer.Argument(metavar="[OTHER]", help="A second trace, to draw over it.")] = None,
    signal: _Signals = None,
    actuator: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Command, release, application, force.")
    ] = None,
    device: Annotated[list[str] | None, typer.Option(metavar="ID", help="Raw, acquired and delivered.")] = None,
    start: FromOption = None,
    end: ToOption = None,
) -> None:
    """Draw signals on one time axis, as PNG, SVG or PDF. With two traces, mark where they first differ."""
    from fibril_simulation.trace.compare import compare_traces
    from fibril_simulation.view.plots import default_selectors, plot_traces

    selectors = [
        *(signal or ()),
        *(f"actuator:{id}" for id in actuator or ()),
        *(f"device:{id}" for id in device or ()),
    ]
    with ExitStack() as stack:
        traces = [stack.enter_context(read_trace(each)) for each in (file, other) if each]
        picture = stack.enter_context(output_file(output, (".png", ".svg", ".pdf"), inputs=(file, other)))
        progress = stack.enter_context(progress_bar("Plotting", sum(len(each.window(start, end)) for each in traces)))
        divergence = compare_traces(traces[0], traces[1]).divergence if other else None
        chosen = selectors or default_selectors(traces[0].layout)
        plot_traces(traces, chosen, picture.partial, start=start, end=end, divergence=divergence, progress=progress)
    say(f"Wrote {output}")


def render(
    file: TraceArgument,
    output: _Output,
    start: FromOption = None,
    end: ToOption = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="A camera of the model.")] = None,
    follow: Annotated[str | None, typer.Option(metavar="BODY", help="Instead, keep this body in the middle.")] = None,
    distance: Annotated[float | None, typer.Option(metavar="M", min=0.01, help="From the followed body.")] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="Pixels.")] = "640x480",
    fps: Annotated[float, typer.Option(metavar="N", min=1, max=240, help="Pictures a second.")] = 25,
    speed: Annotated[float, typer.Option(metavar="X", min=0.001, help="Simulated seconds for each one played.")] = 1,
    overlays: Annotated[bool, typer.Option(help="Draw lidar returns and contact forces.")] = True,
    shadows: Annotated[bool, typer.Option(help="Without them it is several times faster.")] = True,
    manifest: _Manifest = None,
) -> None:
    """Write an MP4 or a GIF of a time window, or a PNG of the time --from (or else of --to, or the end)."""
    from fibril_simulation.run.replay import inspected_plan
    from fibril_simulation.view import video

    pixels = _parse_size(size)
    if not math.isfinite(fps * speed * (distance or 1)):
        raise InputError("--fps, --speed and --distance must be finite")
    kind = output.suffix.lower()
    with read_trace(file) as trace, output_file(output, (".mp4", ".gif", ".png"), inputs=(file, manifest)) as rendering:
        ticks = trace.require_window(start, end)
        first, last = trace.layout.time_of(ticks[0]), trace.layout.time_of(ticks[-1])
        count = 1 if kind == ".png" else int((last - first) * fps / speed + 1e-9) + 1
        if count > _MAX_PICTURES or (kind == ".gif" and count * math.prod(pixels) > video.MAX_GIF_PIXELS):
            raise InputError(f"{count:,} pictures are too many; narrow the window, or write an MP4", file=output)
        if kind == ".png" and start is None:
            times = [last]
        else:
            times = [first + number * speed / fps for number in range(count)]
        look = video.Studio(
            trace,
            inspected_plan(trace, manifest),
            pixels,
            camera=camera,
            follow=follow,
            distance=distance,
            overlays=overlays,
            shadows=shadows,
        )
        with look as studio, progress_bar("Rendering", count) as progress:
            images = studio.images(times, progress)
            if kind == ".png":
                video.write_png(next(images), rendering.partial)
            elif kind == ".gif":
                video.write_gif(images, rendering.partial, fps)
            else:
                video.write_mp4(images, rendering.partial, fps, pixels)
    say(f"Wrote {output}")


def _parse_size(size: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,4})[x×](\d{1,4})", size.lower())
    if not sides or not all(1 <= int(side) <= _MAX_PIXELS for side in sides.groups()):
        raise InputError(f"give a width and a height of at most {_MAX_PIXELS}, such as 640x480", file="--size")
    return int(sides[1]), int(sides[2])


def report(
    file: TraceArgument,
    output: _Output,
    reference: ReferenceOption = None,
    scenario: ExpectedOption = None,
    explains: Annotated[
        bool, typer.Option("--explain/--no-explain", help="Open with what `explain` finds, which takes some re-runs.")
    ] = True,
    jobs: JobsOption = None,
    signal: _Signals = None,
    manifest: _Manifest = None,
) -> None:
    """Write one self-contained HTML file about a run, to attach to a bug."""
    from fibril_simulation.view.report import report_html

    with ExitStack() as stack:
        trace = stack.enter_context(read_trace(file))
        good = stack.enter_context(read_trace(reference)) if reference else None
        page = stack.enter_context(output_file(output, (".html", ".htm"), inputs=(file, reference, scenario, manifest)))
        explanation = None
        try:
            if explains:
                explanation = explain_with_progress(trace, good, scenario, jobs)
        except InputError as error:
            # A run that cannot be run again still gets its report.
            if scenario is not None:
                raise
            warn(f"the report has no explanation: {error}")
        progress = stack.enter_context(
            progress_bar("Reporting", 2 * trace.frame_count + (good.frame_count if good else 0))
        )
        html = report_html(trace, good, signal or (), manifest, progress, explanation)
        page.partial.write_text(html, "utf-8", "replace")
    say(f"Wrote {output}")


def export(
    file: TraceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The bag; it must not exist.")],
    start: FromOption = None,
    end: ToOption = None,
    manifest: _Manifest = None,
) -> None:
    """Write a rosbag2 of the node's topics and tf, for Foxglove, PlotJuggler and `ros2 bag play`."""
    from fibril_simulation.run.replay import inspected_plan
    from fibril_simulation.view.export import export_bag

    with read_trace(file) as trace, progress_bar("Exporting", len(trace.require_window(start, end))) as progress:
        count = export_bag(trace, inspected_plan(trace, manifest), output, start, end, progress)
    say(f"Wrote {count} messages to {output}")
