"""What went wrong on the way is recorded, summed up and shown."""

import math
import shlex

import pytest
from runs import cli, plan_of, record, run

from fibril_simulation import SimulationInstance, Trace
from fibril_simulation.trace import writer
from fibril_simulation.trace.lean_writer import open_writer

# A 1 kg slider with no gravity: 2 N moves it t² metres, so it reaches its limit at 0.5 s.
SLIDER = """<mujoco><option timestep="0.001" gravity="0 0 0"/><worldbody>
<body name="cart"><joint name="rail" type="slide" axis="1 0 0" range="-1 0.25"/><geom size="0.1" mass="1"/></body>
</worldbody>{}</mujoco>"""


def slider(folder, driver=None, device=None, actuator="", **endpoint):
    target = {"actuator": "motor"} if actuator else {"joint": "rail"}
    return plan_of(
        folder,
        SLIDER.format(actuator),
        actuators={"push": {**target, "driver": driver or {"type": "direct"}, **endpoint}},
        devices={"encoder": {"type": "encoder", "joints": ["rail"], "rate": 100, **(device or {})}},
    )


def incidents_of(path, plan, seconds, *inputs):
    with Trace(record(path, plan, run(plan, seconds, *inputs))) as trace:
        return list(trace.incidents())


@pytest.mark.parametrize(
    ("driver", "actuator"),
    [
        ({"type": "servo", "mode": "effort", "max_effort": 2}, ""),
        ({"type": "servo", "mode": "effort", "max_effort": 2}, '<motor name="motor" joint="rail" gear="-4"/>'),
        ({"type": "direct"}, '<motor name="motor" joint="rail" ctrlrange="-2 2"/>'),
        ({"type": "direct"}, '<motor name="motor" joint="rail" forcerange="-2 2"/>'),
        ({"type": "dc_motor", "mode": "current", "voltage": 99, "resistance": 1, "torque_constant": 1, "current_limit": 2}, ""),
    ],
)  # fmt: skip
def test_saturation_and_a_joint_limit_have_their_times(tmp_path, driver, actuator):
    plan = slider(tmp_path, driver, actuator=actuator and f"<actuator>{actuator}</actuator>")
    found = incidents_of(tmp_path / "run.mcap", plan, 1, (0.1, "push/command", 9), (0.8, "push/command", 1))
    saturation, limit = sorted(found, key=lambda each: each.start)
    assert (saturation.type, saturation.origin) == ("saturation", "actuator:push")
    assert (saturation.start, saturation.end) == (0.101, 0.8)
    assert (limit.type, limit.origin, limit.data["limit"], limit.end) == ("joint_limit", "joint:rail", 0.25, 1)
    assert limit.start == pytest.approx(0.6, abs=0.002)


MOTOR = {"type": "dc_motor", "mode": "current", "voltage": 2, "resistance": 1, "torque_constant": 1}


@pytest.mark.parametrize(
    ("driver", "reached"),
    [
        ({"type": "servo", "mode": "velocity", "max_velocity": 0.5}, [("speed", "max_velocity", 0.5)]),
        ({"type": "servo", "mode": "velocity", "max_velocity": 9}, []),
        ({"type": "servo", "mode": "position", "max_velocity": 0.5}, [("speed", "max_velocity", 0.5)]),
        ({"type": "servo", "mode": "impedance", "max_effort": 2}, [("effort", "max_effort", 2)]),
        ({"type": "servo", "mode": "velocity", "max_velocity": 1, "max_effort": 2}, [("effort", "max_effort", 2), ("speed", "max_velocity", 1)]),
        (MOTOR | {"current_limit": 5}, [("voltage", "voltage", 2)]),
    ],
)  # fmt: skip
def test_saturation_names_each_limit_that_was_reached(tmp_path, driver, reached):
    frames = run(slider(tmp_path, driver), 0.1, (0.01, "push/command", 9))
    events = [each.data for frame in frames for each in frame.incidents if each.type == "saturation"]
    assert [(each["quantity"], each["setting"], each["limit"]) for each in events] == reached


def test_every_sample_that_never_comes_or_comes_a_period_late_is_reported(tmp_path):
    plan = slider(tmp_path, device={"loss": 0.2, "delay": 0.005, "jitter": 0.02})
    frames = run(plan, 1, (0.5, "device:encoder/fault", "dropout"))
    ages = {s.acquired_tick: f.tick - s.acquired_tick for f in frames for s in f.samples if s.phase == "delivered"}
    events = [(frame.tick, event) for frame in frames for event in frame.incidents]
    lost = {tick: event.data["reason"] for tick, event in events if event.type == "sample_lost"}
    assert lost == {tick: "loss" if tick <= 500 else "dropout" for tick in range(0, 1001, 10) if tick not in ages}
    late = [round(event.data["delay"] * 1000) for _, event in events if event.type == "sample_late"]
    assert late == [age for age in ages.values() if age >= 15] != []


