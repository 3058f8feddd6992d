import json

import jsonschema
import pytest
from model_samples import inertial, joint, link, robot, rover, shape
from ruamel.yaml import YAML
from runs import cli, run, samples, write_manifest

from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.examples import example_folder, example_names, resolve_manifest

GAZEBO = """
<gazebo><plugin name="d" filename="libgazebo_ros_diff_drive.so"><ros><remapping>cmd_vel:=drive</remapping></ros>
  <left_joint>left</left_joint><right_joint>right</right_joint>
  <wheel_separation>0.24</wheel_separation><wheel_diameter>0.1</wheel_diameter></plugin></gazebo>
<gazebo reference="laser">
  <sensor name="lds" type="ray"><update_rate>5</update_rate><ray><range><min>0.1</min><max>3.5</max></range>
    <scan><horizontal><samples>90</samples><min_angle>0</min_angle><max_angle>6.2</max_angle></horizontal></scan></ray></sensor>
  <sensor name="puck" type="gpu_lidar"><lidar><scan><horizontal><samples>20</samples></horizontal>
    <vertical><samples>4</samples><min_angle>-0.2</min_angle><max_angle>0.2</max_angle></vertical></scan></lidar></sensor>
  <sensor name="eye" type="depth"><camera><image><width>32</width><height>24</height></image></camera></sensor>
  <sensor name="fix" type="rfid"/>
</gazebo>"""
LIMIT = '<axis xyz="0 1 0"/><limit lower="-3" upper="3" effort="50" velocity="3"/>'
ARM = robot(
    link("world"),
    link("upper", inertial(3, origin='<origin xyz="0.2 0 0"/>')),
    link("wrist", inertial(0.05, 'ixx="1e-6" iyy="1e-6" izz="1e-6"')),
    joint("shoulder", "revolute", "world", "upper", "0 0 1", LIMIT),
    joint("twist", "revolute", "upper", "wrist", "0.4 0 0", LIMIT),
    "<ros2_control>",
    *(f'<joint name="{name}"><command_interface name="position"/></joint>' for name in ("shoulder", "twist")),
    "</ros2_control>",
)


def initialised(folder, text, name="robot.urdf", profile=None):
    (folder / name).write_text(text)
    result = cli("init", folder / name, "--output", folder / "simulation.yaml")
    assert result.status == 0, result.err
    return compile_plan(load_manifest(folder / "simulation.yaml", profile=profile)), result


def steered(corners):
    tyre = shape('<sphere radius="0.05"/>')
    parts = [link("base", inertial(4), shape('<box size="0.3 0.1 0.02"/>'))]
    for name, x, y in (("fl", 0.15, 0.1), ("fr", 0.15, -0.1), ("rl", -0.15, 0.1), ("rr", -0.15, -0.1)):
        parent, place = "base", f"{x} {y} 0"
        if name in corners:
            axis = f'<axis xyz="0 0 {-1 if name == "fr" else 1}"/><limit lower="-1.6" upper="1.6" effort="5" velocity="9"/>'
            parts += [
                link(f"hub_{name}", inertial(0.1)),
                joint(f"steer_{name}", "revolute", parent, f"hub_{name}", place, axis),
            ]
            parent, place = f"hub_{name}", "0 0 0"
        parts += [
            link(name, inertial(0.1, 'ixx="1e-4" iyy="1e-4" izz="1e-4"'), tyre),
            joint(name, "continuous", parent, name, place, '<axis xyz="0 1 0"/>'),
        ]
    return robot(*parts)


def test_gazebo_tags_give_a_base_that_drives_and_its_sensors(tmp_path):
    plan, result = initialised(tmp_path, rover(GAZEBO))
    assert "'fix' is left out" in result.err and len((tmp_path / "simulation.yaml").read_text().splitlines()) < 60
    topics = {
        each["topic"]: (each["type"].rpartition("/")[2], each["rate"])
        for each in cli("check", tmp_path / "simulation.yaml", "--manifest-profile=cameras", "--json").json["topics"]
    }
    assert (
        topics.items()
        >= {
            "drive": ("Twist", 0),
            "scan": ("LaserScan", 5),
            "puck": ("PointCloud2", 10),
            "eye/depth/image_raw": ("Image", 10),
        }.items()
    )
    frames = run(plan, 0.5, (0, "base/command", {"vx": 0.3}))
    assert frames[-1].signal("body:base.position[x]") > 0.1
    assert len(samples(frames, "lds")[0][1].data) == 90


