"""The `fibril_test` fixture. pytest loads this module in every session, so it imports little."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

_SECONDS_TO_STOP = 20


@pytest.fixture
def fibril_test(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., Path]:
    """`fibril_test(FILE, *OPTIONS, output=None)` runs `fibril_sim test`, and fails the test unless every run passes.

    FILE is looked for beside the test's module, and then in the working folder. It returns the folder of the results.
    """

    def run(file: str | Path, *options: object, output: str | Path | None = None) -> Path:
        __tracebackhide__ = True
        beside_test = request.path.parent / file
        folder = Path(output) if output else tmp_path / "fibril_sim"
        arguments = [beside_test if beside_test.exists() else file, "--output", folder, *options]
        command = [sys.executable, "-P", "-m", "fibril_simulation", "test", *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as process:
            try:
                printed, _ = process.communicate()
            except BaseException:
                process.terminate()
                process.wait(_SECONDS_TO_STOP)
                raise
        if process.returncode:
            pytest.fail(printed, pytrace=False)
        print(printed, end="")
        return folder

    return run
