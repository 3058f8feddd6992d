import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trace_samples import LAYOUT, PROVENANCE, frame_at, record

from fibril_simulation.errors import InputError
from fibril_simulation.frame import CONTACT, ExternalInput
from fibril_simulation.layout import Column
from fibril_simulation.record import freeze
from fibril_simulation.trace.compare import SCOPES, compare_frames, provenance_differences
from fibril_simulation.trace.reader import Trace


def with_value(frame, index, value):
    values = frame.values.copy()
    values[index] = value
    return frame._replace(values=values)


def with_item(frame, part, index, **changes):
    items = list(getattr(frame, part))
    items[index] = items[index]._replace(**changes)
    return frame._replace(**{part: tuple(items)})


def with_contact(frame, name, index, step):
    contacts = frame.contacts.copy()
    contacts[name].flat[index] += step
    return frame._replace(contacts=contacts)


def first(expected, actual, **options):
    found = compare_frames([expected], [actual], **options).divergence
    return found and (found.stage, found.field, found.expected, found.actual)


FULL = frame_at(0)
STATE = FULL.domains[0].state
# The changed frame, the narrowest scope that sees it, and what is reported.
CHANGES = [
    (with_item(FULL, "inputs", 0, value=0.5), "semantic", ("input", "input:arm/command", 0.0, 0.5)),
    (
        FULL._replace(inputs=(*FULL.inputs, ExternalInput("reset"))),
        "semantic",
        ("input", "input:reset", "absent", "present"),
    ),
    (with_value(FULL, 0, 9), "actuation", ("controller", "actuator:arm.command", 1, 9)),
    (with_value(FULL, 1, 9), "actuation", ("transport", "actuator:arm.released", 2, 9)),
    (with_value(FULL, 2, 9), "actuation", ("driver", "actuator:arm.applied", 3, 9)),
    (with_value(FULL, 3, 9), "state", ("plant", "joint:arm_joint.position", 0, 9)),
    (with_value(FULL, 6, 9), "state", ("plant", "body:payload.position[z]", 0.5, 9)),
    (
        with_item(FULL, "outputs", 0, data=np.array([0, 0, 1.0])),
        "state",
        ("controller", "output:base/odom.pose[yaw]", 0, 1),
    ),
    (FULL._replace(contacts=FULL.contacts[:2]), "state", ("plant", "contact:floor|cloth.count", 1, 0)),
    (with_contact(FULL, "wrench", 1, 2), "state", ("plant", "contact:floor|payload#1.wrench[1]", 0, 2)),
    (with_contact(FULL, "active", 2, 1), "state", ("plant", "contact:floor|cloth.active", False, True)),
    (
        with_item(FULL, "samples", 1, data=np.ones(20)),
        "state",
        ("sensor", "device:front_lrf.ranges[0] (acquired)", 0, 1),
    ),
    (
        FULL._replace(samples=FULL.samples[:-1]),
        "semantic",
        ("sensor", "device:eye.acquired_tick (delivered)", 0, "absent"),
    ),
    (FULL._replace(events=()), "semantic", ("domain", "event:attachment", "present", "absent")),
    (
        with_item(FULL, "domains", 0, state=freeze({**STATE, "score": 2})),
        "semantic",
        ("domain", "domain:competition.score", 1, 2),
    ),
    (
        with_item(FULL, "domains", 0, state=freeze({**STATE, "clock": 0.5})),
        "state",
        ("domain", "domain:competition.clock", 0, 0.5),
    ),
]


@pytest.mark.parametrize(("changed", "narrowest", "report"), CHANGES, ids=[each[2][1] for each in CHANGES])
def test_a_change_is_named_in_the_scopes_that_cover_it(changed, narrowest, report):
    for number, scope in enumerate(SCOPES):
        assert first(FULL, changed, scope=scope) == (report if number >= SCOPES.index(narrowest) else None)


def test_origins_are_never_compared():
    assert first(FULL, with_item(FULL, "inputs", 0, origin="replay")) is None


@pytest.mark.parametrize(
    ("expected", "actual", "equal"),
    [
        (1.0, 1.5, True),
        (1.0, 1.51, False),
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (np.nan, 1.0, False),
        (1.0, np.nan, False),
        (np.inf, -np.inf, False),
        (np.inf, np.nan, False),
        (1.7e308, np.inf, False),
    ],
)
def test_the_tolerance_is_absolute_and_lets_no_nan_or_infinity_through(expected, actual, equal):
    for plant in (
        lambda x: with_value(FULL, 3, x),
        lambda x: with_item(FULL, "inputs", 0, value=x),
        lambda x: with_item(FULL, "samples", 0, data=np.full(20, x)),
        lambda x: with_contact(FULL, "adhesion", 0, x),
    ):
        # Another number differs within the tolerance, so that equal bytes decide nothing.
        assert (first(plant(expected), with_value(plant(actual), 4, 0.1), tolerance=0.5) is None) == equal


@pytest.mark.parametrize("tolerance", [-1, np.nan, np.inf])
def test_a_tolerance_that_would_pass_anything_is_refused(tolerance):
    with pytest.raises(InputError, match="tolerance"):
        compare_frames([], [], tolerance=tolerance)


