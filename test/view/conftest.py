import pytest
from runs import cli


@pytest.fixture(scope="session")
def arm_runs(tmp_path_factory):
    """A good run, and one whose payload is dropped."""
    folder = tmp_path_factory.mktemp("arm")
    for name, mass in (("good", 0.25), ("bad", 0.7)):
        options = "--scenario=example:arm/scenario.yaml", "--duration=2.2", f"--set=body:payload.mass={mass}"
        cli("run", "example:arm", *options, "--trace", folder / f"{name}.mcap")
    return folder / "good.mcap", folder / "bad.mcap"
