import json
import subprocess
import sys

import typer.main

from fibril_simulation.cli.commands import app

NOISY_LIBRARY = """
import atexit, ctypes, os, sys
import mujoco
from fibril_simulation.cli.main import main

def noisy(*arguments, forward=mujoco.mj_forward):
    print("from Python")
    print("past sys.stdout", file=sys.__stdout__)
    ctypes.CDLL(None).puts(b"from C")
    os.system("echo from a child")
    return forward(*arguments)

mujoco.mj_forward = noisy
atexit.register(print, "at exit")
main()
"""


def test_what_libraries_print_goes_to_standard_error():
    arguments = ["run", "example:rover", "--steps=5", "--json"]
    done = subprocess.run([sys.executable, "-c", NOISY_LIBRARY, *arguments], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["steps"] == 5
    assert {"from Python", "past sys.stdout", "from C", "from a child", "at exit"} <= set(done.stderr.splitlines())


def test_every_json_flag_reserves_standard_output():
    top = typer.main.get_command(app).commands
    commands = [*top.values(), *top["trace"].commands.values()]
    flags = [(command.name, each) for command in commands for each in command.params if "--json" in each.opts]
    assert len(flags) > 10
    assert [name for name, flag in flags if flag.callback is None] == []