def test_a_lost_command_and_the_watchdog_show_in_info_and_among_a_folded_stream(tmp_path):
    plan = slider(tmp_path, {"type": "direct", "timeout": 0.015})
    stream = [(tick / 100, "push/command", math.sin(tick) / 100) for tick in range(200)]
    faults = [(0.695, "actuator:push/fault", "cut"), (0.705, "actuator:push/fault", "none")]
    path = tmp_path / "run.mcap"
    lost, watchdog = incidents_of(path, plan, 2, *stream, *faults)
    assert (lost.type, lost.start, lost.data["value"]) == ("command_lost", 0.701, math.sin(70) / 100)
    assert (watchdog.type, watchdog.start, watchdog.end) == ("watchdog", 0.706, 0.711)

    totals = cli("trace", "info", path, "--json").json["incidents"]
    assert [(each["type"], each["first"], each["count"]) for each in totals] == [
        ("command_lost", 0.701, 1),
        ("watchdog", 0.706, 1),
    ]
    assert "command_lost  actuator:push  first at 0.701 s  once" in cli("trace", "info", path).out
    path.with_name("cut.mcap").write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert cli("trace", "info", path.with_name("cut.mcap"), "--json").json["incidents"] == totals

    lines = cli("trace", "query", path).out.splitlines()[4:]
    assert [line[19:].split()[1] for line in lines[1:]] == [
        *("actuator:push/fault", "command_lost", "actuator:push/fault", "watchdog", "watchdog_end")
    ]
    assert len(lines) == 6 and "200 inputs until 1.991 s" in lines[0]


def test_a_long_dropout_is_one_line_and_a_reset_ends_what_lasts(tmp_path):
    plan = slider(tmp_path, {"type": "servo", "mode": "effort", "max_effort": 0.1})
    inputs = (0, "push/command", 1), (0.1, "device:encoder/fault", "dropout"), (0.5, "reset", None)
    found = incidents_of(tmp_path / "run.mcap", plan, 1, *inputs)
    assert [(each.start, each.end) for each in found if each.type == "saturation"] == [(0.001, 0.5)]
    lines = [line for line in cli("trace", "query", tmp_path / "run.mcap").out.splitlines() if "sample_lost" in line]
    assert len(lines) == 1 and "0.110" in lines[0] and "40 times until 0.5 s" in lines[0]


@pytest.mark.parametrize("detail", ["full", "lean"])
def test_a_cut_trace_is_summed_up_from_its_last_tally(tmp_path, monkeypatch, detail):
    monkeypatch.setattr(writer, "_TALLY_SECONDS", 0.6)
    plan = slider(tmp_path, {"type": "servo", "mode": "effort", "max_effort": 2}, {"loss": 0.3})
    with open_writer(tmp_path / "run.mcap", plan.trace_header(), detail) as output:
        for frame in run(plan, 1.2, (0.1, "push/command", 9), (1.1, "push/command", 1)):
            output.write(frame)
        output.flush()
        (tmp_path / "cut.mcap").write_bytes((tmp_path / "run.mcap").read_bytes())
    assert b"incidents_so_far" in (tmp_path / "cut.mcap").read_bytes()
    with Trace(tmp_path / "run.mcap") as whole, Trace(tmp_path / "cut.mcap") as cut:
        assert cut.incident_totals == whole.incident_totals and not cut.complete
        assert [each.seconds for each in cut.incident_totals if each.type == "saturation"] == [0.999]


def test_a_limit_that_began_with_no_frames_does_not_begin_again(tmp_path):
    plan = slider(tmp_path, {"type": "servo", "mode": "effort", "max_effort": 0.1})
    whole = run(plan, 0.1, (0, "push/command", 1))
    with SimulationInstance(plan) as instance:
        instance.advance(50, whole[1].inputs)
        assert [instance.step().incidents for _ in range(50)] == [frame.incidents for frame in whole[51:]]


def test_each_suggested_query_shows_something(tmp_path):
    scenario = tmp_path / "scenario.yaml"
    scenario.write_text("""
duration: 0.3
inputs: [{at: 0.1, input: arm/command, value: 0.1}]
expect:
  - {event: attachment, from: 0.2, to: 0.25}
  - {contact: [cup, payload], from: 0.2}
  - {event: detachment, from: 5, to: 6}
""")
    bad, idle = tmp_path / "bad.mcap", tmp_path / "idle.mcap"
    cli("run", "example:arm", "--duration", 0.3, "--trace", idle)
    text = cli("run", "example:arm", "--scenario", scenario, "--trace", bad).out
    text += cli("trace", "compare", idle, bad).out
    commands = [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("  fibril_sim trace query")]
    assert len(commands) == 5
    for command in commands:
        assert "time (s)" in cli(*command).out
        assert cli(*command, "--json").json["frames"]
    assert "There is no event attachment" in cli(*commands[0]).out
