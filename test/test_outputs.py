"""Outputs appear whole or not at all, and nothing else is touched."""

import errno
from pathlib import Path

import pytest
from runs import cli

from fibril_simulation.errors import InputError, RunError
from fibril_simulation.outputs import open_growing_file, output_file, output_folder


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {str(path): path.read_text() if path.is_file() else None for path in Path().rglob("*")}


def write(path, text, **options):
    with output_file(path, **options) as output:
        output.partial.write_text(text)
    return output


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), RunError)]
)
@pytest.mark.parametrize("name", ["old.txt", "new/folders/new.txt"])
def test_a_failed_output_leaves_everything_as_it_was(name, failure, raised):
    Path("old.txt").write_text("old")

    def fail():
        with output_file(name) as output:
            output.partial.write_text("half")
            raise failure

    with pytest.raises(raised):
        fail()
    assert files() == {"old.txt": "old"}


def test_each_way_to_treat_a_name_that_is_taken():
    write("a.txt", "first")
    write("a.txt", "second")
    assert write("a.txt", "third", if_exists="move_aside").moved_aside == Path("a.1.txt")
    assert write("a.txt", "side", if_exists="other_name").path == Path("a-2.txt")
    with pytest.raises(InputError, match="exists already"):
        write("missing/../a.txt", "refused", if_exists="refuse")
    assert files() == {"a.txt": "third", "a.1.txt": "second", "a-2.txt": "side"}


def test_an_input_is_refused_under_any_name():
    Path("in.txt").write_text("input")
    Path("link.txt").symlink_to("in.txt")
    for output, source in [("in.txt", "in.txt"), ("missing/../in.txt", "in.txt"), ("in.txt", "link.txt")]:
        with pytest.raises(InputError, match="also an input"):
            write(output, "lost", inputs=[None, source])
    assert files() == {"in.txt": "input", "link.txt": "input"}


def test_of_two_folders_with_one_name_the_first_to_finish_stays():
    def race():
        with output_folder("bag") as slow:
            slow.partial.mkdir()
            with output_folder("bag") as fast:
                fast.partial.mkdir()
                (fast.partial / "data").write_text("fast")

    with pytest.raises(InputError, match="exists already"):
        race()
    with pytest.raises(InputError, match="exists already"), output_folder("build/../bag"):
        pass
    assert files() == {"bag": None, "bag/data": "fast"}


def test_a_growing_file_keeps_its_name_until_it_is_closed():
    first, _ = open_growing_file("~run.mcap", "a trace")
    with first:
        first.write(b"first")
        with pytest.raises(InputError, match="another run is writing"):
            open_growing_file("~run.mcap", "a trace")
        with pytest.raises(InputError, match="another run is writing"):
            write("~run.mcap", "copy")
    second, moved_aside = open_growing_file("~run.mcap", "a trace")
    second.close()
    assert files() == {"~run.mcap": "", str(moved_aside): "first"}


@pytest.mark.parametrize("name", ["part.xml", "robot.xml", "robot.yaml", "map.yaml", "map.pgm", "helper.py"])
def test_a_file_that_a_manifest_or_a_policy_reads_is_an_input_too(name):
    sources = {
        "part.xml": '<mujoco><body><freejoint/><geom size="0.1"/></body></mujoco>',
        "robot.xml": '<mujoco><worldbody><include file="part.xml"/></worldbody></mujoco>',
        "robot.yaml": "model: robot.xml",
        "map.yaml": "{image: map.pgm, resolution: 1, origin: [2, 2, 0], negate: 0, occupied_thresh: 0.6, free_thresh: 0.2}",
        "map.pgm": "P2 2 2 255 0 255 255 255\n",
        "simulation.yaml": "{world: map.yaml, robots: {a: {manifest: robot.yaml}}}",
        "helper.py": "",
        "idle.py": "import helper\nmake = None",
    }
    for each, text in sources.items():
        Path(each).write_text(text)
    refusals = [cli("run", "simulation.yaml", "--policy", "idle:make", "--trace", name)]
    if name.endswith(".yaml"):
        refusals.append(cli("map", "simulation.yaml", "--height", 0.1, "--output", name))
    assert all(each.status == 2 and "also an input" in each.err for each in refusals) and files() == sources
