"""The viewer in a real browser: the first picture of a long trace, a seek, and what an open page costs a live run."""

from __future__ import annotations

import json
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.client import client
from benchmarks.figure import Figure
from benchmarks.processes import cpu_percent, node_running

LONG_SECONDS = 600
SHORT_SECONDS = 6
LIVE_SECONDS = 20
STARTS = 3
SEEKS = 30
_COMMAND = (sys.executable, "-m", "fibril_simulation")
_FLAGS = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",
]
_SEEK = """time => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${time} s was never drawn`)), 20000);
    const began = performance.now();
    const check = () => document.body.dataset.drawnTime == time && resolve((performance.now() - began) / 1000);
    new MutationObserver(check).observe(document.body, {attributes: true});
    location.hash = `t=${time}`;
})"""


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        return [*_playback(page, Path(folder)), *_live(page, Path(folder))]


def _playback(page: Any, folder: Path) -> list[Figure]:
    short = _record(folder, SHORT_SECONDS, "full")
    long, lean = (_record(folder, LONG_SECONDS, detail) for detail in ("full", "lean"))
    baseline_name = f"a {SHORT_SECONDS} s trace"
    figures = []
    baseline = first_picture_seconds(page, short)
    for detail, path in (("full", long), ("lean", lean)):
        seconds = first_picture_seconds(page, path)
        name = f"`view` to its first picture, {LONG_SECONDS} s {detail} trace"
        figures.append(Figure(name, seconds, "s", baseline_name, baseline, "≤ 2 s", seconds <= 2))
    baseline, seconds = seek_seconds(page, short, SHORT_SECONDS), seek_seconds(page, long, LONG_SECONDS)
    name = f"A seek in a {LONG_SECONDS} s full trace, p90"
    return [*figures, Figure(name, seconds, "s", baseline_name, baseline, "< 0.2 s", seconds < 0.2)]


def _record(folder: Path, seconds: int, detail: str) -> Path:
    """The rover drives in a circle, and fails an expectation near the end, where the page then opens."""
    scenario, trace = folder / "scenario.yaml", folder / f"{seconds}-{detail}.mcap"
    drive = {"at": 0, "until": seconds, "input": "base/command", "value": {"vx": 0.2, "wz": 0.8}}
    flies = {"at": seconds - 1, "signal": "body:base_link.position[z]", "min": 1}
    scenario.write_text(json.dumps({"duration": seconds, "inputs": [drive], "expect": [flies]}))
    options = ("--scenario", scenario, "--trace", trace, "--trace-detail", detail)
    subprocess.run([*_COMMAND, "run", "example:rover", *map(str, options)], capture_output=True, check=False)
    return trace


@contextmanager
def _viewing(page: Any, trace: Path) -> Iterator[float]:
    """Gives the seconds from the start of the command until the page has drawn its first picture."""
    page.goto("about:blank")
    began = time.monotonic()
    with subprocess.Popen([*_COMMAND, "view", str(trace), "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            page.goto(re.findall(r"http://\S+", process.stdout.readline())[0])
            page.wait_for_function("() => document.body.dataset.ready")
            yield time.monotonic() - began
        finally:
            process.terminate()


def first_picture_seconds(page: Any, trace: Path) -> float:
    times = []
    for _ in range(STARTS):
        with _viewing(page, trace) as seconds:
            times.append(seconds)
    return min(times)


def seek_seconds(page: Any, trace: Path, length: int) -> float:
    """The seeks begin at once, while the marks, the plots and the explanation are still being worked out."""
    targets = random.Random(1).sample(range(length * 100 - 200), SEEKS)
    with _viewing(page, trace):
        return float(np.percentile([page.evaluate(_SEEK, target / 100) for target in targets], 90))


def _live(page: Any, folder: Path) -> list[Figure]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    page.goto("about:blank")
    parameters = {"manifest": "example:rover", "trace_path": folder / "live.mcap", "viewer": True, "viewer_port": port}
    with node_running(**parameters) as node, client() as reader:
        reader.drive_rover()
        reader.spin(30, lambda: reader.timing)

        def slips_since(before: int) -> int:
            return int(reader.timing["slips"]) - before

        at_start = slips_since(0)
        load_alone = cpu_percent(node, lambda: reader.spin(LIVE_SECONDS))
        slips_alone = slips_since(at_start)
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_function("() => document.body.dataset.ready")
        load = cpu_percent(node, lambda: reader.spin(LIVE_SECONDS))
        slips = slips_since(at_start + slips_alone)
    return [
        Figure("Slips of the live rover with a page open", slips, "", "no page", slips_alone, "0", slips == 0),
        Figure("CPU of the live rover with a page open", load, "%", "no page", load_alone, "none", True),
    ]
