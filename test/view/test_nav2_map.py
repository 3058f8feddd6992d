import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML
from runs import cli, write_manifest
from world_samples import DRIVEN_ROVER, room

from fibril_simulation.examples import resolve_manifest

OCCUPIED, UNKNOWN, FREE = 0, 205, 254


def greys_at(path, *places):
    keys = YAML().load(path)
    pixels = np.asarray(Image.open(path.parent / keys["image"]))[::-1]
    columns, rows = np.floor((np.array(places) - keys["origin"][:2]) / keys["resolution"]).astype(int).T
    return pixels[rows, columns].tolist()


def test_the_map_shows_what_stands_at_the_lidars_height(tmp_path):
    room().export(tmp_path / "room.stl")
    objects = {
        "post": {"cylinder": {"radius": 0.005, "height": 1}, "static": True, "pose": {"position": [0.52, 1.02]}},
        "mat": {"box": [0.5, 0.5, 0.1], "pose": {"position": [0, -1]}},
        "walker": {"sphere": 0.2, "path": {"points": [[2, 1], [2, -1]]}},
        "crate": {"box": [1, 1, 1], "spawnable": 1},
    }
    manifest, output = write_manifest(tmp_path, **DRIVEN_ROVER, world="room.stl", objects=objects), tmp_path / "m.yaml"
    assert cli("map", manifest, "--output", output).status == 0
    assert greys_at(output, (1.02, 1), (2.52, 0), (0.52, 1.02), (0, -2.02)) == [OCCUPIED] * 4
    assert greys_at(output, (0.98, 1), (1.02, 0), (2.02, 1.18), (0.24, -1), (0.02, 0.02), (2.48, 0)) == [FREE] * 6
    assert greys_at(output, (2.8, 0)) == [UNKNOWN]
    assert cli("map", manifest, "--output", output, "--height", 1.2, "--resolution", 0.1).status == 0
    assert greys_at(output, (1.02, 0), (2, 0)) == [OCCUPIED, UNKNOWN]
    assert sorted(each.name for each in tmp_path.glob("m*")) == ["m.pgm", "m.yaml"]


@pytest.mark.parametrize("profile", [(), ("--manifest-profile", "map")])
def test_the_shipped_map_is_that_of_the_warehouse_and_of_its_own_walls(profile, tmp_path):
    (tmp_path / "map.pgm").write_text("somebody's")
    assert cli("map", "example:warehouse", "--output", tmp_path / "map.yaml", *profile).status == 0
    assert (tmp_path / "map.pgm").read_text() == "somebody's"
    places = np.dstack(np.meshgrid(np.arange(-6.225, 6.25, 0.05), np.arange(-4.225, 4.25, 0.05))).reshape(-1, 2)
    assert greys_at(tmp_path / "map.yaml", *places) == greys_at(resolve_manifest("example:warehouse/map.yaml"), *places)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("example:chain",), "no lidar"),
        (("example:warehouse", "--height", 50), "nothing is at a height of 50 m"),
        (("example:warehouse", "--resolution", 0.001), "raise --resolution"),
        (("example:warehouse", "--set", "pose.position=[1.9, 3, 0.1]"), "starts inside something"),
    ],
)
def test_a_map_that_cannot_be_made_leaves_no_file(arguments, message, tmp_path):
    result = cli("map", *arguments, "--output", tmp_path / "m.yaml")
    assert result.status == 2 and message in result.err and not list(tmp_path.iterdir())
