"""The node's parameters. The launch file has an argument for each."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.settings import NonNegative, Settings


class NodeParameters(Settings):
    """docs/ros.md says what each means."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    manifest: str = ""
    manifest_profile: str = ""
    scenario: str = ""
    parameter_set: str = ""
    seed: Annotated[int, Field(ge=-1)] = -1
    trace_path: str = ""
    trace_detail: Literal["", "full", "lean"] = ""
    resume_from: str = ""
    resume_at: float = -1.0
    real_time_factor: NonNegative = 1.0
    start_paused: bool = False
    use_sim_time: bool = False
    viewer: bool = False
    viewer_port: Annotated[int, Field(ge=0, le=65535)] = 8080


def read_node_parameters(node: Any) -> NodeParameters:
    """Read and declare every parameter, and refuse any later change."""
    given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    # A parameter file for `/**` may hold other nodes' parameters too, so an unknown one is no error.
    for name in given.keys() - NodeParameters.model_fields.keys() - {"start_type_description_service"}:
        node.get_logger().warning(no_such("parameter", name, NodeParameters.model_fields))
    try:
        parameters = NodeParameters.parse({name: given.get(name) for name in NodeParameters.model_fields})
    except InputError as error:
        error.key = f"parameter {error.key}"
        raise
    if parameters.resume_at != -1 and not parameters.resume_from:
        raise InputError("this needs resume_from; name the trace to resume", key="parameter resume_at")
    if not parameters.manifest and not parameters.resume_from:
        raise InputError("name a Manifest, as in: --ros-args -p manifest:=example:rover", key="parameter manifest")
    for name, value in parameters.model_dump().items():
        if name not in given:
            node.declare_parameter(name, value)
    node.add_on_set_parameters_callback(_refuse)
    return parameters


def _refuse(_changes: list[Parameter]) -> Any:
    return SetParametersResult(successful=False, reason="parameters are read once; start the node again to change one")
