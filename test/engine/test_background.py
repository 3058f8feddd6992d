"""A large lidar is cast on another thread. It gives the bits of a cast within the tick, and holds no tick up."""

import threading

import pytest
from runs import plan_of, run

from fibril_simulation import ExternalInput, SimulationHost, SimulationInstance
from fibril_simulation.components.devices.support import rays
from fibril_simulation.errors import RunError
from fibril_simulation.run.running import frames

SPINNER = """<mujoco><option timestep="0.01"/><worldbody><geom type="plane" size="0 0 1"/>
  <body name="ball" pos="1 0 1"><freejoint/><geom size="0.3"/></body>
  <body pos="0 0 0.5"><joint name="spin" axis="0 0.6 0.8"/><geom size="0.1"/><site name="top"/></body>
</worldbody></mujoco>"""
INPUTS = (
    (0, "motor/command", 0.1),
    (0.1, "device:scan/fault", {"type": "noise", "stddev": 0.1}),
    (0.14, "device:scan/fault", {"type": "freeze"}),
    (0.2, "device:scan/fault", {"type": "dropout"}),
    (0.25, "reset", None),
)


def lidar_plan(folder, **keys):
    scan = {"type": "lidar_3d", "site": "top", "channels": 8, "beams": 512, "rate": 50, "noise": {"stddev": 0.01}}
    return plan_of(folder, SPINNER, actuators={"motor": {"joint": "spin"}}, devices={"scan": scan | keys})


def contents(frames):
    return [(frame.tick, *sample[:3], sample.data.tobytes()) for frame in frames for sample in frame.samples]


def before_each_scan(monkeypatch, act):
    """Call `act` on the scanning thread, before each scan but that of frame 0."""
    cast, earlier = rays.RayKernel._cast, []

    def acting(*arguments):
        if earlier:
            act()
        earlier.append(True)
        return cast(*arguments)

    monkeypatch.setattr(rays.RayKernel, "_cast", acting)


@pytest.mark.parametrize("transport", [{}, {"delay": 0.05, "jitter": 0.02, "loss": 0.2}])
def test_every_way_to_run_gives_the_samples_of_a_cast_within_the_tick(tmp_path, monkeypatch, transport):
    plan = lidar_plan(tmp_path, **transport)
    inputs = [(round(at * 100) + 1, ExternalInput(id, value)) for at, id, value in INPUTS]
    stepped = run(plan, 0.4, *INPUTS)
    skipped = list(frames(plan, inputs, 40, first=30))
    host = SimulationHost(plan, inputs=inputs, steps=40, real_time_factor=0)
    feed, newest = host.subscribe(lossless=True), host.subscribe_newest()
    with host:
        hosted = contents(feed)

    monkeypatch.setattr(rays, "_MIN_BACKGROUND_RAYS", 10**6)
    expected = run(plan, 0.4, *INPUTS)
    assert len({each[-1] for each in contents(expected)}) > 25
    assert contents(stepped) == hosted == contents(expected)
    assert contents(skipped) == contents(expected[30:])
    assert contents([newest.acquisitions["scan"]]) == contents(expected[40:])


@pytest.mark.parametrize(("delay", "ticks_published"), [(0, 9), (0.05, 14)])
def test_ticks_go_on_while_a_scan_is_cast(tmp_path, monkeypatch, delay, ticks_published):
    plan = lidar_plan(tmp_path, rate=10, delay=delay)
    may_scan = threading.Event()
    before_each_scan(monkeypatch, lambda: may_scan.wait(60))
    host = SimulationHost(plan, steps=19, real_time_factor=0)
    feed = host.subscribe(idle_every=[1])
    feed.only_delivered = True
    with host:
        for frame in feed:
            if frame.tick == ticks_published:
                break
        while host.tick < 19:
            host.wait(0.01)
        assert not host.wait(0), "the scan of tick 10 is still being cast"
        may_scan.set()
    assert host.error is None


def test_a_scan_that_fails_ends_the_run(tmp_path, monkeypatch):
    plan = lidar_plan(tmp_path)
    before_each_scan(monkeypatch, lambda: 1 / 0)
    with SimulationInstance(plan) as instance, pytest.raises(RunError, match="division by zero"):
        instance.advance(10)
