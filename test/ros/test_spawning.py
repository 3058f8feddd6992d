import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from live import live
from runs import assert_replays
from simulation_interfaces.msg import EntityFilters, SimulatorFeatures
from std_msgs.msg import Header


def pose(x, y, z, frame="", w=1.0):
    return PoseStamped(
        header=Header(frame_id=frame), pose=Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(w=w))
    )


def test_objects_are_spawned_and_deleted_by_the_standard_services_and_it_replays(tmp_path):
    with live(tmp_path, manifest="example:warehouse", trace_path="run.mcap") as node:

        def result(service, **fields):
            return node.standard(service, **fields).result.result

        def crates():
            return node.standard("get_entities", filters=EntityFilters(filter="crate|parcel")).entities

        assert SimulatorFeatures.SPAWNABLES in node.standard("get_simulator_features").features.features
        assert [(each.uri, each.description) for each in node.standard("get_spawnables").spawnables] == [
            ("crate", "5 of 5 left")
        ]
        assert crates() == [] and result("get_entity_state", entity="crate_0") == 2

        first = node.standard("spawn_entity", uri="crate", allow_renaming=True, initial_pose=pose(-1.0, 1.0, 0.2))
        assert (first.result.result, first.entity_name) == (1, "crate_0")
        assert result("spawn_entity", uri="crate", name="parcel", initial_pose=pose(-1.0, 0.0, 0.0, "crate_0")) == 1
        assert result("spawn_entity", uri="crate", name="crate_4", initial_pose=pose(-3.0, 1.0, 0.2)) == 1
        assert crates() == ["crate_0", "parcel", "crate_4"]
        position = node.standard("get_entity_state", entity="parcel").state.pose.position
        assert (position.x, position.y, position.z) == pytest.approx((-2, 1, 0.2), abs=0.01)

        assert [result("spawn_entity", uri="crate", name=name) for name in ("parcel", "base_link", "")] == [
            101,
            101,
            102,
        ]
        assert result("spawn_entity", name="x") == 104 and result("spawn_entity", name="x", uri="barrel") == 107
        assert result("spawn_entity", name="x", resource_string="<sdf/>") == 0
        assert result("spawn_entity", name="x", uri="crate", initial_pose=pose(0.0, 0.0, 0.0, w=0.0)) == 109
        more = [
            result("spawn_entity", uri="crate", allow_renaming=True, initial_pose=pose(x, -1.0, 0.2))
            for x in (-1.0, -2.0, -3.0)
        ]
        assert more == [1, 1, 4]

        assert [result("delete_entity", entity=name) for name in ("parcel", "parcel", "base_link", "person")] == [
            1,
            2,
            4,
            1,
        ]
        assert result("reset_simulation", scope=4) == 1
        assert crates() == [] and result("get_entity_state", entity="person") == 2
        assert result("spawn_entity", uri="crate", name="parcel", initial_pose=pose(-1.0, 1.0, 0.2)) == 1
        assert result("reset_simulation") == 1
        assert crates() == [] and result("get_entity_state", entity="person") == 1
    assert_replays(tmp_path / "run.mcap")
