"""Starts the fibril_simulation node. Each argument but `namespace` is the node's parameter of the same name."""

import json

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# Name, default and description. The default's type is the parameter's.
PARAMETERS = (
    ("manifest", "example:rover", "The Manifest's path, or example:NAME"),
    ("manifest_profile", "", "A profile of the Manifest to merge over it"),
    ("scenario", "", "A Scenario file whose inputs are played"),
    ("parameter_set", "", "A parameter set file"),
    ("seed", -1, "The episode seed; -1 keeps the Manifest's"),
    ("trace_path", "", "Where to record the MCAP trace; empty leaves that to the Manifest"),
    ("real_time_factor", 1.0, "Simulated seconds for each wall second; 0 runs as fast as it goes"),
    ("start_paused", False, "Wait for ~/resume or ~/step before the first tick"),
    ("use_sim_time", False, "Publish /clock and stamp in simulated time"),
    ("viewer", False, "Serve the browser viewer"),
    ("viewer_port", 8080, "The viewer's port on loopback; the next free one is taken if it is in use"),
)


class Quoted(LaunchConfiguration):
    """An argument as a YAML string. Through a parameter file, ROS would read a profile named `1e3` as a number."""

    def perform(self, context: LaunchContext) -> str:
        return json.dumps(super().perform(context), ensure_ascii=False)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=str(default), description=description)
        for name, default, description in (*PARAMETERS, ("namespace", "", "The namespace of the node and its topics"))
    ]
    strings, others = [], {}
    for name, default, _ in PARAMETERS:
        if isinstance(default, str):
            strings += ["--param", [f"{name}:=", Quoted(name)]]
        else:
            others[name] = ParameterValue(LaunchConfiguration(name), value_type=type(default))
    node = Node(
        package="fibril_simulation",
        executable="fibril_simulation",
        name="fibril_simulation",
        namespace=LaunchConfiguration("namespace"),
        parameters=[others],
        ros_arguments=strings,
        output="screen",
        emulate_tty=True,
    )
    return LaunchDescription([*arguments, node])
