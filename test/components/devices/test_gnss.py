"""The gnss Device, against the closed-form way back from a fix to metres."""

import math

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from runs import plan_of, run, samples
from sensor_msgs.msg import NavSatFix

from fibril_simulation import InputError
from fibril_simulation.ros_messages.topics import TopicMap

NORWAY = {"latitude": 60, "longitude": 10, "altitude": 100}


def receiver(folder, position=(0, 0, 0), origin=NORWAY, **keys):
    site = f'<site name="antenna" pos="{" ".join(map(str, position))}"/>'
    xml = f'<mujoco><option timestep="0.01"/><worldbody>{site}</worldbody></mujoco>'
    return plan_of(folder, xml, devices={"fix": {"type": "gnss", "site": "antenna", "origin": origin, **keys}})


def earth_centred(latitude, longitude, altitude):
    major, minor = 6378137.0, 6356752.314245
    north, east = math.radians(latitude), math.radians(longitude)
    radius = major**2 / math.hypot(major * math.cos(north), minor * math.sin(north))
    across = (radius + altitude) * math.cos(north)
    height = (radius * minor**2 / major**2 + altitude) * math.sin(north)
    return np.array([across * math.cos(east), across * math.sin(east), height])


def metres(plan, seconds, *inputs, origin=NORWAY):
    """East, north and up of each fix."""
    centre = earth_centred(**origin)
    up = earth_centred(**origin | {"altitude": origin["altitude"] + 1e6}) - centre
    up /= np.linalg.norm(up)
    angle = math.radians(origin["longitude"])
    east = np.array([-math.sin(angle), math.cos(angle), 0])
    fixes = [earth_centred(*sample.data) for _, sample in samples(run(plan, seconds, *inputs), "fix")]
    return (np.array(fixes) - centre) @ np.array([east, np.cross(up, east), up]).T


@pytest.mark.parametrize(("latitude", "longitude"), [(60, 10), (-33, -70), (0, 179.999), (89.999, 0)])
def test_a_fix_is_the_antennas_place_on_wgs_84(tmp_path, latitude, longitude):
    origin = {"latitude": latitude, "longitude": longitude, "altitude": 100}
    plan = receiver(tmp_path, (20_000, 3000, 7), origin)
    assert metres(plan, 0, origin=origin)[0] == pytest.approx([20_000, 3000, 7], abs=1e-5)
    assert abs(run(plan, 0)[0].signal("device:fix.longitude")) <= 180


def test_noise_and_faults_are_in_metres_and_the_covariance_is_true(tmp_path):
    fields = {"latitude": {"noise": {"stddev": 1}}, "altitude": {"noise": {"stddev": 3}}}
    plan = receiver(tmp_path, rate=100, noise={"stddev": 0.5}, fields=fields)
    errors = metres(plan, 15, (0, "device:fix/fault", {"type": "offset", "value": 8, "field": "longitude"}))[1:]
    assert errors.mean(axis=0) == pytest.approx([8, 0, 0], abs=0.3)

    frame = run(plan, 0)[0]
    (message,) = (
        deserialize_message(data, NavSatFix)
        for channel, data in TopicMap(plan).messages(frame, int)
        if channel.topic == "fix"
    )
    assert message.position_covariance.reshape(3, 3) == pytest.approx(np.diag([0.25, 1, 9]))
    assert errors.var(axis=0) == pytest.approx([0.25, 1, 9], rel=0.15)
    assert (message.status.status, message.status.service, message.position_covariance_type) == (0, 1, 2)
    assert [message.latitude, message.longitude, message.altitude] == samples([frame], "fix")[0][1].data.tolist()


def test_a_dropout_is_published_as_no_fix(tmp_path):
    plan = receiver(tmp_path, dropout=1)
    sent = TopicMap(plan).messages(run(plan, 0)[0], int)
    (message,) = (deserialize_message(data, NavSatFix) for channel, data in sent if channel.topic == "fix")
    assert message.status.status == -1 and math.isnan(message.latitude)


@pytest.mark.parametrize("keys", [{"origin": {"latitude": 95}}, {"resolution": 0.1}])
def test_bad_settings_are_refused(tmp_path, keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        receiver(tmp_path, **keys)
