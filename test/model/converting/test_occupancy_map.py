import numpy as np
import pytest
from model_samples import started
from PIL import Image
from world_samples import ray

from fibril_simulation.errors import InputError
from fibril_simulation.model.reading import read_world
from fibril_simulation.model.scene import Scene

KEYS = {
    "image": "m.png",
    "resolution": "5e-1",
    "origin": "[1, 2, 0]",
    "negate": 0,
    "occupied_thresh": 0.6,
    "free_thresh": 0.196,
}
GREYS = [[0, 101, 103, 205], [100, 254, 255, 160]]


@pytest.fixture
def write_map(write, tmp_path):
    def write_map(pixels=GREYS, **changes):
        keys = KEYS | changes
        Image.fromarray(np.array(pixels, np.uint8)).save(tmp_path / "m.png")
        Image.fromarray(np.array(GREYS, np.uint8)).save(tmp_path / "m.pgm")
        return write(
            "m.yaml", "\ufeff" + "".join(f"{key}: {value}\r\n" for key, value in keys.items() if value is not None)
        )

    return write_map


def walls(path, place=lambda row, column: (1.25 + column / 2, 2.75 - row / 2)):
    model, data = started(Scene([], read_world(path)))
    return [[int(ray(model, data, (*place(row, column), 5), (0, 0, -1)) > 0) for column in range(4)] for row in (0, 1)]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [[1, 1, 0, 0], [1, 0, 0, 0]]),
        ({"image": "m.pgm", "mode": "Scale"}, [[1, 1, 0, 0], [1, 0, 0, 0]]),
        ({"negate": "true"}, [[0, 0, 0, 1], [0, 1, 1, 1]]),
        ({"mode": "raw", "negate": 1}, [[0, 0, 0, 0], [1, 0, 0, 0]]),
        ({"pixels": np.dstack([GREYS] * 3 + [[[255, 254, 255, 255]] * 2])}, [[1, 0, 0, 0], [1, 0, 0, 0]]),
    ],
)
def test_walls_stand_where_nav2_sees_occupied_cells(changes, expected, write_map):
    assert walls(write_map(**changes)) == expected


def test_the_origins_yaw_turns_the_map_about_its_corner(write_map):
    path = write_map(origin="[1, 2, 1.5707963]")
    assert walls(path, lambda row, column: (0.25 + row / 2, 2.25 + column / 2)) == [[1, 1, 0, 0], [1, 0, 0, 0]]
    assert "AMCL" in read_world(path).warnings[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": "gone.pgm"}, "m.yaml:1: image: .*gone.pgm: no such file"),
        ({"image": "m.yaml"}, "m.yaml:1: image: .*not readable as an image"),
        ({"image": "huge.pgm"}, "m.yaml:1: image: .*up to 80,000,000 pixels"),
        ({"resolution": "0,05"}, "m.yaml:2: resolution: should be a number"),
        ({"resolution": -1}, "m.yaml:2: resolution: should be above 0"),
        ({"resolution": None, "resolutoin": 1}, "m.yaml:6: resolutoin: .*did you mean 'resolution'"),
        ({"negate": None}, "m.yaml:1: negate: is missing"),
        ({"origin": "[0, 0]"}, "m.yaml:3: origin: should be three numbers"),
        ({"occupied_thresh": 65}, "m.yaml:5: occupied_thresh: should be from 0 to 1"),
        ({"mode": "trinery"}, "m.yaml:7: mode: .*did you mean 'trinary'"),
        ({"origin": "[0, 0"}, "m.yaml:4: not valid YAML"),
    ],
)
def test_a_bad_key_is_named_with_its_file_and_line(changes, message, write_map, write):
    write("huge.pgm", b"P5 10000 10000 255\n")
    with pytest.raises(InputError, match=message):
        read_world(write_map(**changes))
