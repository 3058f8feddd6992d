"""Checking that the random run of a seed replays exactly, from its traces alone."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.determinism import recording
from benchmarks.determinism.dice import Dice
from fibril_simulation import Frame, Plan, Trace
from fibril_simulation.run.expanding import expand_trace
from fibril_simulation.run.replay import Replay, recorded_plan
from fibril_simulation.trace.compare import compare_frames

# Some seeds get a further check, by their remainder.
_TURNS = 16
_RESUMED, _ON_HOST, _SUBMITTED, _EXPANDED_FILE, _OTHER_PROCESS = range(5)


class MismatchError(Exception):
    """Two things that must be the same run are not."""


def check_seeds(seeds: Iterable[int], folder: Path) -> dict[int, str]:
    """Returns what went wrong, by seed. The traces of those seeds stay in `folder`."""
    failures: dict[int, str] = {}
    for_other_process = []
    for seed in seeds:
        failures |= attempt(_check_seed, seed, folder)
        if seed in failures:
            continue
        if seed % _TURNS == _OTHER_PROCESS:
            for_other_process.append(seed)
        else:
            shutil.rmtree(folder / str(seed))
    if for_other_process:
        failures |= _check_in_other_process(for_other_process, folder)
    return failures


def attempt(check: Callable[[int, Path], None], seed: int, folder: Path) -> dict[int, str]:
    """Run a check with a cache of its own, which lies among the source files. Returns its failure, if any."""
    caches = {
        "XDG_CACHE_HOME": str(folder / str(seed) / "source" / "cache"),
        # The renderer keeps its own cache open, so that one stays where it is.
        "MESA_SHADER_CACHE_DIR": os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),
    }
    try:
        with patch.dict(os.environ, caches):
            check(seed, folder / str(seed))
    except Exception:
        return {seed: traceback.format_exc()}
    return {}


def check_again(seed: int, folder: Path) -> None:
    """Replay traces that another process recorded. Then make the same run anew from its source files."""
    frames = _check_traces(folder)
    with Trace(folder / "lean.mcap") as lean:
        _require_replay(lean, recorded_plan(lean), frames)
    recording.record_headless(recording.random_run(seed, folder / "source"), "full", folder / "again.mcap")
    _require_same_trace(frames, folder / "again.mcap")


def _check_seed(seed: int, folder: Path) -> None:
    run = recording.random_run(seed, folder / "source")
    for detail in recording.DETAILS:
        recording.record_headless(run, detail, folder / f"{detail}.mcap")
    shutil.rmtree(folder / "source")
    frames = _check_traces(folder)

    dice, turn = Dice(f"checks of {seed}"), seed % _TURNS
    if turn == _RESUMED:
        earlier = folder / f"{dice.choice(recording.DETAILS)}.mcap"
        if warnings := recording.record_resumed(dice, run, earlier, folder / "resumed.mcap"):
            raise MismatchError(warnings[0])
        _require_same_trace(frames, folder / "resumed.mcap")
    elif turn == _ON_HOST:
        recording.record_on_host(dice, run, folder / "host.mcap", submits=False)
        _require_same_trace(frames, folder / "host.mcap")
    elif turn == _SUBMITTED:
        recording.record_on_host(dice, run, folder / "submitted.mcap", submits=True)
        with Trace(folder / "submitted.mcap") as trace:
            _require_replay(trace, run.plan, _all_frames(trace))
    elif turn == _EXPANDED_FILE:
        with Trace(folder / "lean.mcap") as trace:
            expand_trace(trace, folder / "expanded.mcap", None, None)
        _require_same_trace(frames, folder / "expanded.mcap")


def _check_traces(folder: Path) -> list[Frame]:
    """Replay each trace from its own Manifest, models and inputs. Returns the full one's Frames."""
    with Trace(folder / "full.mcap") as full, Trace(folder / "lean.mcap") as lean:
        frames = _all_frames(full)
        _require_replay(full, recorded_plan(full), frames)
        _require_same(frames, _all_frames(lean), "the expanded lean trace")
        if repr(lean.failure) != repr(full.failure):
            raise MismatchError(f"the full trace ended with {full.failure}, and the lean one with {lean.failure}")
    return frames


def _all_frames(trace: Trace) -> list[Frame]:
    frames = list(trace.frames())
    if trace.disagreement or not trace.complete or not frames:
        raise MismatchError(f"{trace.path.name} is not whole: {trace.disagreement}")
    return frames


def _require_replay(trace: Trace, plan: Plan, frames: Sequence[Frame]) -> None:
    again = Replay(trace, plan)
    _require_same(frames, list(again), f"the replay of {trace.path.name}")
    recorded = trace.failure and (trace.failure.tick, trace.failure.message)
    replayed = again.failure and (again.failure.tick, str(again.failure))
    if recorded != replayed:
        raise MismatchError(f"{trace.path.name} ended with {recorded}, and its replay with {replayed}")


def _require_same_trace(frames: Sequence[Frame], path: Path) -> None:
    with Trace(path) as trace:
        _require_same(frames, _all_frames(trace), path.name)


def _require_same(expected: Sequence[Frame], actual: Sequence[Frame], name: str) -> None:
    if divergence := compare_frames(expected, actual, tolerance=0).divergence:
        raise MismatchError(f"{name} differs: {divergence}")
    # A comparison leaves out losses and limits. They are compared as text, since NaN is not equal to itself.
    for ours, theirs in zip(expected, actual, strict=True):
        if ours.incidents != theirs.incidents and repr(ours.incidents) != repr(theirs.incidents):
            raise MismatchError(f"in frame {ours.tick}, {name} has {theirs.incidents} for {ours.incidents}")


def _check_in_other_process(seeds: Sequence[int], folder: Path) -> dict[int, str]:
    """That process has another hash seed and another working folder."""
    root = Path(__file__).parents[2]
    search_path = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONHASHSEED": str(1 + seeds[0] % 2**31), "PYTHONPATH": search_path}
    command = [sys.executable, "-m", "benchmarks.determinism.other_process", *map(str, seeds)]
    said = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return {int(seed): failure for seed, failure in json.loads(said).items()}