def test_an_arm_holds_its_pose_and_follows_one_as_ros2_control_sends_it(tmp_path):
    plan, _ = initialised(tmp_path, ARM, profile="ros2_control")
    frames = run(plan, 1.5, (0.5, "joints/command", {"shoulder": -1, "twist": 0.5}))
    assert frames[500].qpos == pytest.approx([0, 0], abs=0.01) and frames[-1].qpos == pytest.approx([-1, 0.5], abs=0.01)
    assert cli("check", tmp_path / "simulation.yaml", "--json").json["warnings"] == []


@pytest.mark.parametrize(
    ("corners", "type"), [((), "skid_steer"), (("fl", "fr"), "ackermann"), (("fl", "fr", "rl", "rr"), "swerve")]
)
def test_four_wheels_give_a_base_that_turns_as_told(tmp_path, corners, type):
    plan, _ = initialised(tmp_path, steered(corners))
    last = run(plan, 1.2, *((at, "base/command", {"vx": 0.4, "wz": 0.5}) for at in (0, 0.4, 0.8)))[-1]
    assert plan.component_specs.controllers[0].settings.type == type and last.qvel[5] == pytest.approx(0.5, rel=0.05)


def test_a_source_package_may_keep_its_files_one_folder_below_where_they_install(tmp_path):
    (tmp_path / "package.xml").write_text("<package><name>bot</name></package>")
    (tmp_path / "description/urdf").mkdir(parents=True)
    (tmp_path / "description/urdf/arm.xacro").write_text(ARM)
    plan, _ = initialised(tmp_path, robot('<xacro:include filename="$(find bot)/urdf/arm.xacro"/>'), "top.xacro")
    assert plan.layout.endpoints == ("shoulder", "twist")


def test_a_bare_mjcf_runs_with_its_actuators_and_sensors():
    summary = cli("check", example_folder() / "models/arm/arm.xml", "--json").json
    assert [each["id"] for each in summary["actuators"] + summary["devices"]] == ["belt_motor", "pad_touch"]
    assert summary["mass"] > 1


def test_init_overwrites_nothing(tmp_path):
    initialised(tmp_path, ARM)
    (tmp_path / "simulation.yaml").write_text("mine")
    assert cli("init", tmp_path / "robot.urdf", "--output", tmp_path / "simulation.yaml").status == 2
    assert (tmp_path / "simulation.yaml").read_text() == "mine"


def test_check_warns_of_overlaps_impossible_inertia_and_a_fractional_delay(tmp_path):
    xml = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
      <body name="a" pos="0 0 0.1"><freejoint/><geom size="0.1"/><inertial pos="0 0 0" mass="1" diaginertia="9 9 9"/></body>
      <body name="b" pos="0.1 0 0.1"><joint name="j" type="slide"/><geom size="0.1"/></body></worldbody></mujoco>"""
    warnings = cli(
        "check", write_manifest(tmp_path, xml, devices={"e": {"type": "encoder", "delay": 0.003}}), "--json"
    ).json["warnings"]
    assert [
        phrase in each
        for phrase, each in zip(("inside each other", "impossible inertia", "acts as 0.004 s"), warnings, strict=True)
    ] == [True] * 3


def test_the_published_schema_is_current_and_takes_every_example():
    schema = cli("schema").json
    assert schema == json.loads((example_folder() / "config/manifest.schema.json").read_text()), "run `make schema`"
    validator = jsonschema.Draft202012Validator(schema)
    for name in example_names():
        validator.validate(YAML(typ="safe").load(resolve_manifest(f"example:{name}")))
    assert not validator.is_valid({"model": "m.xml", "devices": {"d": {"type": "lidar", "site": "s", "beems": 3}}})
