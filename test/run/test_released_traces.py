"""Traces that the first release recorded. Never record them again: they stand for what users have stored."""

from pathlib import Path

import pytest
from runs import assert_replays

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(
    "name",
    ["noisy_devices", "lossy_transport", "reset", "faults", "joint_group", "outside_components", "rover", "urdf"],
)
def test_a_released_trace_replays_bit_for_bit(name, monkeypatch):
    monkeypatch.syspath_prepend(RELEASED / "site")
    assert_replays(RELEASED / f"{name}.mcap")
