"""Starts the processes that are measured, on a private ROS domain, and reads their CPU and memory."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil

# A child's `ru_maxrss` starts at its parent's, so the child reports the peak of its own address space.
_REPORTING_PEAK = """
import atexit, pathlib, re, sys
from fibril_simulation.cli.main import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
main(sys.argv[1:])
"""


def keep_ros_private() -> None:
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(20 + os.getpid() % 80))


@contextmanager
def module_running(module: str, *arguments: object) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def node_running(**parameters: object) -> Any:
    settings = [each for name, value in parameters.items() for each in ("-p", f"{name}:={value}")]
    return module_running("fibril_simulation.ros.main", "--ros-args", *settings)


def cpu_percent(process: psutil.Process, work: Callable[[], object]) -> float:
    """The share of one core that `process` uses while `work` runs."""
    before, start = sum(process.cpu_times()[:2]), time.monotonic()
    work()
    return float(100 * (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - start))


def peak_megabytes(*arguments: object) -> float:
    """Run a `fibril_sim` command, which must succeed, and return its peak memory. Linux only."""
    command = [sys.executable, "-c", _REPORTING_PEAK, *map(str, arguments)]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(said.split()[-1]) * 1024 / 1e6
