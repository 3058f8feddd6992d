"""What `make run` does: start the node, drive it from a second process, then replay its trace."""

from __future__ import annotations

import os
import subprocess
import sys

from fibril_simulation.run.program import run_program

TRACE = "rover.mcap"
_NEXT = f"""
Try next, after `source .venv/bin/activate`:
  fibril_sim view {TRACE}
  fibril_sim init your_robot.urdf --world your_world.sdf --output simulation.yaml
docs/getting-started.md goes on from there to a first test."""


def main() -> None:
    run_program(_demonstrate)


def _demonstrate() -> int:
    # The client sends cmd_vel, which must not reach a real robot. So everything stays on this machine, in a namespace.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.setdefault("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))
    python = [sys.executable, "-m"]
    in_namespace = ["--ros-args", "-r", f"__ns:=/demo_{os.getpid()}"]
    private_tf = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    parameters = ["-p", "manifest:=example:rover", "-p", f"trace_path:={TRACE}"]

    print("Starting the node, and a client that drives the rover", flush=True)
    with subprocess.Popen([*python, "fibril_simulation.ros.main", *in_namespace, *private_tf, *parameters]) as node:
        try:
            status = subprocess.call([*python, "fibril_simulation.ros.example_client", *in_namespace])
        finally:
            node.terminate()
    if status or node.returncode:
        return status or node.returncode
    print(f"\nReplaying {TRACE} without ROS, and comparing every frame", flush=True)
    status = subprocess.call([*python, "fibril_simulation", "replay", "--trace", TRACE])
    print(_NEXT)
    return status


if __name__ == "__main__":
    main()
