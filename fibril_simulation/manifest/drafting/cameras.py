"""Translate Gazebo's cameras into `camera` Devices, with the topic of each of their images."""

from __future__ import annotations

import posixpath

from fibril_simulation.manifest.drafting.draft import Draft, Keys, rounded
from fibril_simulation.manifest.drafting.sensor_noise import noise_at
from fibril_simulation.manifest.drafting.tags import Tags

CAMERA_PROFILE = "cameras"
CAMERA_DELAY = 0.1
"""Seconds that rendering may take without holding up the run."""

# Metres. A depth camera sees through what is this near, and reports what else is nearer than its range as too close.
_HOUSING_DEPTH = 0.1
_NEAREST_DEPTH = ("plugin/min_depth", "plugin/pointCloudCutoff", "camera/depth_camera/clip/near")
_FURTHEST_DEPTH = ("plugin/max_depth", "plugin/pointCloudCutoffMax", "camera/depth_camera/clip/far")
_DEPTH_KINDS = ("depth", "depth_camera", "rgbd", "rgbd_camera")
CAMERA_KINDS = ("camera", "multicamera", "wideanglecamera", *_DEPTH_KINDS)
# For each stream of a camera, the tags of ROS 1's plugins that name its topic.
_STREAMS = {
    "image_raw": "imageTopicName",
    "camera_info": "cameraInfoTopicName",
    "depth/image_raw": "depthImageTopicName",
    "depth/camera_info": "depthImageCameraInfoTopicName",
}
CLOUD = "depth/points"


def camera_settings(tags: Tags) -> Keys:
    """The settings of the Device, without its place and rate."""
    kind = tags.node.get("type", "").lower()
    size = {key: tags.positive(f"camera/image/{key}") for key in ("width", "height")}
    settings: Keys = {"type": "camera", **{key: round(value) for key, value in size.items() if value}}
    field_of_view = tags.positive("camera/horizontal_fov")
    fx, fy, cx, cy = (tags.positive(f"camera/lens/intrinsics/{key}") for key in ("fx", "fy", "cx", "cy"))
    if fx and fy and cx and cy:
        settings["intrinsics"] = [fx, fy, cx, cy]
    elif field_of_view:
        settings["field_of_view"] = rounded(field_of_view, 6)
    # ROS 1's plugins repeat what the size and the field of view imply.
    tags.text("plugin/Cx", "plugin/Cy", "plugin/CxPrime", "plugin/focalLength")

    nearest, furthest = tags.positive("camera/clip/near"), tags.positive("camera/clip/far")
    settings["clip_far"] = furthest
    if kind in _DEPTH_KINDS:
        settings["depth"] = True
        if kind == "depth_camera" and tags.node.first("plugin") is None:
            settings["color"] = False
        nearest = tags.positive(*_NEAREST_DEPTH) or nearest
        furthest = tags.positive(*_FURTHEST_DEPTH) or furthest
        settings["clip_near"] = nearest and min(nearest, _HOUSING_DEPTH)
    else:
        settings["clip_near"] = nearest
    settings |= {"range_min": nearest, "range_max": furthest}
    # Gazebo gives the noise of a colour as a share of its full scale.
    settings |= noise_at(tags, "camera/noise", scale=1 if kind in _DEPTH_KINDS else 255)
    return {**settings, "delay": CAMERA_DELAY}


def stream_topics(tags: Tags, settings: Keys) -> dict[str, str | None]:
    """The topic of each stream of a camera, such as `image_raw` or `depth/camera_info`, where the tags give one."""
    streams = [each for each in _STREAMS if settings.get("depth" if "/" in each else "color", "/" not in each)]
    if tags.node.first("plugin") is not None:
        name = tags.text("plugin/camera_name", "plugin/cameraName") or tags.node.get("name", "camera")
        topics = {stream: tags.topic(_plugin_topic(tags, name, stream, _STREAMS[stream])) for stream in streams}
        if settings.get("depth"):
            topics[CLOUD] = tags.topic(_plugin_topic(tags, name, "points", "pointCloudTopicName"))
        return topics

    topic = tags.name("topic")
    info = tags.name("camera/camera_info_topic")
    cloud = {CLOUD: topic and f"{topic}/points"} if settings.get("depth") else {}
    if topic is None:
        return {streams[1]: info, **cloud}
    if len(streams) == 4:
        return {
            "image_raw": f"{topic}/image",
            "camera_info": info or f"{topic}/camera_info",
            "depth/image_raw": f"{topic}/depth_image",
            **cloud,
        }
    image, camera_info = streams
    return {image: topic, camera_info: info or posixpath.join(posixpath.dirname(topic), "camera_info"), **cloud}


def defer_camera(draft: Draft, id: str) -> None:
    """Move a camera into the profile of cameras."""
    draft.move_to_profile(id, CAMERA_PROFILE, "they need OpenGL, and much CPU where there is no GPU")


def _plugin_topic(tags: Tags, camera_name: str, stream: str, tag: str) -> str:
    """The topic of a stream under a plugin of Gazebo Classic, before the namespace."""
    topic = posixpath.join(camera_name, tags.text(f"plugin/{tag}") or stream)
    return tags.remapped(stream) or topic
