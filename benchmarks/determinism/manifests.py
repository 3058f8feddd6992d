"""A random Manifest, with the files that it names."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.determinism import drivers
from benchmarks.determinism.devices import with_errors
from benchmarks.determinism.dice import Dice
from benchmarks.determinism.mechanisms import ROOT
from benchmarks.determinism.robots import random_robot
from benchmarks.determinism.worlds import random_objects, random_world
from fibril_simulation.examples import example_folder
from fibril_simulation.manifest.document import read_document

PROFILE = "variant"
_SOCCER_CHANCE = 0.004
_TWO_ROBOTS_CHANCE = 0.1


def write_manifest(dice: Dice, folder: Path) -> Path:
    document = _soccer(dice, folder) if dice.chance(_SOCCER_CHANCE) else _robots_in_a_world(dice, folder)
    document["seed"] = dice.getrandbits(63)
    document["profiles"] = {PROFILE: {"seed": dice.getrandbits(16), "physics": {"impratio": 5}}}
    path = folder / "simulation.yaml"
    path.write_text(json.dumps(document, indent=1))
    return path


def random_parameters(dice: Dice, path: Path) -> dict[str, Any]:
    """A parameter set for the Manifest at `path`, in any order."""
    document = json.loads(path.read_text())
    parameters: dict[str, Any] = {"physics.ls_iterations": 20, "ros.clock_rate": 50}
    for name in document.get("actuators", ()):
        parameters[f"actuators.{name}.transport.delay"] = dice.uniform(0, 0.02)
    if "links" in document:
        parameters[f"body:{ROOT}.mass"] = dice.uniform(2, 6)
        parameters[f"body:{ROOT}.inertia"] = [0.03, 0.04, 0.05]
        parameters[f"body:{ROOT}.friction"] = dice.random()
    if "payload" in document.get("objects", ()):
        parameters["objects.payload.box.2"] = dice.uniform(0.03, 0.1)
        parameters["body:payload.initial_position"] = [0.3, dice.uniform(-0.1, 0.1), 0.2]
    return dict(dice.some_of(list(parameters.items())))


def _robots_in_a_world(dice: Dice, folder: Path) -> dict[str, Any]:
    if dice.chance(_TWO_ROBOTS_CHANCE):
        robots = []
        document: dict[str, Any] = {"robots": {}, "domains": {}}
        for name, y in (("a", -0.3), ("b", 0.3)):
            (folder / name).mkdir()
            robots.append(random_robot(dice, folder / name))
            (folder / name / "robot.yaml").write_text(json.dumps(robots[-1], indent=1))
            document["robots"][name] = {"manifest": f"{name}/robot.yaml", "pose": {"position": [0, y]}}
    else:
        robots = [random_robot(dice, folder)]
        document = robots[0] | dice.maybe(pose={"position": dice.vector(0.1, 2), "rpy": [0, 0, dice.uniform(-3, 3)]})
    if dice.chance(0.7):
        document["world"] = random_world(dice, folder)
    elif document.get("model", "").endswith(".xml"):
        document["floor"] = True
    has_rules = dice.chance(0.3)
    holds_things = any(robot["domains"] for robot in robots)
    if has_rules:
        document["domains"] = document["domains"] | _rules(dice)
    document["objects"] = random_objects(dice, folder, needs_a_loose_one=has_rules or holds_things)
    document["physics"] = _physics(dice, [each["driver"] for robot in robots for each in robot["actuators"].values()])
    return document


def _rules(dice: Dice) -> dict[str, Any]:
    zone = {"type": "zone", "min": [dice.uniform(-0.1, 0.1), -1, -1], "max": [1, 1, 1]}
    rules = [{"event": "entry", "points": 3} | dice.maybe(once=True, team="red"), {"event": "exit", "points": -1}]
    match = {"type": "competition", "rules": rules} | dice.maybe(duration=dice.uniform(0.05, 0.3), autostart=False)
    return {"zone": zone | dice.maybe(rate=drivers.rate(dice)), "match": match | dice.maybe(rate=drivers.rate(dice))}


def _physics(dice: Dice, used_drivers: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Any options that the drivers allow."""
    has_tracks = any(driver["type"] == "track" for driver in used_drivers)
    edits_contacts = has_tracks or any("skids" in driver or "roller_angle" in driver for driver in used_drivers)
    integrators = ["Euler", "implicit", "implicitfast", "implicitfast", "discrete"]
    physics = {
        "timestep": dice.one_of(0.001, 0.002, 0.003, 0.004, 0.005, 0.005),
        "integrator": dice.choice(integrators if edits_contacts else [*integrators, "RK4"]),
        "cone": "elliptic" if edits_contacts else dice.one_of("elliptic", "pyramidal"),
    }
    flags = dice.maybe(0.1, warmstart="disable", energy="enable", island="disable", multiccd="disable")
    if not edits_contacts and physics["integrator"] != "RK4" and "island" not in flags:
        flags |= dice.maybe(0.2, sleep="enable")
    options = dice.maybe(
        0.1,
        solver=dice.one_of("PGS", "CG"),
        jacobian="sparse",
        noslip_iterations=dice.randint(0, 2),
        gravity=[*dice.vector(1, 2), -9.8],
        viscosity=0.01,
        sleep_tolerance=0.05,
    )
    return physics | options | {"flag": flags, "iterations": 20}


def _soccer(dice: Dice, folder: Path) -> dict[str, Any]:
    """The soccer Device and Domain need their own field, so this is the shipped match with random settings."""
    document = json.loads(json.dumps(read_document(example_folder() / "config/soccer/simulation.yaml", "Manifest")[0]))
    document["model"] = Path(shutil.copy(example_folder() / "models/soccer/field.xml", folder)).name
    document["devices"]["vision"] = with_errors(dice, {"type": "soccer_vision", "ball_jump": 0.2})
    document["domains"]["match"] |= dice.maybe(0.5, stall_timeout=0.1, without=["blue2", "yellow3"])
    return document
