"""Writing and reading the rover's frames, beside `mcap_ros2` on the same messages."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from mcap_ros2.writer import Writer

from benchmarks.figure import Figure
from benchmarks.rover_drive import rover_frames, rover_plan
from fibril_simulation.signals import find_signal
from fibril_simulation.trace import schema
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.writer import TraceWriter

REPEATS = 3


def measure(seconds: float = 2.0) -> list[Figure]:
    plan = rover_plan()
    frames = list(rover_frames(plan, seconds))
    signal = find_signal(plan.layout, next(each for each in plan.layout.by_selector if each.startswith("joint:")))
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.mcap"), Path(folder, "theirs.mcap")

        def write() -> None:
            ours.unlink(missing_ok=True)
            with TraceWriter(ours, plan.trace_header()) as writer:
                for frame in frames:
                    writer.write(frame)

        def write_with_mcap_ros2() -> None:
            with Writer(str(theirs)) as writer:
                definition = writer.register_msgdef(schema.SCHEMA_NAME, schema.DEFINITION)
                for log_time, message in messages:
                    writer.write_message(schema.TOPIC, definition, message, log_time, log_time)

        def read() -> list[float]:
            with Trace(ours) as trace:
                values = trace.signals(signal.selector).values[signal.selector]
            return list(values.reshape(len(frames), -1)[:, 0])

        def read_with_mcap_ros2() -> list[float]:
            return [message.values[signal.start] for _, message in _decoded(ours)]

        writing = _least_cpu(write) / len(frames) * 1e6
        messages = list(_decoded(ours))
        their_writing = _least_cpu(write_with_mcap_ros2) / len(frames) * 1e6
        if read() != read_with_mcap_ros2():
            raise RuntimeError("the two readers disagree")
        reading, their_reading = (len(frames) / _least_cpu(each) for each in (read, read_with_mcap_ros2))
    return [
        Figure("Writing a frame", writing, "µs", "mcap_ros2", their_writing, "≤ 1/8", writing <= their_writing / 8),
        Figure(
            "Reading a signal", reading, "frames/s", "mcap_ros2", their_reading, "≥ 8×", reading >= 8 * their_reading
        ),
    ]


def _decoded(path: Path) -> Iterator[tuple[int, Any]]:
    with path.open("rb") as file:
        for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages():
            yield each.message.log_time, each.decoded_message


def _least_cpu(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)
