"""Traces that the first release recorded. Never record them again: they stand for what users have stored."""

import re
from pathlib import Path

import pytest
from runs import assert_replays, cli, write_manifest

from fibril_simulation import Trace, compile_plan, load_manifest

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(
    "name",
    ["noisy_devices", "lossy_transport", "reset", "faults", "joint_group", "outside_components", "rover", "urdf"],
)
def test_a_released_trace_replays_bit_for_bit(name, monkeypatch):
    monkeypatch.syspath_prepend(RELEASED / "site")
    assert_replays(RELEASED / f"{name}.mcap")


def test_a_released_run_of_a_urdf_keeps_its_physics_with_a_named_manifest(tmp_path):
    with Trace(RELEASED / "urdf.mcap") as trace:
        files = trace.header.models["cart.urdf"]
        # The first release ignored this tag, and a file that has it is now refused.
        (tmp_path / "cart.urdf").write_bytes(re.sub(b"<Axis.*?>", b"", files.files[files.main]))
        path = write_manifest(tmp_path, **trace.header.manifest)
    assert cli("replay", path, "--trace", RELEASED / "urdf.mcap").status == 0
    assert compile_plan(load_manifest(path)).model.opt.impratio == 10


def test_a_released_run_with_settings_that_are_now_refused_only_gets_warnings(tmp_path):
    trace = RELEASED / "idle_settings.mcap"
    status, _, said = cli("replay", "--trace", trace)
    assert status == 0 and "devices.switch.body: tag can never touch" in said
    assert "rules.0.where.body: no body 'crate'" in said and "rules.1.event: a competition does not score" in said
    assert cli("trace", "export", trace, "--output", tmp_path / "bag").status == 0
