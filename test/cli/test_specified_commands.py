"""The commands that users were promised, exactly as they are written."""

import shutil

from runs import cli

from fibril_simulation.examples import example_folder

SIGNALS = "joint:arm_joint.position joint:arm_joint.qfrc_constraint body:payload.position actuator:arm.force"


def test_each_command_works_as_written(tmp_path, monkeypatch):
    for folder in ("config/arm", "models/arm"):
        shutil.copytree(example_folder() / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path / "config/arm")

    def fibril_sim(line):
        result = cli(*line.split())
        assert result.status == 0, result
        return result

    fibril_sim("run simulation.yaml --steps 1000 --trace run.mcap")
    assert fibril_sim("trace info run.mcap --json").json["frames"] == 1001
    fibril_sim("run simulation.yaml --manifest-profile full --scenario scenario.yaml --trace run.mcap")
    selectors = " ".join(f"--signal {each}" for each in SIGNALS.split())
    physical = fibril_sim(
        f"trace query run.mcap --manifest simulation.yaml --from 4.0 --to 6.0 {selectors} --contact payload --active-contacts-only --json"
    )
    assert len(physical.json["frames"]) == 2001 and physical.json["frames"][-1]["contacts"] and not physical.err
    causal = fibril_sim(
        "trace query run.mcap --from 4.0 --to 6.0 --input motor/command --device front_lrf --event attachment --domain competition --json"
    )
    assert {key for frame in causal.json["frames"] for key in ("inputs", "devices", "domains") if frame[key]} == {
        "inputs",
        "devices",
        "domains",
    }
    assert (
        "6001 frames"
        in fibril_sim(
            "replay simulation.yaml --trace run.mcap --manifest-profile full --scenario scenario.yaml --scope state --tolerance 1e-9"
        ).out
    )
    assert fibril_sim("replay simulation.yaml --trace run.mcap --scope state --tolerance 1e-9 --json").json[
        "equivalent"
    ]
    for name in ("reference", "candidate"):
        shutil.copy("run.1.mcap", f"{name}.mcap")
    fibril_sim("trace compare reference.mcap candidate.mcap --scope state --tolerance 1e-9")
