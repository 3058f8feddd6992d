"""Hand-built Frames that use every part of a trace, and need no MuJoCo."""

import dataclasses
import json

import numpy as np
import pytest

from fibril_simulation.frame import CONTACT, DomainExecution, Event, ExternalInput, Frame, Sample
from fibril_simulation.layout import Column, Field, Layout, Source
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.provenance import Provenance
from fibril_simulation.record import Record, freeze
from fibril_simulation.trace.header import TraceHeader
from fibril_simulation.trace.writer import TraceWriter

XYZ = ("x", "y", "z")
LAYOUT = Layout(
    timestep=0.001,
    columns=(
        Column("actuator:arm.command", "controller", 0),
        Column("actuator:arm.released", "transport", 1),
        Column("actuator:arm.applied", "driver", 2),
        Column("joint:arm_joint.position", "plant", 3, unit="rad"),
        Column("body:payload.position", "plant", 4, 3, "m", XYZ),
    ),
    blocks={"qpos": (3, 4), "xpos": (4, 7)},
    bodies=("world", "payload", "[bold]腕"),
    geoms=("floor", "#1", "=hand()"),
    flexes=("cloth",),
    endpoints=("arm",),
    inputs=("arm/command", "base/command", "reset"),
    devices={
        "front_lrf": Source("front_lrf", "lidar", (Field("ranges", (20,), "m"),), 25.0),
        "eye": Source("eye", "camera", (Field("depth", (1, 3), dtype="float32"), Field("rgb", (3,), dtype="uint8"))),
    },
    outputs={"base/odom": Source("base/odom", "odometry", (Field("pose", (3,), labels=("x", "y", "yaw")),))},
    domains={"gripper": ("attachment", "detachment"), "competition": ("score",)},
)
PROVENANCE = Provenance(
    model_hash="a" * 64,
    compiled_model_hash="b" * 64,
    manifest_hash="c" * 64,
    parameter_set_hash="d" * 64,
    asset_hashes=Record({"scene.xml": "e" * 64}),
    mujoco_version="4.2.0",
    extensions=Record(),
    episode_seed=2**63 + 7,
    profile="full",
    settings=freeze({"actuators.arm.driver.kp": 40.0, "devices.encoder.joints": ["a", "b"]}),
    parameters=Record(),
    package_version="0.1.0",
    platform="linux",
)
MODEL = ModelFiles("scene.xml", {"scene.xml": b"<mujoco/>", "meshes/腕.stl": bytes(range(256))}, ("a warning",))
HEADER = TraceHeader(LAYOUT, PROVENANCE, {"model": "scene.xml", "seed": 7}, {"": MODEL})


def ranges_at(tick):
    return np.append(np.arange(19.0) + tick, np.inf)


def frame_at(tick, layout=LAYOUT):
    """Frame 0, and every 200th after it, has something in every part. The lidar delivers 10 ticks late."""
    contacts = np.zeros(3 - tick % 4, CONTACT)
    contacts["geoms"] = np.reshape([(0, 1), (2, 1), (0, -1)][: len(contacts)], (-1, 2))
    contacts["bodies"] = np.reshape([(0, 1), (2, 1), (0, -1)][: len(contacts)], (-1, 2))
    contacts["flexes"] = np.reshape([(-1, -1), (-1, -1), (-1, 0)][: len(contacts)], (-1, 2))
    contacts["dimension"], contacts["distance"], contacts["frame"] = 3, -1e-4, np.eye(3).ravel()
    contacts["active"][:1], contacts["wrench"][:1, 0] = 1, 9.81
    inputs, outputs, samples, events = [], [], [], []
    if tick % 40 == 0:
        samples.append(Sample("front_lrf", "raw", tick, ranges_at(tick) - 0.5))
        samples.append(Sample("front_lrf", "acquired", tick, ranges_at(tick)))
    if tick % 40 == 10:
        samples.append(Sample("front_lrf", "delivered", tick - 10, ranges_at(tick - 10)))
    if tick % 100 == 0:
        image = np.append(np.float32([1, 2, tick]).view(np.uint8), np.uint8([0, 128, 255]))
        samples += [Sample("eye", phase, tick, image) for phase in ("raw", "acquired", "delivered")]
        outputs.append(Sample("base/odom", "output", tick, np.array([tick / 7, 0.0, -0.0])))
        inputs.append(ExternalInput("arm/command", tick / 3, "scenario"))
    if tick % 200 == 0:
        inputs.append(ExternalInput("base/command", freeze({"vx": 0.1, "path": [1, 2.5], "on": True}), "ros:é"))
        events.append(Event("attachment", "gripper", freeze({"body": "=payload", "gap": 0.002})))
    domains = (DomainExecution("competition", freeze({"clock": tick / 1000, "score": 1, "phase": "running"})),)
    values = np.array([1.0, 2.0, 3.0, np.sin(tick / 50), tick, -tick, 0.5])
    return Frame(layout, tick, tuple(inputs), tuple(outputs), values, contacts, tuple(samples), tuple(events), domains)


def record(path, frames, **header_changes):
    """Write `frames`, a count or the Frames themselves."""
    with TraceWriter(path, dataclasses.replace(HEADER, **header_changes)) as writer:
        for frame in map(frame_at, range(frames)) if isinstance(frames, int) else frames:
            writer.write(frame)
    return path


def plain(frame):
    """A Frame as text and bytes, so that `==` is exact and owes nothing to the comparison under test."""
    samples = [(*each[:3], str(each.data.dtype), each.data.tobytes()) for each in frame.outputs + frame.samples]
    others = repr((frame.inputs, frame.events, frame.domains))
    return frame.tick, frame.values.tobytes(), frame.contacts.tobytes(), samples, others


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
