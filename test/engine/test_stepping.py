import mujoco
import numpy as np
import pytest
from runs import assert_replays, cli, example, plan_of, record, run, samples, write_manifest

from fibril_simulation import ExternalInput, InputError, SimulationInstance, Trace
from fibril_simulation.examples import example_names, resolve_manifest

PUSHER = """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
  <body pos="0 0 0.1"><joint name="swing" damping="0.1"/><geom type="capsule" fromto="0 0 0 0.5 0 0" size="0.03"/></body>
  <body pos="0.3 0.15 0.2"><freejoint/><geom type="box" size="0.05 0.05 0.1"/></body></worldbody>
  <actuator><velocity name="m" joint="swing" kv="2"/></actuator><keyframe><key name="go" ctrl="0.5"/></keyframe></mujoco>"""


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicit", "implicitfast"])
def test_direct_drivers_equal_a_plain_mj_step_loop_with_tracing_on_or_off(tmp_path, integrator):
    xml = PUSHER.replace("<worldbody>", f'<option integrator="{integrator}"/><worldbody>', 1)
    model = mujoco.MjModel.from_xml_string(xml)
    data, expected = mujoco.MjData(model), []
    mujoco.mj_resetDataKeyframe(model, data, 0)
    for step in range(400):
        data.ctrl[0] = 0.5 if step < 100 else 3
        mujoco.mj_step(model, data)
        expected.append(data.qpos.tolist())
    plan = plan_of(tmp_path, xml, keyframe="go", actuators={"m": {"actuator": "m"}})
    with Trace(record(tmp_path / "run.mcap", plan, run(plan, 0.8, (0.2, "m/command", 3)))) as trace:
        assert [frame.qpos.tolist() for frame in trace.frames()][1:] == expected
    with SimulationInstance(plan) as instance:
        instance.advance(100)
        instance.advance(299, [ExternalInput("m/command", 3)])
        assert instance.step().qpos.tolist() == expected[-1]


def test_contacts_are_those_of_plain_mujoco_as_their_number_changes(tmp_path):
    model = mujoco.MjModel.from_xml_string(PUSHER)
    data, wrench, counts = mujoco.MjData(model), np.zeros(6), set()
    data.ctrl[0] = 3
    for frame in run(plan_of(tmp_path, PUSHER, actuators={"m": {"actuator": "m"}}), 1, (0, "m/command", 3))[1:]:
        mujoco.mj_step(model, data)
        counts.add(data.ncon)
        for index, (ours, theirs) in enumerate(zip(frame.contacts, data.contact, strict=True)):
            mujoco.mj_contactForce(model, data, index, wrench)
            assert [*ours["position"], *ours["frame"], *ours["geoms"], *ours["wrench"]] == [
                *theirs.pos,
                *theirs.frame,
                *theirs.geom,
                *wrench,
            ]
    assert len(counts) > 3


def test_after_a_reset_a_loaded_arm_goes_as_in_a_fresh_run_and_obeys():
    plan = example("arm")
    before = (0, "arm/command", 1.5), (1, "suction/command", True), (1.2, "arm/command", 0), (1.499, "arm/command", -1)
    frames = run(plan, 4, *before, (1.499, "reset", None), (2.5, "arm/command", -0.5))
    assert frames[1499].signal("body:payload.position[z]") > 0.25
    assert frames[2500].values.tolist() == run(plan, 1)[-1].values.tolist()
    assert frames[-1].signal("joint:arm_joint.position") == pytest.approx(-0.5, abs=0.03)


@pytest.mark.parametrize(
    ("name", "slow"), [("crawler", {}), ("rover", {f"actuators.{each}.driver.rate": 130 for each in ("left", "right")})]
)
def test_light_frames_and_no_frames_leave_a_run_the_same(name, slow):
    plan, command = example(name, slow), [ExternalInput("base/command", {"vx": 0.3, "wz": 1})]
    with SimulationInstance(plan) as full, SimulationInstance(plan) as light, SimulationInstance(plan) as blind:
        blind.advance(199, command)
        for tick in range(199):
            full.step(() if tick else command)
            assert not light.step(() if tick else command, detail=False).values.size
        ends = [each.step() for each in (full, light, blind)]
    assert len({(each.values.tobytes(), *(sample.data.tobytes() for sample in each.samples)) for each in ends}) == 1


