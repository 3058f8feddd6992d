"""Going to any moment of a trace quickly."""

from __future__ import annotations

import math
import threading
from typing import NamedTuple

from fibril_simulation.errors import FibrilError
from fibril_simulation.frame import Frame
from fibril_simulation.run.expanding import Trace
from fibril_simulation.view.viewer.background import Background
from fibril_simulation.view.viewer.pictures import SampleFrames, note_samples
from fibril_simulation.view.viewer.survey import ticks_in_block

_MAX_LOOK_BACK_SECONDS = 2.5
_SPARE_BLOCKS = 4
_SIMULATION_WAIT_SECONDS = 0.15
_POLL_SECONDS = 0.1
_STORED_FRAME_SECONDS = 1.0
"""A lean trace has a stored Frame within this time of any moment."""


class RecentFrames(NamedTuple):
    """The Frames that lead up to a time, from the start of the block `first_block`."""

    frames: list[Frame]
    first_block: int
    is_rough: bool = False
    """It is only a lean trace's nearest stored Frame, since the exact one is still being simulated."""

    def samples(self) -> SampleFrames:
        samples: SampleFrames = {}
        for frame in self.frames:
            note_samples(samples, frame)
        return samples


class Seeker:
    """Reads the Frames around a time, and keeps the last few blocks. A lean trace is simulated in the background."""

    def __init__(self, trace: Trace, background: Background) -> None:
        self._trace, self._background = trace, background
        layout = trace.layout
        self._block_ticks = ticks_in_block(layout)
        periods = [1 / each.rate for each in (*layout.devices.values(), *layout.outputs.values()) if each.rate]
        look_back = min(1.2 * max(periods, default=0), _MAX_LOOK_BACK_SECONDS)
        self._blocks_behind = math.ceil(look_back / layout.timestep / self._block_ticks)
        self._blocks: dict[int, list[Frame]] = {}
        self._wanted = range(0)
        self._error: FibrilError | None = None
        self._changed = threading.Condition()
        if trace.detail == "lean":
            background.start(trace.path, self._simulate)

    def moment(self, time: float) -> RecentFrames:
        """It reaches back far enough to hold each Device's last sample. A time outside the trace gives its end."""
        trace = self._trace
        tick = round(min(max(time / trace.layout.timestep, trace.ticks.start), trace.ticks.stop - 1))
        last_block = tick // self._block_ticks
        blocks = range(max(last_block - self._blocks_behind, trace.ticks.start // self._block_ticks), last_block + 1)
        with self._changed:
            self._wanted, self._error = blocks, None
            if trace.detail == "full":
                with self._background.foreground:
                    self._keep(self._read(trace, self._missing(blocks)))
            else:
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._error or not self._missing(blocks), _SIMULATION_WAIT_SECONDS)
            if self._error:
                raise self._error
            is_rough = bool(self._missing(blocks))
            frames = [frame for block in blocks for frame in self._blocks.get(block, ()) if frame.tick <= tick]
            if frames and not is_rough:
                return RecentFrames(frames, blocks.start)
            stored = self._stored_frame_near(trace.layout.time_of(tick))
        return RecentFrames([stored], stored.tick // self._block_ticks, is_rough)

    def _stored_frame_near(self, time: float) -> Frame:
        before = list(self._trace.stored_frames(time - _STORED_FRAME_SECONDS, time))
        return before[-1] if before else next(self._trace.stored_frames())

    def _missing(self, blocks: range) -> range:
        missing = [block for block in blocks if block not in self._blocks]
        return range(missing[0], missing[-1] + 1) if missing else range(0)

    def _read(self, trace: Trace, blocks: range) -> dict[int, list[Frame]]:
        found: dict[int, list[Frame]] = {block: [] for block in blocks}
        if blocks:
            last_tick = min(blocks.stop * self._block_ticks, trace.ticks.stop) - 1
            time_of = trace.layout.time_of
            for frame in trace.frames(time_of(blocks.start * self._block_ticks), time_of(last_tick)):
                found[frame.tick // self._block_ticks].append(frame)
        return found

    def _keep(self, blocks: dict[int, list[Frame]]) -> None:
        near = range(self._wanted.start - _SPARE_BLOCKS, self._wanted.stop + _SPARE_BLOCKS)
        self._blocks = {block: frames for block, frames in (self._blocks | blocks).items() if block in near}

    def _simulate(self, trace: Trace) -> None:
        while True:
            self._background.give_way()
            with self._changed:
                missing = self._missing(self._wanted)
                if not missing or self._error:
                    self._changed.wait(_POLL_SECONDS)
                    continue
            blocks, error = {}, None
            try:
                blocks = self._read(trace, missing)
            except FibrilError as raised:
                error = raised
            with self._changed:
                self._keep(blocks)
                self._error = error
                self._changed.notify_all()
