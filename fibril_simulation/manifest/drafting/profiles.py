"""The profile that lets a ros2_control stack drive a drafted robot."""

from __future__ import annotations

from fibril_simulation.manifest.drafting.draft import Draft


def add_ros2_control_profile(draft: Draft) -> None:
    """Add the profile `ros2_control`, which takes the commands of all joints on one topic."""
    if not draft.get("actuators") or draft.get("controllers"):
        return
    topics = {"joints/command": {"topic": "robot_joint_commands"}, "joint_states": {"topic": "robot_joint_states"}}
    profile = {"controllers": {"joints": {"type": "joint_group"}}, "ros": {"topics": topics}}
    draft.put(("profiles", "ros2_control"), profile, "all joints at once, as topic-based hardware sends them")
