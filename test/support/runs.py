"""Short ways for tests to build a Plan, run it and call the command line, all in this process."""

import contextlib
import io
import json
from typing import NamedTuple

from fibril_simulation import ExternalInput, Trace, TraceWriter, compile_plan, load_manifest, replay
from fibril_simulation.cli.main import main
from fibril_simulation.layout import ticks_of
from fibril_simulation.run import running


def write_manifest(folder, xml=None, name="simulation.yaml", **keys):
    """Write a Manifest of `keys`, with `xml` as its model if given. JSON is YAML."""
    if xml is not None:
        (folder / "model.xml").write_text(xml)
        keys = {"model": "model.xml", **keys}
    (folder / name).write_text(json.dumps(keys, indent=1, default=str))
    return folder / name


def plan_of(folder, xml=None, **keys):
    return compile_plan(load_manifest(write_manifest(folder, xml, **keys)))


def example(name, parameters=None, profile=None):
    return compile_plan(load_manifest(f"example:{name}", profile=profile, parameters=parameters))


def run(plan, seconds, *inputs):
    """All Frames of a run. Each input is `(seconds, id, value)`."""
    timed = [(ticks_of(at, plan.timestep) + 1, ExternalInput(id, value)) for at, id, value in inputs]
    return list(running.frames(plan, sorted(timed, key=lambda each: each[0]), ticks_of(seconds, plan.timestep)))


def samples(frames, source, phase="delivered"):
    """`(frame's tick, Sample)` for one Device or, with the phase "output", one controller output."""
    return [(f.tick, s) for f in frames for s in f.samples + f.outputs if (s.source, s.phase) == (source, phase)]


def record(path, plan, frames):
    with TraceWriter(path, plan.trace_header()) as writer:
        for frame in frames:
            writer.write(frame)
    return path


def assert_replays(path):
    with Trace(path) as trace:
        comparison = replay(trace)
        assert comparison.divergence is None
        assert comparison.frames == trace.frame_count > 0


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    status = 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(each) for each in arguments])
        except SystemExit as exit:
            status = exit.code or 0
    return Result(status, out.getvalue(), err.getvalue())
