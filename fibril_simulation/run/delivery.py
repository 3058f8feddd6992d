"""The newest value of each Device and output, and whether it is overdue."""

from __future__ import annotations

from fibril_simulation.frame import RESET, Frame, Sample
from fibril_simulation.layout import Layout, Source, ticks_of

_SLACK_TICKS = 3
"""The delay, the jitter and the period are each rounded to whole ticks."""
_DEFAULT_PERIODS = 3
"""How old a value may be where the Layout does not say."""


class Delivery:
    """Follows one Device or output. `sample` is its newest value; None before the first, and again after a reset."""

    def __init__(self, source: Source, layout: Layout, is_output: bool) -> None:
        self.sample: Sample | None = None
        self._source, self._layout, self._is_output = source, layout, is_output
        kind = "output" if is_output else "device"
        max_age = layout.max_ages.get(f"{kind}:{source.id}", _DEFAULT_PERIODS / (source.rate or 1))
        self._max_ticks = ticks_of(max_age, layout.timestep) + _SLACK_TICKS
        self._fresh_at = 0
        # Odometry follows each value of its encoder. Any other output may come as seldom as its controller likes.
        self._is_periodic = not is_output or "encoder" in source.properties
        read = () if self._is_periodic else layout.output_devices.get(source.id, ())
        self._devices = [Delivery(layout.devices[id], layout, is_output=False) for id in read]

    def observe(self, frame: Frame) -> None:
        """Take in the next Frame. Every Frame of the run is needed."""
        for device in self._devices:
            device.observe(frame)
        if frame.inputs and any(each.id == RESET for each in frame.inputs):
            self.sample, self._fresh_at = None, frame.tick
        for sample in frame.outputs if self._is_output else frame.samples:
            if sample.source == self._source.id and sample.phase in ("delivered", "output"):
                self.sample = sample
                # What still comes, but with old measurements, is overdue too.
                self._fresh_at = sample.acquired_tick

    def is_overdue(self, tick: int) -> bool:
        """Whether a newer value should have arrived by this tick."""
        if tick - self._fresh_at <= self._max_ticks:
            return False
        return self._is_periodic or any(device.is_overdue(tick) for device in self._devices)

    def describe_overdue(self) -> str:
        """Say what is overdue, and since when."""
        if self.sample is None:
            return f"{self._source.id} is overdue (no value has been delivered)"
        return f"{self._source.id} is overdue (its newest value is from {self._layout.time_of(self._fresh_at)} s)"
