"""The manual's barometer, from another package, through the node."""

import os

import pytest
from live import live
from manual_pages import PAGES, blocks
from rosbags.highlevel import AnyReader
from runs import cli


@pytest.fixture
def module(tmp_path, monkeypatch):
    (info := tmp_path / "parts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: parts\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[fibril_simulation.devices]\nbarometer = my_barometer:Barometer\n")
    for block in blocks(PAGES["extending.md"]):
        if block.title in ("my_barometer.py", "weather.yaml"):
            (tmp_path / block.title).write_text(block.text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path / "my_barometer.py"


def test_an_outside_device_is_published_as_its_own_message(module, tmp_path):
    with live(tmp_path, manifest="weather.yaml") as node:
        heard = node.listen("cell/air", "sensor_msgs/msg/FluidPressure")
        node.until(lambda: heard)
    assert (heard[0].header.frame_id, heard[0].variance) == ("cell/cup", 4)
    assert heard[0].fluid_pressure == pytest.approx(101_325 - 12 * 0.68, abs=12)


def test_a_message_of_the_users_own_package_is_exported_by_its_definition(module, tmp_path):
    own = 'name = "my_msgs/msg/Air"\n    definition = "std_msgs/Header header\\nfloat64 pascals\\nfloat64 variance"'
    module.write_text(module.read_text().replace('name = "sensor_msgs/msg/FluidPressure"', own))
    assert cli("run", tmp_path / "weather.yaml", "--steps=5", "--trace", tmp_path / "run.mcap").status == 0
    assert cli("trace", "export", tmp_path / "run.mcap", "--output", tmp_path / "bag").status == 0
    with AnyReader([tmp_path / "bag"]) as bag:
        connection, _, data = next(bag.messages([each for each in bag.connections if each.topic == "/cell/air"]))
        assert bag.deserialize(data, connection.msgtype).pascals == pytest.approx(101_317, abs=12)
