"""Running a Scene in Gazebo, through its `gz` command."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil

from benchmarks.gazebo.scenes import GAZEBO_WORLD, WARM_UP_SECONDS, Measurement, Scene

_TIMEOUT_SECONDS = 300
_MIN_SHARE_OF_MESSAGES = 0.8
_LOG = "gazebo.log"


class GazeboError(Exception):
    """Gazebo did not run the Scene as it was asked to."""


def private_environment(home: Path) -> dict[str, str]:
    """Keeps Gazebo's transport on loopback and in a partition of its own, and its logs and caches in `home`."""
    kept = {name: value for name, value in os.environ.items() if name not in ("GZ_RELAY", "DISPLAY")}
    return kept | {
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": uuid.uuid4().hex,
        "GZ_TRANSPORT_IMPLEMENTATION": "zeromq",
        "HOME": str(home),
    }


def one_step_command(folder: Path) -> list[str]:
    return [*_server_command(folder), "-r", "--iterations", "1"]


def run_in_gazebo(scene: Scene, folder: Path, home: Path) -> Measurement:
    """Start paused, subscribe, and then run. Only the server's CPU and memory are counted."""
    environment = private_environment(home)
    with ExitStack() as stack:
        log = stack.enter_context((folder / _LOG).open("w"))

        def start(command: Sequence[str], output: IO[str] | int) -> subprocess.Popen[str]:
            return stack.enter_context(_running(command, environment, output, log))

        launcher = start(_server_command(folder), log)
        pose_topic = f"/model/{scene.followed_robot}/pose"
        _await_topics([pose_topic, *scene.sensor_rates], launcher, environment, folder)
        poses = start(_echo_command(pose_topic), subprocess.PIPE)
        # Gazebo updates a sensor only while it has a subscriber.
        heard = {topic: folder / f"{topic[1:]}.json" for topic in scene.sensor_rates}
        for topic, path in heard.items():
            start(_echo_command(topic), stack.enter_context(path.open("w")))
        control = ("-s", "/world/bench/control", "--reqtype", "gz.msgs.WorldControl", "--reptype", "gz.msgs.Boolean")
        start(["gz", "service", *control, "--timeout", "30000", "--req", "pause: false"], log)
        assert poses.stdout is not None
        measurement = _follow(scene, poses.stdout, _server_of(launcher), folder)
    _require_messages(scene, heard)
    return measurement


def _server_command(folder: Path) -> list[str]:
    return ["gz", "sim", "-s", "--headless-rendering", str(folder / GAZEBO_WORLD)]


def _echo_command(topic: str) -> list[str]:
    """It ends by itself, so that a silent Gazebo cannot hold up the benchmark for ever."""
    return ["gz", "topic", "-e", "-t", topic, "-d", str(_TIMEOUT_SECONDS), "--json-output"]


def _topics(environment: dict[str, str]) -> set[str]:
    return set(subprocess.check_output(["gz", "topic", "-l"], env=environment, text=True).split())


@contextmanager
def _running(
    command: Sequence[str], environment: dict[str, str], output: IO[str] | int, log: IO[str]
) -> Iterator[subprocess.Popen[str]]:
    """`gz` starts the real program as its child, so the whole process group is ended."""
    with subprocess.Popen(command, env=environment, stdout=output, stderr=log, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _await_topics(
    topics: Sequence[str], launcher: subprocess.Popen[str], environment: dict[str, str], folder: Path
) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not set(topics) <= _topics(environment):
        if launcher.poll() is not None or time.monotonic() > deadline:
            raise GazeboError(f"it did not publish {', '.join(topics)}:\n{(folder / _LOG).read_text()}")


def _server_of(launcher: subprocess.Popen[str]) -> psutil.Process:
    process = psutil.Process(launcher.pid)
    return max([process, *process.children(recursive=True)], key=lambda each: each.memory_info().rss)


def _follow(scene: Scene, messages: IO[str], server: psutil.Process, folder: Path) -> Measurement:
    """Read poses up to the Scene's end, and note the server's CPU time as each arrives."""
    path = []
    warm: tuple[float, float] | None = None
    for line in messages:
        cpu = sum(server.cpu_times()[:2])
        for pose in json.loads(line).get("pose", ()):
            now = _seconds(pose["header"]["stamp"])
            if pose["name"] in (scene.followed_robot, f"{scene.followed_robot}::{scene.followed_link}"):
                path.append([now, *(pose["position"].get(axis, 0.0) for axis in "xyz")])
            if warm is None and now >= WARM_UP_SECONDS:
                warm = now, cpu
            if warm is not None and now >= scene.seconds:
                return Measurement((cpu - warm[1]) / (now - warm[0]), server.memory_info().rss / 1e6, np.array(path))
    raise GazeboError(f"it did not reach {scene.seconds} s:\n{(folder / _LOG).read_text()}")


def _seconds(stamp: dict[str, Any]) -> float:
    return int(stamp.get("sec", 0)) + int(stamp.get("nsec", 0)) / 1e9


def _require_messages(scene: Scene, heard: dict[str, Path]) -> None:
    for topic, path in heard.items():
        count, due = path.read_bytes().count(b"\n"), scene.sensor_rates[topic] * scene.seconds
        if count < _MIN_SHARE_OF_MESSAGES * due:
            raise GazeboError(f"it sent {count} messages on {topic}, where {due:g} were due")
