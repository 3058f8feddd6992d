from concurrent.futures import ThreadPoolExecutor

import pytest
from runs import assert_replays, example

from fibril_simulation import ExternalInput, InputError, RunError, SimulationHost, Trace, TraceWriter
from fibril_simulation.run.recorder import Recorder


def test_while_paused_commands_wait_and_the_newest_wins():
    with SimulationHost(example("arm"), paused=True) as host:
        for value in (1, 2, 0.5):
            host.submit(ExternalInput("arm/command", value))
        assert host.latest().tick == 0
        frame = host.step()
        assert (frame.tick, [each.value for each in frame.inputs], host.status().superseded_inputs) == (1, [0.5], 2)
        host.resume()
        with pytest.raises(InputError, match="pause it"):
            host.step()
    with pytest.raises(RunError, match="has ended"):
        host.pause()


def test_a_slow_reader_loses_the_oldest_frames_and_they_are_counted():
    host = SimulationHost(example("arm"), steps=1000, real_time_factor=0)
    feed = host.subscribe()
    with host:
        assert host.wait(60)
    assert [frame.tick for frame in feed] == list(range(801, 1001)) and feed.dropped == 801


def test_a_lossless_reader_holds_the_run_a_fifth_of_a_second_ahead():
    host = SimulationHost(example("arm"), steps=1000, real_time_factor=0)
    feed = host.subscribe(lossless=True)
    with host:
        while not feed.stalls:
            assert not host.wait(0.01)
        assert not host.wait(0.05) and host.status().tick == 200
        assert [frame.tick for frame in feed] == list(range(1001))


def test_a_thousand_resets_from_several_threads_replay(tmp_path):
    host = SimulationHost(example("chain"), real_time_factor=0)
    recorder = Recorder(host, TraceWriter(tmp_path / "run.mcap", host.plan.trace_header()))
    with host, ThreadPoolExecutor(4) as threads:
        ticks = list(threads.map(lambda _: host.reset().tick, range(1000)))
    recorder.finish()
    with Trace(tmp_path / "run.mcap") as trace:
        assert [tick for tick, _ in trace.inputs()] == sorted(ticks)
    assert_replays(tmp_path / "run.mcap")


def test_a_lockstep_peer_that_is_silent_is_counted_and_not_waited_for_ever():
    plan = example("arm", {"lockstep": {"input": "arm/command", "period": 0.01, "timeout": 0.001}})
    with SimulationHost(plan, steps=50, real_time_factor=0) as host:
        assert host.status().state == "waiting"
        host.meet_peer()
        assert host.wait(60) and host.status().lockstep_timeouts == 5
