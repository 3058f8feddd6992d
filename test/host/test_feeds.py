"""What each kind of feed gets from a Host, and the stamps of its Frames."""

import subprocess
import sys
import time

from runs import example

from fibril_simulation import SimulationHost
from fibril_simulation.host.clock import REWIND

SLOW_HANDLER = """
import signal, time
from fibril_simulation.host.feed import Feed

signal.signal(signal.SIGALRM, lambda *_: time.sleep(0.2))
signal.setitimer(signal.ITIMER_REAL, 0.02)
assert list(Feed(2, lossless=False, batch=1, detail_every=1, idle_every=()).take(0.1)) == []
"""


def test_a_wait_ends_though_a_signal_handler_runs_past_its_timeout():
    subprocess.run([sys.executable, "-c", SLOW_HANDLER], check=True, timeout=60)


def test_a_feed_leaves_out_only_the_idle_frames_that_are_not_due():
    host = SimulationHost(example("rover"), steps=100, real_time_factor=0)
    every, sparse = host.subscribe(), host.subscribe(detail_every=0, idle_every=[7])
    with host:
        assert host.wait(60)
    due = [f.tick for f in every if f.samples or f.outputs or f.events or f.domains or f.tick % 7 == 0]
    assert [frame.tick for frame in sparse] == due and len(due) < 100


def test_the_newest_feed_holds_the_last_full_frame_and_each_devices_last_acquisition():
    host = SimulationHost(example("rover"), steps=150, real_time_factor=0)
    every, newest = host.subscribe(), host.subscribe_newest()
    with host:
        assert host.wait(60)
    acquired = {sample.source: f.tick for f in every for sample in f.samples if sample.phase == "acquired"}
    assert newest.frame.tick == 150 and acquired
    assert {name: frame.tick for name, frame in newest.acquisitions.items()} == acquired


def test_stamps_are_simulated_time_from_the_last_rewind_or_else_wall_time():
    with SimulationHost(example("arm"), paused=True, simulated_stamps=True) as host:
        host.step(10)
        host.reset(REWIND)
        host.step(3)
        assert (host.stamp(10), host.stamp(11), host.now()) == (10_000_000, 0, 3_000_000)
    before = time.time_ns()
    with SimulationHost(example("arm"), paused=True) as host:
        host.step(2)
        assert before <= host.stamp(0) < host.stamp(1) < host.stamp(2) <= host.now()