def test_each_stage_reports_its_first_difference_earliest_first():
    frames = [frame_at(tick) for tick in range(9)]
    changed = list(frames)
    for index, start in ((2, 3), (3, 3), (0, 6)):
        changed[start:] = [with_value(each, index, 9) for each in changed[start:]]
    found = compare_frames(frames, changed)
    assert [(stage, each.tick) for stage, each in found.stages.items()] == [
        ("driver", 3),
        ("plant", 3),
        ("controller", 6),
    ]
    assert (found.frames, found.divergence.time) == (9, 0.003)


@pytest.mark.parametrize("scope", SCOPES)
def test_a_shorter_run_or_another_model_is_never_equivalent(scope):
    assert compare_frames([FULL, frame_at(1)], [FULL], scope=scope).divergence.tick == 1
    assert compare_frames([], [FULL], scope=scope).divergence.expected == "absent"
    renamed = (*LAYOUT.columns[:3], Column("joint:elbow.position", "plant", 3), LAYOUT.columns[4])
    for changes, field in (
        ({"timestep": 0.002}, "timestep"),
        ({"columns": renamed}, "joint:arm_joint.position"),
        ({"devices": {"eye": LAYOUT.devices["eye"]}}, "device:front_lrf"),
        ({"domains": {"competition": ()}}, "domain:gripper"),
    ):
        assert first(FULL, frame_at(0, dataclasses.replace(LAYOUT, **changes)), scope=scope)[1] == field


def test_signals_are_matched_by_name_and_not_by_place():
    joint, body = LAYOUT.columns[3:]
    columns = (*LAYOUT.columns[:3], dataclasses.replace(body, start=3), dataclasses.replace(joint, start=6))
    moved = FULL._replace(
        layout=dataclasses.replace(LAYOUT, columns=columns), values=FULL.values[[0, 1, 2, 4, 5, 6, 3]]
    )
    assert first(FULL, moved) is None


def test_provenance_differs_down_to_the_key_and_the_asset():
    other = dataclasses.replace(
        PROVENANCE,
        episode_seed=PROVENANCE.episode_seed + 1,
        asset_hashes=freeze({"scene.xml": "f" * 64}),
        settings=freeze({**PROVENANCE.settings, "actuators.arm.driver.kp": 40}),
        parameters=freeze({"body:payload.mass": 0.4}),
    )
    assert [dataclasses.astuple(each) for each in provenance_differences(PROVENANCE, other)] == [
        ("asset_hashes.scene.xml", "e" * 64, "f" * 64),
        ("episode_seed", 2**63 + 7, 2**63 + 8),
        ("parameters.body:payload.mass", None, 0.4),
    ]


def nudged(draw, value):
    """`value`, with the least change to one of its leaves."""
    if isinstance(value, dict):
        key = draw(st.sampled_from(sorted(value)))
        return freeze({**value, key: nudged(draw, value[key])})
    if isinstance(value, tuple):
        at = draw(st.integers(0, len(value) - 1))
        return (*value[:at], nudged(draw, value[at]), *value[at + 1 :])
    if isinstance(value, np.ndarray):
        changed, at = value.copy(), draw(st.integers(0, value.size - 1))
        changed.flat[at] = nudged(draw, value.flat[at].item()) if value.dtype.kind == "f" else value.flat[at] ^ 1
        return changed
    if isinstance(value, float):
        return float(np.nextafter(value, -np.inf))
    return not value if isinstance(value, bool) else value + ("x" if isinstance(value, str) else 1)


@st.composite
def planted(draw):
    frame = frame_at(200)
    part = draw(st.sampled_from(["values", "contacts", "inputs", "outputs", "samples", "events", "domains"]))
    items = getattr(frame, part)
    if part == "values":
        return frame._replace(values=nudged(draw, items))
    at = draw(st.integers(0, len(items) - 1))
    change = draw(st.sampled_from(["edit"] * 6 + ["drop", "double"]))
    if change != "edit":
        kept = [n for n in range(len(items)) for _ in range(1 if n != at else 2 * (change == "double"))]
        return frame._replace(**{part: items[kept] if part == "contacts" else tuple(items[n] for n in kept)})
    if part == "contacts":
        name, contacts = draw(st.sampled_from(CONTACT.names)), items.copy()
        # Any negative index means "none", so the indices step upwards.
        contacts[name] = nudged(draw, items[name]) if items[name].dtype.kind != "i" else items[name] + 1
        return frame._replace(contacts=contacts)
    name = draw(st.sampled_from([each for each in items[at]._fields if each not in ("origin", "source")]))
    old = getattr(items[at], name)
    new = ("raw" if old != "raw" else "acquired") if name == "phase" else nudged(draw, old)
    return with_item(frame, part, at, **{name: new})


@settings(max_examples=150)
@given(planted())
def test_a_change_planted_in_any_recorded_field_is_found(tmp_path_factory, changed):
    frames = [frame_at(tick) for tick in (199, 200, 201)]
    path = record(tmp_path_factory.mktemp("planted") / "run.mcap", [frames[0], changed, frames[2]])
    with Trace(path) as trace:
        assert compare_frames(frames, trace.frames()).divergence.tick == 200
