"""Starts the fibril_simulation node.

A parameter is passed only if its argument is given, so that a parent's `SetParameter` holds otherwise. If the node
fails, so does the launch.
"""

import json

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# The node's parameters: name, default and description. The default's type is the parameter's.
PARAMETERS = (
    ("manifest", "example:rover", "The Manifest's path, or example:NAME"),
    ("manifest_profile", "", "A profile of the Manifest to merge over it"),
    ("scenario", "", "A Scenario file whose inputs are played"),
    ("parameter_set", "", "A parameter set file"),
    ("seed", -1, "The episode seed; -1 keeps the Manifest's"),
    ("trace_path", "", "Where to record the MCAP trace; empty leaves that to the Manifest"),
    ("trace_detail", "", "full or lean; empty leaves that to the Manifest"),
    ("resume_from", "", "A trace whose inputs are run up to resume_at; the node then waits for ~/resume"),
    ("resume_at", -1.0, "The simulated time to resume at; -1 is the trace's end"),
    ("real_time_factor", 1.0, "Simulated seconds for each wall second; 0 runs as fast as it goes"),
    ("start_paused", False, "Wait for ~/resume or ~/step before the first tick"),
    ("use_sim_time", False, "Publish /clock and stamp in simulated time"),
    ("viewer", False, "Serve the browser viewer"),
    ("viewer_port", 8080, "The viewer's port on loopback; the next free one is taken if it is in use"),
)
# The launch file's own arguments.
OPTIONS = (
    ("namespace", "", "The namespace of the node and its topics, unless a parent has pushed it already"),
    ("namespace_tf", "false", "Publish tf within the namespace, as /NAMESPACE/tf, where Nav2 listens"),
    ("shutdown_when_done", "false", "End the whole launch when the node ends well, too"),
)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=f"{description} [{json.dumps(default)}]")
        for name, default, description in PARAMETERS
    ]
    arguments += [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in OPTIONS]
    # The group keeps these defaults from the parent, and from whatever it includes next.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=start_node)])])


def start_node(context: LaunchContext) -> list[Node]:
    strings, others = [], {}
    for name, default, _ in PARAMETERS:
        given = LaunchConfiguration(name).perform(context)
        if name == "manifest" and not given and LaunchConfiguration("resume_from").perform(context):
            continue  # The trace holds its Manifest.
        if isinstance(default, str) and (given or default):
            # Quoted on the command line, since in a parameter file ROS would read a profile named `1e3` as a number.
            strings += ["--param", f"{name}:={json.dumps(given or default, ensure_ascii=False)}"]
        elif given:
            others[name] = ParameterValue(LaunchConfiguration(name), value_type=type(default))
    namespace_tf = IfCondition(LaunchConfiguration("namespace_tf")).evaluate(context)
    shutdown_when_done = IfCondition(LaunchConfiguration("shutdown_when_done")).evaluate(context)

    def on_exit(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
        stopped_by_launch = context.is_shutdown and event.returncode < 0
        if event.returncode != 0 and not stopped_by_launch:
            # Only an exception makes `ros2 launch` exit with a status other than 0.
            raise RuntimeError(f"fibril_simulation failed with status {event.returncode}; its reason is above")
        return [Shutdown(reason="the simulation is over")] if shutdown_when_done and not context.is_shutdown else []

    node = Node(
        package="fibril_simulation",
        executable="fibril_simulation",
        name="fibril_simulation",
        namespace=unpushed_namespace(context),
        parameters=[others] if others else None,
        ros_arguments=strings,
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")] if namespace_tf else None,
        output="screen",
        emulate_tty=True,
        on_exit=on_exit,
    )
    return [node]


def unpushed_namespace(context: LaunchContext) -> str:
    """The argument `namespace`, unless it is pushed already. Nav2 has an argument of that name, and pushes it."""
    namespace = LaunchConfiguration("namespace").perform(context)
    pushed = context.launch_configurations.get("ros_namespace") or ""
    return "" if f"/{namespace.strip('/')}/" in f"{pushed}/" else namespace