def test_a_frame_cannot_be_changed():
    frame = run(example("rover"), 0.01)[-1]
    for array in (frame.values, frame.contacts, frame.samples[0].data):
        with pytest.raises(ValueError, match="read-only"):
            array[:1] = array[:1]


def test_a_bad_input_changes_nothing():
    with SimulationInstance(example("arm")) as instance:
        for value in (float("nan"), "1", None, 1e300):
            with pytest.raises(InputError, match="arm/command"):
                instance.step([ExternalInput("motor/command", 1), ExternalInput("arm/command", value)])
        frame = instance.step()
    assert (frame.tick, frame.signal("actuator:motor.command")) == (1, 0)


def test_a_run_with_another_seed_differs_and_replays(tmp_path):
    for seed in (1, 5):
        assert (
            cli("run", "example:rover", "--steps=50", "--seed", seed, "--trace", tmp_path / f"{seed}.mcap").status == 0
        )
    assert cli("replay", "example:rover", "--trace", tmp_path / "5.mcap").status == 0
    assert (
        cli("trace", "compare", tmp_path / "1.mcap", tmp_path / "5.mcap", "--json").json["divergence"]["stage"]
        == "sensor"
    )


def test_divergence_names_the_tick_and_the_joint_and_keeps_the_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manifest = write_manifest(
        tmp_path, PUSHER, actuators={"m": {"joint": "swing", "driver": {"type": "servo", "kp": 1e7, "bias": 1}}}
    )
    status, _, said = cli("run", manifest, "--trace=run.mcap")
    assert status == 1 and "at tick" in said and "diverged at joint swing" in said
    assert_replays("run.mcap")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["model.xml", "run.mcap", "simulation.yaml"]


def test_divergence_is_told_alike_with_frames_and_without(tmp_path):
    options = "run", "example:chain", "--manifest-profile=explicit"
    assert "diverged at joint" in cli(*options).err == cli(*options, "--trace", tmp_path / "run.mcap").err


def test_device_faults_drop_freeze_and_drift_until_they_end(tmp_path):
    plan = plan_of(tmp_path, PUSHER, keyframe="go", devices={"e": {"type": "encoder", "rate": 10}})
    faults = (0.15, "dropout"), (0.25, "freeze"), (0.5, {"type": "drift", "rate": 2}), (0.75, "none")
    frames = run(plan, 0.8, *((at, "device:e/fault", value) for at, value in faults))
    errors = {tick // 50: each.data[0] - frames[tick].qpos[0] for tick, each in samples(frames, "e")}
    frozen = frames[150].qpos[0]
    assert errors == pytest.approx(
        {0: 0, 1: 0, 3: 0, 4: frozen - frames[200].qpos[0], 5: frozen - frames[250].qpos[0], 6: 0.2, 7: 0.4, 8: 0}
    )


@pytest.mark.parametrize(
    ("fault", "signal", "value"),
    [
        ("cut", "actuator:arm.released", 0.3),
        ({"type": "slow", "delay": 0.5}, "actuator:arm.released", 0.3),
        ("limp", "actuator:arm.force", 0),
        ("jam", "joint:arm_joint.position", 0.3),
    ],
)
def test_an_actuator_fault_holds_until_it_ends(fault, signal, value):
    inputs = (
        (0, "actuator:arm/fault", fault),
        (0.1, "arm/command", -0.5),
        (0.3, "actuator:arm/fault", "none"),
        (0.3, "arm/command", -0.5),
    )
    frames = run(example("arm"), 1.6, *inputs)
    assert frames[300].signal(signal) == pytest.approx(value, abs=1e-6)
    assert frames[-1].signal("joint:arm_joint.position") == pytest.approx(-0.5, abs=0.03)


def test_a_push_accelerates_a_teleported_body_by_newtons_law():
    frames = run(
        example("arm"),
        0.1,
        (0, "body:payload/teleport", {"position": [3, 0, 9]}),
        (0, "body:payload/push", {"force": [1, 0, 0]}),
    )
    assert frames[-1].signal("joint:payload_joint.velocity")[:3] == pytest.approx(np.array([1 / 0.25, 0, -9.81]) * 0.1)


@pytest.mark.parametrize("name", example_names())
def test_every_example_checks_clean_and_meets_its_scenario(name):
    assert cli("check", f"example:{name}", "--json").json["warnings"] == []
    scenario = resolve_manifest(f"example:{name}").with_name("scenario.yaml")
    assert cli("run", f"example:{name}", *(["--scenario", scenario] if scenario.exists() else [])).status == 0
