"""The package as users get it: built by colcon or installed from a wheel, and run away from the checkout."""

import functools
import importlib.metadata
import json
import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
import venv
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PACKAGE_XML = ElementTree.parse(CHECKOUT / "package.xml")
SHARED = ("config", "launch", "models")
PRINT_EXAMPLE_FOLDER = "from fibril_simulation.examples import example_folder; print(example_folder())"


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout.strip()


def files_in(root, *folders):
    found = (path for folder in folders for path in (root / folder).rglob("*"))
    return {path.relative_to(root) for path in found if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy to build from, since builds write into their source."""
    # colcon, pip and setuptools raise deprecations in their own code.
    monkeypatch.delenv("PYTHONWARNINGS")
    copy = tmp_path / "src" / "fibril_simulation"
    for folder in (*SHARED, "fibril_simulation", "interfaces", "resource"):
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("LICENSE", "MANIFEST.in", "package.xml", "pyproject.toml", "setup.py"):
        shutil.copy(CHECKOUT / name, copy)
    return copy


@pytest.mark.parametrize("flags", [[], ["--symlink-install"]], ids=["copied", "symlinked"])
def test_colcon_builds_a_package_that_ros2_run_can_start(source, tmp_path, flags):
    run(sys.executable, "-m", "colcon", "build", *flags, cwd=tmp_path)

    def sourced(*command):
        return run("sh", "-c", '. install/local_setup.sh && exec "$@"', "sh", *command, cwd=tmp_path)

    prefix = tmp_path / "install" / "fibril_simulation"
    assert [path.name for path in (tmp_path / "install").iterdir() if path.is_dir()] == ["fibril_simulation"]
    assert (prefix / "share/ament_index/resource_index/packages/fibril_simulation").is_file()
    assert files_in(prefix / "share/fibril_simulation", *SHARED) == files_in(source, *SHARED)
    assert os.access(prefix / "lib/fibril_simulation/fibril_simulation", os.X_OK)
    assert os.access(prefix / "bin/fibril_simulation", os.X_OK)
    assert Path(sourced(sys.executable, "-c", PRINT_EXAMPLE_FOLDER)).is_relative_to(tmp_path)
    sourced(prefix / "lib/fibril_simulation/fibril_sim", "run", "example:rover", "--steps", "10")


def test_a_wheel_installed_outside_the_checkout_runs_an_example(source, tmp_path):
    # This goes through the source archive, so that a file missing from either one shows.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    prefix = tmp_path / "environment"
    venv.create(prefix, symlinks=True)
    python = prefix / "bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel, cwd=tmp_path)
    # Borrow this environment's libraries. Its own .pth files, which lead to the checkout, are not read this way.
    (libraries,) = prefix.glob("lib/python*/site-packages")
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    assert files_in(libraries, "fibril_simulation") == files_in(source, "fibril_simulation")
    assert files_in(prefix / "share/fibril_simulation", *SHARED) == files_in(source, *SHARED)
    assert run(python, "-I", "-c", PRINT_EXAMPLE_FOLDER, cwd=tmp_path) == str(prefix / "share/fibril_simulation")
    run(prefix / "bin/fibril_sim", "run", "example:rover", "--steps", "10", "--trace", "run.mcap", cwd=tmp_path)
    assert (tmp_path / "run.mcap").read_bytes().startswith(b"\x89MCAP")


def test_a_deprecation_fails_a_test_and_the_processes_that_it_starts():
    with pytest.raises(DeprecationWarning):
        warnings.warn("old", DeprecationWarning, stacklevel=1)
    program = "import warnings; warnings.warn('old', DeprecationWarning)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 1


def test_colcon_and_pip_are_told_the_same_version():
    assert PACKAGE_XML.findtext("version") == PROJECT["project"]["version"]


def test_every_dependency_is_pinned():
    lists = [PROJECT["project"]["dependencies"], *PROJECT["project"]["optional-dependencies"].values()]
    lists += PROJECT["dependency-groups"].values()
    wanted = {canonicalize_name(Requirement(each).name) for listed in lists for each in listed}
    pinned = set(re.findall(r"^([\w-]+)==", (CHECKOUT / "constraints.txt").read_text(), re.MULTILINE))
    assert wanted - pinned == {"fibril-simulation"}, "run `make pins`"


@functools.cache
def imported_modules():
    """Each module that the package imports, by a statement or by its name."""
    source = "".join(path.read_text() for path in (CHECKOUT / "fibril_simulation").rglob("*.py"))
    patterns = (
        r"^ *from ([\w.]+) import ",
        r"^ *import ([\w.]+)(?: as \w+)?(?:  #.*)?$",
        r'import_(?:extra|module)\(\s*"([\w.]+)"',
    )
    return {name for pattern in patterns for name in re.findall(pattern, source, re.MULTILINE)}


def test_every_imported_library_is_declared_with_a_floor():
    lists = [PROJECT["project"]["dependencies"], *PROJECT["project"]["optional-dependencies"].values()]
    required = [Requirement(each) for listed in lists for each in listed if not each.startswith("fibril_simulation")]
    assert [each.name for each in required if ">=" not in str(each.specifier)] == []

    declared = {canonicalize_name(each.name) for each in required}
    from_ros = {element.text for element in PACKAGE_XML.iter() if element.tag.endswith("depend")}
    providers = importlib.metadata.packages_distributions()
    # MuJoCo's own package only gathers the ones that hold its code.
    libraries = {name.partition(".")[0] for name in imported_modules()}
    libraries -= {*sys.stdlib_module_names, *from_ros, "fibril_simulation", "mujoco"}
    assert {name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers[name]))} == set()


def test_rosdep_is_told_of_every_message_package_that_is_imported():
    imported = {
        match[1] for module in imported_modules() if (match := re.fullmatch(r"(\w+)\.(msg|srv|action)", module))
    }
    assert imported <= {element.text for element in PACKAGE_XML.iter() if element.tag.endswith("depend")}


def test_the_tf_message_in_use_has_the_official_type_hash():
    from rosbags.typesys import Stores, get_typestore
    from tf2_msgs import msg

    name = "tf2_msgs/msg/TFMessage"
    prefix = next(folder for folder in Path(msg.__file__).parents if (folder / "share/tf2_msgs").is_dir())
    hashes = json.loads((prefix / "share" / f"{name}.json").read_text())["type_hashes"]
    assert {"type_name": name, "hash_string": get_typestore(Stores.ROS2_JAZZY).hash_rihs01(name)} in hashes
