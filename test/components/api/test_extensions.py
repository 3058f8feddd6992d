import os

import pytest
from live import live
from runs import cli, write_manifest

XML = '<mujoco><worldbody><body><joint name="j"/><geom size="0.1"/></body></worldbody></mujoco>'
PACKAGE = """
import numpy as np
from fibril_simulation.components import Controller, ControllerKernel, Domain, DomainKernel, Field

class Gauge(Controller):
    every: int

    def build(self, context):
        return GaugeKernel(self.every, context)

class GaugeKernel(ControllerKernel):
    def __init__(self, every, context):
        self.every, self.encoder = every, context.device("enc", "encoder")
        self.publish = context.output("angle", "angle", [Field("angle")])

    def run(self, tick):
        if self.encoder.data is not None and tick % self.every < 5:
            self.publish(self.encoder.acquired_tick, np.array([self.encoder.data[0]]))

class Fuse(Domain):
    blows_at: int = 10**9

    def build(self, context):
        return Kernel(self.blows_at)

class Kernel(DomainKernel):
    def __init__(self, tick):
        self.tick = tick

    def run(self, tick, events):
        return {"margin": 1 / max(self.tick - tick, 0)}
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A distribution as pip would leave it."""
    (info := tmp_path / "site/fuses-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: fuses\nVersion: 1.2\n")
    domains = "[fibril_simulation.domains]\nfuse = fuses:Fuse\nbroken = absent:Fuse\n"
    (info / "entry_points.txt").write_text(f"{domains}[fibril_simulation.controllers]\ngauge = fuses:Gauge\n")
    (info.parent / "fuses.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)
    return info


def test_an_extension_is_in_the_provenance_and_a_trace_needs_it_only_to_replay(installed, tmp_path):
    trace = tmp_path / "run.mcap"
    assert (
        cli(
            "run", write_manifest(tmp_path, XML, domains={"f": {"type": "fuse"}}), "--steps=20", "--trace", trace
        ).status
        == 0
    )
    assert cli("trace", "info", trace, "--json").json["provenance"]["extensions"] == {"domains.fuse": "fuses 1.2"}
    assert cli("replay", "--trace", trace).status == 0
    (installed / "entry_points.txt").write_text("")
    refused = cli("replay", "--trace", trace)
    assert refused.status == 2 and "no type 'fuse'" in refused.err
    assert cli("trace", "query", trace, "--domain=f").status == 0


def test_an_extension_that_cannot_load_is_bad_input(installed, tmp_path):
    status, _, said = cli("run", write_manifest(tmp_path, XML, domains={"f": {"type": "broken"}}))
    assert status == 2 and "absent:Fuse failed to load" in said


def test_an_exception_in_a_component_ends_the_node_with_its_cause_and_a_trace(installed, tmp_path):
    manifest = write_manifest(tmp_path, XML, domains={"f": {"type": "fuse", "blows_at": 100}})
    with live(tmp_path, manifest=manifest, trace_path="run.mcap") as node:
        assert node.process.wait(60) == 1
        assert "at tick 100 (0.2 s), the Domain f failed: ZeroDivisionError" in node.log
        line = PACKAGE[: PACKAGE.index('{"margin"')].count("\n") + 1
        assert f"fuses.py:{line})" in node.log
    info = cli("trace", "info", tmp_path / "run.mcap", "--json").json
    assert (info["frames"], info["complete"]) == (100, True) and "ZeroDivisionError" in info["failure"]


@pytest.mark.parametrize("every", [1, 100])
@pytest.mark.parametrize("lost", ["enc", "other"])
def test_an_output_may_be_rare_and_is_overdue_only_with_a_device_that_it_reads(installed, tmp_path, every, lost):
    devices = {name: {"type": "encoder", "rate": 100} for name in ("enc", "other")}
    manifest = write_manifest(tmp_path, XML, devices=devices, controllers={"g": {"type": "gauge", "every": every}})
    inputs = [{"at": 0.25, "input": f"device:{lost}/fault", "value": "dropout"}]
    expect = [{"signal": "output:g/angle.angle", "max": 1}]
    done = cli(
        "run",
        manifest,
        "--scenario",
        write_manifest(tmp_path, name="s.yaml", duration=0.5, inputs=inputs, expect=expect),
    )
    assert (done.status, "g/angle is overdue" in done.out) == ((1, True) if lost == "enc" else (0, False))
