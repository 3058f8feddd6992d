"""A picture: all that the page shows of one moment."""

from __future__ import annotations

import base64
import io
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.frame import RESET, ExternalInput, Frame
from fibril_simulation.layout import Layout, Source
from fibril_simulation.plain import strict
from fibril_simulation.trace.incidents import END_OF, WATCHDOG, TickLog
from fibril_simulation.view.overlays import Returns, contact_forces
from fibril_simulation.view.series import reduced
from fibril_simulation.view.viewer.arrays import packed, packed_poses
from fibril_simulation.view.viewer.charts import lines_of

_MAX_ARROWS = 200
_MAX_IMAGE_PIXELS = 480
_MAX_VALUE_CHARACTERS = 200

SampleFrames = dict[tuple[str, str], Frame]
"""For each source and phase, the newest Frame that has such a Sample."""


def note_samples(frames: SampleFrames, frame: Frame) -> None:
    for sample in frame.samples + frame.outputs:
        frames[sample.source, sample.phase] = frame


@dataclass
class Standing:
    """What earlier ticks have left in force: the last value of each input with its tick, and the acting watchdogs."""

    inputs: dict[str, tuple[int, ExternalInput]] = field(default_factory=dict)
    watchdogs: set[str] = field(default_factory=set)

    def copy(self) -> Standing:
        return Standing(self.inputs.copy(), self.watchdogs.copy())

    def follow(self, log: TickLog) -> None:
        for each in log.inputs:
            if each.id == RESET:
                self.inputs.clear()
                self.watchdogs.clear()
            self.inputs[each.id] = log.tick, each
        for event in log.events:
            if event.from_engine and event.type == WATCHDOG:
                self.watchdogs.add(event.domain)
            elif event.from_engine and event.type == END_OF[WATCHDOG]:
                self.watchdogs.discard(event.domain)


def value_text(value: Any) -> str:
    """An input's value or an event's data, in one short line."""
    text = _spelled(strict(value)).removeprefix("{").removesuffix("}")
    return text if len(text) <= _MAX_VALUE_CHARACTERS else text[:_MAX_VALUE_CHARACTERS] + "…"


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spelled(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spelled, value[:_MAX_VALUE_CHARACTERS])) + "]"
    if isinstance(value, float):
        return f"{value:.6g}"
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def readings(layout: Layout, frame: Frame, samples: SampleFrames, selectors: Sequence[str]) -> dict[str, str]:
    """The exact value of each curve of these plots. It is NaN for a Device that has sent nothing lately."""
    found = {}
    for selector in selectors:
        try:
            lines = lines_of(layout, selector)
        except InputError:  # A reference may lack a signal.
            continue
        numbers = []
        for line in lines:
            holder = samples.get((line.signal.source.id, line.phase)) if line.signal.source else frame
            values = line.read(holder) if holder else []
            numbers.append(np.ravel(reduced(values[-1])) if values else np.full(len(line.elements), np.nan))
        found[selector] = packed(np.concatenate(numbers), "<f8")
    return found


class Painter:
    """Makes the pictures of one run. Any thread may use it."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._images = import_extra("PIL.Image", "view")
        self._model, self._layout = plan.model, layout
        self._returns = Returns(plan.model, plan.layout)
        self._returns_lock = threading.Lock()
        self._cameras = [each for each in layout.devices.values() if traits_of(plan.layout, each.id).renders]

    def picture(
        self,
        frame: Frame,
        samples: SampleFrames,
        standing: Standing,
        plots: Sequence[str],
        shown_images: Mapping[str, int],
    ) -> dict[str, Any]:
        """`shown_images` are the ticks of the camera images that the page has, which are not sent again."""
        positions, forces = contact_forces(self._model, frame)
        strongest = np.argsort(-np.linalg.norm(forces, axis=1))[:_MAX_ARROWS]
        return {
            "tick": frame.tick,
            "time": frame.time,
            "poses": packed_poses(frame.block("xpos"), frame.block("xquat")),
            "forces": packed(np.column_stack((positions, forces))[strongest]),
            "returns": self._packed_returns(samples),
            "images": [image for camera in self._cameras for image in self._images_of(camera, samples, shown_images)],
            "inputs": [
                {"id": each.id, "text": value_text(each.value), "time": self._layout.time_of(tick)}
                for tick, each in standing.inputs.values()
            ],
            "pushes": self._pushes(standing),
            "watchdogs": sorted(standing.watchdogs),
            "readings": readings(self._layout, frame, samples, plots),
        }

    def _packed_returns(self, samples: SampleFrames) -> str:
        acquisitions = [frame for (_, phase), frame in samples.items() if phase == "acquired"]
        with self._returns_lock:
            self._returns.forget()
            for frame in sorted(acquisitions, key=lambda each: each.tick):
                self._returns.follow(frame)
            return packed(self._returns.points())

    def _pushes(self, standing: Standing) -> list[dict[str, Any]]:
        pushes = []
        for input_id, (_, each) in standing.inputs.items():
            name = input_id.removeprefix("body:").removesuffix("/push")
            if input_id == f"body:{name}/push" and isinstance(each.value, Mapping) and "force" in each.value:
                pushes.append({"body": name, "force": strict(each.value["force"])})
        return pushes

    def _images_of(self, camera: Source, samples: SampleFrames, shown: Mapping[str, int]) -> list[dict[str, Any]]:
        frame = samples.get((camera.id, "delivered"))
        if frame is None:
            return []
        sample = [each for each in frame.samples if (each.source, each.phase) == (camera.id, "delivered")][-1]
        images = []
        for field_name, pixels in camera.unpack(sample.data).items():
            if field_name in ("color", "depth"):
                name = f"{camera.id} {field_name}"
                url = None if shown.get(name) == frame.tick else self._data_url(pixels)
                images.append({"name": name, "tick": frame.tick, "url": url})
        return images

    def _data_url(self, pixels: Any) -> str:
        """A depth image is drawn light where it is near, and black where it has no value."""
        if pixels.ndim == 2:
            depth = np.where(np.isfinite(pixels), pixels, np.inf).clip(0)
            pixels = (255 / (1 + depth / 2)).astype(np.uint8)
        image = self._images.fromarray(pixels)
        image.thumbnail((_MAX_IMAGE_PIXELS, _MAX_IMAGE_PIXELS))
        file = io.BytesIO()
        image.save(file, "JPEG", quality=85)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
