"""What `make run` does: start the node, drive it from a second process, then look at the trace and replay it."""

from __future__ import annotations

import os
import subprocess
import sys

from fibril_simulation.run.program import run_program

TRACE = "rover.mcap"
_NEXT = f"""
Try next, after `source .venv/bin/activate`:
  fibril_sim view {TRACE}
  fibril_sim trace query {TRACE} --every 0.5 --signal body:base_link.position
  fibril_sim run --inputs-from {TRACE} --set controllers.base.wheel_radius=0.06 --trace changed.mcap
  fibril_sim trace compare {TRACE} changed.mcap
  fibril_sim init your_robot.urdf --output simulation.yaml"""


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
    for arguments in (["trace", "info", TRACE], ["replay", "--trace", TRACE]):
        if status or node.returncode:
            return status or node.returncode
        print(f"\n$ fibril_sim {' '.join(arguments)}", flush=True)
        status = subprocess.call([*python, "fibril_simulation", *arguments])
    print(_NEXT)
    return status


if __name__ == "__main__":
    main()
