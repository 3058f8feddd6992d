import shutil
import tracemalloc

import pytest
from runs import cli

from fibril_simulation.examples import example_folder

FILES = {
    "simulation.yaml": "model: arm.xml\nactuators:\n  arm:\n    joint: arm_joint\n    driver: {type: servo, mode: position, kp: 40, kd: 0.002}\n",
    "scenario.yaml": "duration: 0.05\ninputs:\n  - {at: 0.002, input: arm/command, value: 1}\n",
    "set.yaml": "joint:arm_joint.damping: 0.002\n",
}
WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "title": lambda text: f"# 腕の設定\n\n---\n{text}\n\n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "exponents": lambda text: text.replace("0.002", "2e-3").replace(": 40", ": 40.0").encode(),
    "letter case": lambda text: text.replace("servo", "Servo").replace("position", "POSITION").encode(),
}


def ran(folder, way=str.encode, **replaced):
    folder.mkdir(exist_ok=True)
    shutil.copy(example_folder() / "models/arm/arm.xml", folder)
    for name, text in FILES.items():
        (folder / name).write_bytes(way(replaced.get(name.partition(".")[0], text)))
    manifest, scenario, parameters = (folder / name for name in FILES)
    return cli("run", manifest, "--scenario", scenario, "--parameters", parameters, "--trace", folder / "run.mcap")


@pytest.mark.parametrize("way", WAYS)
def test_a_file_gives_the_same_run_however_and_wherever_it_was_saved(tmp_path, way):
    assert ran(tmp_path / "clean").status == ran(tmp_path / "私の robot", WAYS[way]).status == 0
    result = cli("trace", "compare", tmp_path / "clean/run.mcap", tmp_path / "私の robot/run.mcap", "--json").json
    assert result["equivalent"]
    # The provenance keeps words as they were typed.
    assert way == "letter case" or result["provenance_differences"] == []


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "simulation",
            "arm_joint",
            "arm_jont",
            "simulation.yaml:4: actuators.arm.joint: no joint 'arm_jont' in the model; did you mean 'arm_joint'?",
        ),
        (
            "simulation",
            "actuators",
            "actuator",
            "simulation.yaml:2: actuator: no key 'actuator'; did you mean 'actuators'?",
        ),
        (
            "simulation",
            "servo",
            "srevo",
            "simulation.yaml:5: actuators.arm.driver.type: no type 'srevo'; did you mean 'servo'?",
        ),
        ("simulation", "kp: 40", "kp: .nan", "simulation.yaml:5: actuators.arm.driver.kp: should be a finite number"),
        ("simulation", "  arm:", "\tarm:", "indent with spaces, not tabs"),
        ("simulation", "arm.xml", "arn.xml", "simulation.yaml:1: model: no file 'arn.xml'"),
        ("simulation", "model: arm.xml", "model: arm.xml\nmodel: b.xml", "duplicate key"),
        (
            "scenario",
            "arm/command",
            "arm/comand",
            "scenario.yaml:3: inputs.0.input: no input 'arm/comand'; did you mean 'arm/command'?",
        ),
        ("scenario", "value: 1", "value: far", "scenario.yaml:3: inputs.0.value: should be a finite number"),
        (
            "scenario",
            "duration: 0.05",
            "expect: [{signal: 'joint:arm.position', min: 0}]",
            "scenario.yaml:1: expect.0.signal: no signal",
        ),
        ("set", "damping", "dampng", "set.yaml:1: joint:arm_joint.dampng: "),
        (
            "set",
            "joint:arm_joint.damping",
            "actuators.amr.driver.kp",
            "set.yaml:1: actuators.amr.driver.kp: no ID 'amr' in actuators; did you mean 'arm'?",
        ),
    ],
)
def test_a_mistake_exits_2_with_its_file_line_key_and_remedy(tmp_path, file, old, new, message):
    status, _, said = ran(tmp_path, **{file: FILES[f"{file}.yaml"].replace(old, new)})
    assert status == 2 and message in said and not (tmp_path / "run.mcap").exists()


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    "text", [BOMB, "a: " + "[" * 5000, "a: &a [*a]", "#" * 3_000_000], ids=["aliases", "nesting", "cycle", "size"]
)
def test_a_bomb_is_refused_in_little_memory(tmp_path, text):
    ran(tmp_path)
    (tmp_path / "bomb.yaml").write_text(text)
    tracemalloc.start()
    status, _, said = cli("run", tmp_path / "bomb.yaml")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 2 and "bomb.yaml" in said and peak < 60e6
