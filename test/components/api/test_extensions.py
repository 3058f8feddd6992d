import os

import pytest
from live import live
from runs import cli, write_manifest

XML = '<mujoco><worldbody><body><joint name="j"/><geom size="0.1"/></body></worldbody></mujoco>'
PACKAGE = """
from fibril_simulation.components import Domain, DomainKernel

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
    (info / "entry_points.txt").write_text("[fibril_simulation.domains]\nfuse = fuses:Fuse\nbroken = absent:Fuse\n")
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
        assert "at tick 100 (0.2 s), the Domain f failed: ZeroDivisionError" in node.log and "fuses.py:15" in node.log
    info = cli("trace", "info", tmp_path / "run.mcap", "--json").json
    assert (info["frames"], info["complete"]) == (100, True) and "ZeroDivisionError" in info["failure"]
