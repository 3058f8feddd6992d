"""A run must not depend on the BLAS and SIMD kernels that the processor selects."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from runs import write_manifest

import fibril_simulation
from fibril_simulation.examples import example_folder

PACKAGE = Path(fibril_simulation.__file__).parent
BY_BLAS = {"dot", "vdot", "inner", "matmul", "tensordot", "einsum", "linalg", "cov", "corrcoef", "convolve", "polyfit"}
BY_SIMD = {
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "power", "cbrt", "logspace", "geomspace"),
}
# The first release found the axes of an inertia with LAPACK, and its traces are still built that way.
KEPT_FOR_STORED_RUNS = {("inertia.py", "np.linalg")}
URDF = """<robot name="r">
  <link name="base">
    <inertial><origin rpy="0.1 0.2 0.3"/><mass value="2"/>
      <inertia ixx="0.031" iyy="0.027" izz="0.043" ixy="0.0013" ixz="-0.0021" iyz="0.0017"/></inertial>
    <collision><origin rpy="0.3 0.5 0.7"/><geometry><mesh filename="part.glb"/></geometry></collision>
    <visual><geometry><mesh filename="sheet.ply"/></geometry></visual>
  </link>
  <link name="arm">
    <inertial><mass value="0.3"/><inertia ixx="0.003" iyy="0.002" izz="0.004" ixy="0.0003" ixz="0" iyz="0.0001"/></inertial>
    <collision><origin xyz="0.2 0 0" rpy="0.9 0.1 0.4"/><geometry><box size="0.1 0.05 0.03"/></geometry></collision>
  </link>
  <joint name="j" type="continuous">
    <parent link="base"/><child link="arm"/><origin xyz="0.1 0 0.3" rpy="0.2 0.4 0.1"/><axis xyz="0.6 0 0.8"/>
  </joint>
</robot>"""


def crooked_robot(folder):
    """A URDF in which nothing is aligned with an axis, with the Devices that no example has."""
    turned = trimesh.transformations.euler_matrix(0.3, 0.7, 1.1)
    scene = trimesh.Scene()
    scene.graph.update("holder", matrix=turned)
    scene.add_geometry(trimesh.creation.box((0.3, 0.2, 0.1)), parent_node_name="holder", transform=turned)
    scene.export(folder / "part.glb")
    trimesh.Trimesh([[0, 0, 0], [1, 0, 1], [1, 1, 2], [0, 1, 1]], [[0, 1, 2], [0, 2, 3]]).export(folder / "sheet.ply")
    (folder / "robot.urdf").write_text(URDF)
    noisy = {"site": "arm", "rate": 50, "noise": {"stddev": 0.01}}
    devices = {name: {"type": name, **noisy} for name in ("magnetometer", "imu", "pose", "range", "lidar")}
    devices["cloud"] = {"type": "lidar_3d", "beams": 16, **noisy}
    actuators = {"j": {"joint": "j", "driver": {"type": "servo"}}}
    pose = {"position": [0.3, 0.1], "rpy": [0.2, 0.1, 0.5]}
    return write_manifest(folder, model="robot.urdf", base="free", pose=pose, actuators=actuators, devices=devices)


def digests(names, cache, **environment):
    command = [sys.executable, Path(__file__).with_name("run_digests.py"), *names]
    environment = os.environ | environment | {"XDG_CACHE_HOME": str(cache)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_every_example_gives_the_same_bits_with_the_oldest_kernels(tmp_path):
    examples = [f"example:{each.parent.name}" for each in sorted(example_folder().glob("config/*/simulation.yaml"))]
    names = [*examples, crooked_robot(tmp_path)]
    features = " ".join(np.show_config(mode="dicts")["SIMD Extensions"]["found"])
    native = digests(names, tmp_path / "native")
    oldest = digests(names, tmp_path / "oldest", OPENBLAS_CORETYPE="Nehalem", NPY_DISABLE_CPU_FEATURES=features)
    assert len(native) == len(names) > 10
    assert oldest == native


def depends_on_the_processor(node):
    if isinstance(node, ast.BinOp | ast.AugAssign):
        return isinstance(node.op, ast.MatMult)
    if not isinstance(node, ast.Attribute):
        return False
    owner = node.value.id if isinstance(node.value, ast.Name) else ""
    return node.attr in BY_BLAS | BY_SIMD if owner == "np" else node.attr == "dot" and owner != "portable_math"


@pytest.mark.parametrize("folder", ["engine", "components", "model"])
def test_code_that_reaches_a_run_uses_only_portable_math(folder):
    uses = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}: {ast.unparse(node)}"
        for path in sorted((PACKAGE / folder).rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if depends_on_the_processor(node) and (path.name, ast.unparse(node)) not in KEPT_FOR_STORED_RUNS
    ]
    assert uses == [], "use fibril_simulation.portable_math for these"
