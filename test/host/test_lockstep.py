"""How a Host matches a lockstep peer's commands to periods. The peer here is the test's own thread."""

import time

import pytest
from runs import plan_of

from fibril_simulation import ExternalInput, InputError, SimulationHost

XML = """<mujoco><option timestep="0.005"/><worldbody>
  <body><joint name="a"/><geom size="0.1"/></body><body pos="1 0 0"><joint name="b"/><geom size="0.1"/></body>
</worldbody></mujoco>"""
PERIOD_NS = 10**7


def lockstep_plan(folder, **lockstep):
    keys = {"input": "a/command", "period": 0.01, "timeout": 30, **lockstep}
    return plan_of(folder, XML, actuators={name: {"joint": name} for name in "ab"}, lockstep=keys)


def played(plan, turns, answer, simulated_stamps=True):
    """Call `answer(turn, send, stamp)` for each turn. Returns the values that each turn committed, and its events."""
    host = SimulationHost(plan, steps=2 * turns, real_time_factor=0, simulated_stamps=simulated_stamps)
    feed, frames = host.subscribe(lossless=True), []

    def send(value, id="a/command", **keys):
        host.submit(ExternalInput(id, value), **keys)

    with host:
        host.meet_peer()
        while not feed.exhausted:
            for frame in feed.take():
                frames.append(frame)
                if frame.tick % 2 == 0 and frame.tick < 2 * turns:
                    answer(frame.tick // 2, send, host.stamp(frame.tick))
    values = [[each.value for each in frame.inputs if each.id.endswith("/command")] for frame in frames[1::2]]
    return values, [(frame.tick // 2, event.type) for frame in frames for event in frame.events]


def test_commands_are_committed_in_the_manifests_order(tmp_path):
    def answer(turn, send, _):
        for name in "ab" if turn % 2 else "ba":
            send(turn + (name == "b") / 2, f"{name}/command")

    plan = lockstep_plan(tmp_path, input=["b/command", "a/command"])
    assert played(plan, 4, answer) == ([[turn + 0.5, turn] for turn in range(4)], [])


@pytest.mark.parametrize("simulated", [True, False])
def test_a_stamped_duplicate_is_dropped_however_late_it_comes(tmp_path, simulated):
    stamps = []

    def answer(turn, send, stamp):
        stamps.append(stamp)
        if turn == 3:
            send(-1, stamp=stamps[2])
        send(turn, stamp=stamp)

    assert played(lockstep_plan(tmp_path), 5, answer, simulated) == (
        [[0], [1], [2], [3], [4]],
        [(3, "lockstep_surplus")],
    )


def test_a_command_stamped_for_a_later_period_waits_for_it(tmp_path):
    def answer(turn, send, _):
        for later in {0: [0], 1: [3, 2, 1]}.get(turn, []):
            send(later, stamp=later * PERIOD_NS)

    assert played(lockstep_plan(tmp_path), 4, answer) == ([[0], [1], [2], [3]], [])


@pytest.mark.parametrize(("keys", "stamp"), [({}, 0), ({}, 1_800_000_000 * 10**9), ({"match_stamps": False}, 1)])
def test_stamps_that_are_unset_from_another_clock_or_switched_off_are_not_matched(tmp_path, keys, stamp):
    plan = lockstep_plan(tmp_path, **keys)
    assert played(plan, 4, lambda turn, send, _: send(turn, stamp=stamp)) == ([[0], [1], [2], [3]], [])


def test_a_peer_that_skips_a_turn_stays_in_step(tmp_path):
    def answer(turn, send, _):
        if turn != 1:
            send(turn)

    assert played(lockstep_plan(tmp_path, timeout=0.5), 4, answer) == ([[0], [], [2], [3]], [(1, "lockstep_miss")])


def test_an_unstamped_surplus_that_passes_for_an_answer_is_found_later(tmp_path):
    def answer(turn, send, _):
        if turn == 2:
            send(-1)
        if turn >= 2:
            time.sleep(0.002)
        send(turn)

    values, events = played(lockstep_plan(tmp_path), 200, answer)
    assert values[2] == [-1] and values[-1] == [199]
    assert [event for _, event in events] == ["lockstep_surplus"]


def test_a_peer_that_answers_before_the_period_ends_is_followed(tmp_path):
    def answer(turn, send, _):
        send(turn, sent=1)

    assert played(lockstep_plan(tmp_path, timeout=0.5), 30, answer) == ([[turn] for turn in range(30)], [])


@pytest.mark.parametrize("inputs", [[], ["a/command", "a/command"], ["a/command", "c/command"]])
def test_a_bad_list_is_refused(tmp_path, inputs):
    with pytest.raises(InputError, match="lockstep"):
        lockstep_plan(tmp_path, input=inputs)


def test_a_run_whose_peer_never_comes_still_has_its_first_frame(tmp_path):
    host = SimulationHost(lockstep_plan(tmp_path))
    feed = host.subscribe(lossless=True)
    with host:
        assert not list(feed.take(0))
    assert [frame.tick for frame in feed] == [0]
