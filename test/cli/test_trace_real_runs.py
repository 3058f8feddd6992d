"""The trace commands on what the simulator really records."""

import shlex

import numpy as np
import pytest
from runs import cli, write_manifest

BOX_AND_HOVERING_BALL = """
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="box" pos="0 0 0.05"><freejoint/><geom type="box" size="0.05 0.05 0.05" mass="2"/></body>
    <body name="ball" pos="0.5 0 0.055" gravcomp="1"><freejoint/><geom size="0.05" margin="0" gap="0.02"/></body>
  </worldbody>
</mujoco>
"""


@pytest.fixture(scope="module")
def rover(tmp_path_factory):
    path = tmp_path_factory.mktemp("rover") / "run.mcap"
    cli("run", "example:rover", "--scenario", "example:rover/scenario.yaml", "--duration", 0.1, "--trace", path)
    return path


@pytest.mark.parametrize(
    ("key", "value", "stage"),
    [
        ("devices.front_lrf.noise.stddev", 0.1, "sensor"),
        ("controllers.base.wheel_radius", 0.07, "controller"),
        ("actuators.left.transport.delay", 0.03, "transport"),
        ("actuators.left.driver.kp", 0.123, "driver"),
        ("body:base_link.mass", 9, "plant"),
    ],
)
def test_one_changed_parameter_is_blamed_on_its_stage(rover, tmp_path, key, value, stage):
    assert cli("run", "--inputs-from", rover, "--set", f"{key}={value}", "--trace", tmp_path / "b.mcap").status == 0
    result = cli("trace", "compare", rover, tmp_path / "b.mcap", "--json")
    assert (result.status, result.json["divergence"]["stage"]) == (1, stage)
    assert {"key": f"parameters.{key}", "expected": None, "actual": value} in result.json["provenance_differences"]


def test_contact_forces_sum_to_the_weight_and_an_idle_contact_is_told_apart(tmp_path):
    path = tmp_path / "run.mcap"
    cli("run", write_manifest(tmp_path, BOX_AND_HOVERING_BALL), "--duration", 0.5, "--trace", path)

    def contacts(*options):
        frames = cli("trace", "query", path, "--from", 0.5, "--json", *options).json["frames"]
        return [each for frame in frames for each in frame["contacts"]]

    total = sum(np.dot(each["wrench"][:3], np.reshape(each["frame"], (3, 3))) for each in contacts("--contact", "box"))
    assert total == pytest.approx([0, 0, 2 * 9.81], abs=1e-3)
    assert [(each["active"], each["wrench"]) for each in contacts("--contact", "ball")] == [(False, [0] * 6)]
    assert contacts("--contact", "ball", "--active-contacts-only") == []


def test_a_manifest_that_differs_from_the_trace_is_a_warning(rover):
    query = ("trace", "query", rover, "--to", 0, "--manifest", "example:rover")
    assert cli(*query)[::2] == (0, "")
    status, _, err = cli(*query, "--set", "body:base_link.mass=9")
    assert status == 0 and "body:base_link.mass" in err


def test_info_gives_the_query_that_shows_a_failed_expectation(tmp_path):
    manifest, path = write_manifest(tmp_path, BOX_AND_HOVERING_BALL), tmp_path / "run.mcap"
    expect = [{"at": 0.02, "signal": "body:box.position[z]", "near": 1, "tolerance": 0.1}]
    scenario = write_manifest(tmp_path, name="scenario.yaml", duration=0.02, expect=expect)
    assert cli("run", manifest, "--scenario", scenario, "--trace", path).status == 1
    _, tally, failure, command, *_ = cli("trace", "info", path).out.splitlines()
    assert tally == "0 of 1 expectations held" and failure.startswith("FAILED")
    assert "body:box.position[z]" in cli(*shlex.split(command)[1:]).out
