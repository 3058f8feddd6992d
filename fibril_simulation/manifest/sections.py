"""The keys of a Manifest. Each component's own keys are in its file under `components/`."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fibril_simulation.manifest.objects import ObjectSettings
from fibril_simulation.manifest.ros import Ros
from fibril_simulation.manifest.settings import Delay, Pose, Positive, Probability, Settings

Id = Annotated[str, Field(pattern=r"^[^\s.:\[\]]{1,200}$")]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Components = dict[Id, dict[str, Any]]


class Transport(Settings):
    """The delay, jitter and loss of a transport. Values arrive in the order in which they were sent."""

    delay: Delay = 0
    """Seconds."""
    jitter: Delay = 0
    """A further delay, uniform between 0 and this many seconds."""
    loss: Probability = 0
    """The chance that a value never arrives."""


class EndpointSettings(Settings):
    """An entry of `actuators`: what it moves, the transport of its commands, and its driver."""

    joint: str | None = None
    """A hinge or slide joint. Its MJCF actuators are disabled."""
    actuator: str | None = None
    """An MJCF actuator."""
    control: Annotated[int, Field(ge=0)] = 0
    """Which control to drive, of an MJCF actuator that has several."""
    body: str | None = None
    """A body, for a driver that acts on a surface."""
    transport: Transport = Transport()
    driver: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if [self.joint, self.actuator, self.body].count(None) != 2:
            raise ValueError("give exactly one of joint, actuator and body")
        return self


class Robot(Settings):
    """One model with its components: the top of a Manifest, or one of its `robots`."""

    model: str | None = None
    """MJCF, MJB, URDF or xacro."""
    packages: dict[str, str] = Field(default_factory=dict)
    """The folder of each package that `package://` or `$(find ...)` names."""
    xacro_args: dict[str, Any] = Field(default_factory=dict)
    base: Literal["free", "fixed"] | None = None
    pose: Pose = Pose()
    keyframe: str | None = None
    floor: bool = False
    """Give an MJCF that has no floor one, and stand its robot on it. A URDF always gets one."""
    exclude_contacts: tuple[tuple[str, str], ...] = ()
    """Pairs of links that pass through each other."""
    round_wheels: tuple[str, ...] = ()
    """Links that are wheels, whose collision shapes are replaced by a smooth one."""
    links: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Properties by body, such as `caster: {friction: 0}`."""
    joints: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Properties by joint, such as `elbow: {damping: 0.1}`."""
    actuators: dict[Id, EndpointSettings] = Field(default_factory=dict)
    devices: Components = Field(default_factory=dict)
    controllers: Components = Field(default_factory=dict)
    domains: Components = Field(default_factory=dict)
    ros: Ros = Ros()
    robots: dict[Id, RobotEntry] = Field(default_factory=dict)


class RobotEntry(Robot):
    """An entry of `robots`: another Manifest, placed under a name. Any other key given here is merged over it."""

    manifest: str | None = None
    profile: str | None = None


class TracePolicy(Settings):
    """Whether every run is recorded, and where."""

    enabled: bool | None = None
    """Record every run. By default, runs are recorded if there is a `path`."""
    path: str | None = None
    """By default, a dated file in the working folder."""
    detail: Literal["full", "lean"] = "full"
    """A lean trace stores five Frames a second, and those between are simulated again when they are needed."""


class Lockstep(Settings):
    """Make simulated time wait for the commands of an outside controller."""

    input: str | tuple[str, ...]
    """The input to wait for, such as `base/command`, or a list of them."""
    period: Positive
    """Simulated seconds between commands."""
    timeout: Positive = 1.0
    """Wall seconds to wait for those of one period."""
    match_stamps: bool = True
    """Take the stamp in a command's header as the time of the period that it answers."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,) if isinstance(self.input, str) else self.input

    @model_validator(mode="after")
    def _names_each_input_once(self) -> Self:
        if not self.inputs or len(set(self.inputs)) < len(self.inputs):
            raise ValueError("input must name at least one input, and each only once")
        return self


class ManifestSettings(Robot):
    """The top level of a Manifest: a robot, and the settings of the whole run."""

    world: str | None = None
    """What the robots are put in: MJCF, SDF, a Nav2 map or a mesh."""
    objects: dict[Id, ObjectSettings] = Field(default_factory=dict)
    """Shapes and models to place in the world, each a body of that name."""
    seed: Seed = 0
    physics: dict[str, Any] = Field(default_factory=dict)
    """Any MJCF `<option>`; unset ones keep the model's value."""
    trace: TracePolicy = TracePolicy()
    lockstep: Lockstep | None = None
    profiles: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    """Named variants, each merged over the rest."""

    @model_validator(mode="after")
    def _has_model(self) -> Self:
        if self.model is None and not self.robots:
            raise ValueError("a Manifest needs a model; add a line such as `model: robot.xml`")
        return self
