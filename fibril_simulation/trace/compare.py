"""Where two runs first differ, and how what they were made from differs."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.layout import STAGES
from fibril_simulation.provenance import Provenance
from fibril_simulation.trace.differences import ABSENT, PRESENT, Difference, value_differences
from fibril_simulation.trace.pairing import Pairing
from fibril_simulation.trace.reader import Trace

SCOPES = ("semantic", "actuation", "state")


@dataclass(frozen=True)
class Divergence:
    """One difference between two runs. `query` holds the options of `trace query` that show `field`."""

    tick: int
    time: float
    stage: str
    field: str
    expected: Any
    actual: Any
    query: tuple[str, ...] = ()

    @property
    def is_missing_frame(self) -> bool:
        """Whether this only says that one run ended before the other. No stage is to blame for that."""
        return self.field == "frame"


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two runs. `frames` counts those that both have."""

    frames: int
    stages: Mapping[str, Divergence]
    """The first divergence of each stage in what both runs have, earliest first."""
    unmatched: tuple[Divergence, ...] = ()
    """What could not be compared: a signal, Device, Domain or frame that one run lacks, or another timestep."""
    scope: str = "state"
    tolerance: float = 0.0

    @property
    def divergence(self) -> Divergence | None:
        """The first divergence in what the runs share; where they agree in all that, the first unmatched thing."""
        return next(itertools.chain(self.stages.values(), self.unmatched), None)

    @property
    def equivalent(self) -> bool:
        return self.divergence is None


@dataclass(frozen=True)
class ProvenanceDifference:
    """One thing that two runs were made from differently, such as `parameters.body:payload.mass`. None is unset."""

    key: str
    expected: Any
    actual: Any


def check_comparison(scope: str, tolerance: float) -> None:
    if scope not in SCOPES:
        raise InputError(no_such("scope", scope, SCOPES))
    if not 0 <= tolerance < math.inf:
        raise InputError(f"the tolerance is {tolerance}; give a finite number, 0 or more")


def compare_traces(expected: Trace, actual: Trace, *, scope: str = "state", tolerance: float = 0.0) -> Comparison:
    return compare_frames(
        expected.frames(),
        actual.frames(),
        scope=scope,
        tolerance=tolerance,
        expected_may_lack=expected.may_lack,
        actual_may_lack=actual.may_lack,
    )


def compare_frames(
    expected: Iterable[Frame],
    actual: Iterable[Frame],
    *,
    scope: str = "state",
    tolerance: float = 0.0,
    expected_may_lack: Callable[[int], bool] = lambda _tick: False,
    actual_may_lack: Callable[[int], bool] = lambda _tick: False,
) -> Comparison:
    """Compare two runs frame by frame, holding one frame of each. `tolerance` is absolute.

    A tick that one run has and the other may lack (see `Trace.may_lack`) is passed over.
    """
    check_comparison(scope, tolerance)
    stages: dict[str, Divergence] = {}
    unmatched: list[Divergence] = []
    pairing, frames = None, 0
    for ours, theirs in _pairs(iter(expected), iter(actual), expected_may_lack, actual_may_lack):
        if mismatch := _why_incomparable(ours, theirs):
            unmatched.append(mismatch)
            break
        assert ours is not None
        assert theirs is not None
        if pairing is None:
            pairing = Pairing(ours.layout, theirs.layout, scope, tolerance)
            unmatched += [_at(ours, stage, difference) for stage, difference in pairing.unshared]
        frames += 1
        if not stages and pairing.identical(ours, theirs):
            continue
        for stage in STAGES:
            if stage not in stages and (difference := next(pairing.differences(stage, ours, theirs), None)):
                stages[stage] = _at(ours, stage, difference)
    return Comparison(frames, stages, tuple(unmatched), scope, tolerance)


def _pairs(
    expected: Iterator[Frame],
    actual: Iterator[Frame],
    expected_may_lack: Callable[[int], bool],
    actual_may_lack: Callable[[int], bool],
) -> Iterator[tuple[Frame | None, Frame | None]]:
    ours, theirs = next(expected, None), next(actual, None)
    while ours or theirs:
        if ours and (not theirs or ours.tick < theirs.tick) and actual_may_lack(ours.tick):
            ours = next(expected, None)
        elif theirs and (not ours or theirs.tick < ours.tick) and expected_may_lack(theirs.tick):
            theirs = next(actual, None)
        else:
            yield ours, theirs
            ours, theirs = next(expected, None), next(actual, None)


def _why_incomparable(ours: Frame | None, theirs: Frame | None) -> Divergence | None:
    """Why two frames cannot be compared at all."""
    if ours is None or theirs is None:
        lone = ours or theirs
        assert lone is not None
        return _at(lone, "input", Difference("frame", PRESENT if ours else ABSENT, PRESENT if theirs else ABSENT))
    if ours.layout.timestep != theirs.layout.timestep:
        return _at(ours, "plant", Difference("timestep", ours.layout.timestep, theirs.layout.timestep))
    if ours.tick != theirs.tick:
        return _at(ours, "input", Difference("tick", ours.tick, theirs.tick))
    return None


def _at(frame: Frame, stage: str, difference: Difference) -> Divergence:
    return Divergence(frame.tick, frame.time, stage, *difference)


def provenance_differences(expected: Provenance, actual: Provenance) -> list[ProvenanceDifference]:
    """Each hash, version, asset, setting and parameter that differs."""
    found = []
    for name in (each.name for each in dataclasses.fields(Provenance)):
        ours, theirs = getattr(expected, name), getattr(actual, name)
        pairs = {name: (ours, theirs)}
        if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
            pairs = {f"{name}.{key}": (ours.get(key), theirs.get(key)) for key in sorted({*ours, *theirs})}
        for key, (left, right) in pairs.items():
            if any(value_differences(key, left, right, 0.0)):
                found.append(ProvenanceDifference(key, left, right))
    return found
