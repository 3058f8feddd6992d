"""Prints a digest of a short run of each Manifest that is named, for `test_portability.py`."""

import hashlib
import sys

from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.schedule import scenario_inputs
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.run.running import frames

# Turning and strafing at once leaves no matrix with exact zeros.
TWIST = {"vx": 0.31, "vy": 0.17, "wz": 0.73}


def digest(name):
    plan = compile_plan(load_manifest(name))
    inputs = [(1, ExternalInput(id, TWIST)) for id, port in plan.inputs.items() if port.type == "twist"]
    seconds = 0.35
    if name == "example:arm":
        inputs, seconds = scenario_inputs(load_scenario("example:arm/scenario.yaml"), plan), 1.5
    total = hashlib.sha256(plan.provenance.compiled_model_hash.encode())
    for frame in frames(plan, inputs, round(seconds / plan.timestep)):
        for array in (frame.values, frame.contacts, *(sample.data for sample in frame.samples + frame.outputs)):
            total.update(array.tobytes())
        total.update(repr((frame.events, frame.domains)).encode())
    return total.hexdigest()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, digest(name))
