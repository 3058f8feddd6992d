"""What a component is given to build its kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Protocol, TypeVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.editor import local_names
from fibril_simulation.components.api.episode_state import Array, EndpointPort, EpisodeState, InputPort, Mailbox
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Event, Sample
from fibril_simulation.layout import Field, Source, ticks_of
from fibril_simulation.manifest.document import within
from fibril_simulation.model.kinematics import is_hinge, is_scalar
from fibril_simulation.record import freeze

T = TypeVar("T")

_COUNTS = {"body": "nbody", "joint": "njnt", "sensor": "nsensor", "actuator": "nactuator", "camera": "ncam"}


class Watchdog(Protocol):
    """A timer that acts when commands stop. It starts at the first `feed`."""

    def feed(self, busy: float = 0.0) -> None:
        """Say that a command has arrived. With `busy`, the timeout starts that many seconds from now."""


class _NoWatchdog:
    def feed(self, busy: float = 0.0) -> None:
        pass


class Context:
    """A component's access to the run: time, random numbers, inputs and other components.

    Its methods take names as the Manifest has them, and add a placed robot's `prefix`. Their `key` is the setting that
    holds the name. If the name is not found, the InputError points at that key.
    """

    def __init__(self, state: EpisodeState, section: str, id: str, prefix: str, key: str, rate: float) -> None:
        self._state = state
        self._owner = f"{section}:{id}"
        self.id = id
        self.prefix = prefix
        self.key = key
        self.rate = rate
        """The component's rate in hertz, with the default filled in."""
        self.timestep = float(state.model.opt.timestep)
        self.first_tick = state.tick
        """The tick at which this episode began."""
        self.on_input: Callable[[], None] = lambda: None
        """Set by the engine, to run the kernel at once after an input."""

    @property
    def tick(self) -> int:
        """The tick that is running or, while an input is committed, the one that the input is for."""
        return self._state.tick_in_progress

    def ticks(self, seconds: float) -> int:
        """A duration as the nearest whole number of ticks."""
        return ticks_of(seconds, self.timestep)

    def random(self, purpose: str) -> np.random.Generator:
        """A random generator for this component and purpose. A reset does not restart it."""
        return self._state.streams.get(self._owner, purpose)

    def warn(self, problem: str, key: str = "") -> None:
        """Warn the user about a setting. Call it while the kernel is built."""
        self._state.warnings.append((f"{self.key}.{key}".rstrip("."), problem))

    @contextmanager
    def refusing_new_runs(self, key: str) -> Iterator[None]:
        """For a check of the setting `key` that the first release did not make. Its stored runs only get a warning."""
        try:
            with within(key):
                yield
        except InputError as error:
            if not self._state.is_released_run:
                raise
            self.warn(error.problem, error.key or key)

    def accept(
        self,
        name: str,
        type: str,
        parse: Callable[[Any], T],
        commit: Callable[[T], None],
        *,
        subjects: Callable[[T], Iterable[Hashable]] | None = None,
        **properties: Any,
    ) -> None:
        """Add the input `ID/name`. `commit` takes what `parse` returned.

        `parse` must raise InputError for a bad value, and change nothing. Of several values that a live run gets within
        one tick, only the newest is committed. If values can be partial, give `subjects`, which lists what one sets.
        """

        def commit_and_wake(value: T) -> None:
            commit(value)
            self.on_input()

        self._state.add_input(
            InputPort(f"{self.id}/{name}", type, parse, commit_and_wake, properties=properties, subjects=subjects)
        )

    def device(self, name: str, key: str) -> Mailbox:
        """The mailbox that holds a Device's newest delivered value."""
        return self._local(self._state.mailboxes, "Device", name, key)

    def devices(self) -> list[Mailbox]:
        """The mailbox of each of this robot's Devices."""
        return [mailbox for id, mailbox in self._state.mailboxes.items() if id.startswith(self.prefix)]

    def actuators(self) -> list[str]:
        """This robot's endpoints that no controller has claimed yet."""
        return local_names([id for id in self._state.drivers if id not in self._state.driven], self.prefix)

    def belts(self) -> list[str]:
        """This robot's endpoints whose driver runs a belt."""
        return local_names(self._state.belts, self.prefix)

    def _local(self, known: dict[str, T], kind: str, name: str, key: str) -> T:
        if self.prefix + name not in known:
            raise InputError(no_such(kind, name, local_names(list(known), self.prefix)), key=key)
        return known[self.prefix + name]


class ControllerContext(Context):
    """The context of a controller. It gives inputs and delivered values, and never the true state."""

    start_watchdog: Callable[[float, Callable[[], None]], Watchdog]
    """Set by the engine. Kernels call `watchdog`."""
    event: Callable[[str], Callable[..., None]]
    """Set by the engine. It declares one of the engine's types of event, and gives the function that emits one."""

    def device(self, name: str, key: str) -> Mailbox:
        mailbox = super().device(name, key)
        self._state.devices_read.setdefault(self.id, []).append(mailbox.source.id)
        return mailbox

    def watchdog(self, timeout: float, on_timeout: Callable[[], None]) -> Watchdog:
        """A watchdog that calls `on_timeout` when it has not been fed for `timeout` seconds. With 0 it never does.

        The engine records each timeout as a `watchdog` event. Call this while the kernel is built.
        """
        return self.start_watchdog(timeout, on_timeout) if timeout else _NoWatchdog()

    def joint_kind(self, port: EndpointPort) -> Literal["slide", "hinge", "continuous"] | None:
        """What an endpoint moves. A continuous joint is a hinge with no limits. None is no joint."""
        if port.joint is None:
            return None
        joint = self._state.model.joint(port.joint)
        if int(joint.type[0]) == int(mujoco.mjtJoint.mjJNT_SLIDE):
            return "slide"
        return "hinge" if joint.limited[0] else "continuous"

    def drive(self, names: Sequence[str], key: str) -> list[EndpointPort]:
        """Claim actuator endpoints to send commands to. They then have no command input of their own."""
        ports = [self._local(self._state.endpoints, "actuator", name, key) for name in names]
        for port in ports:
            if port.id in self._state.driven:
                raise InputError(f"{port.id} is driven by {self._state.driven[port.id]} already", key=key)
            self._state.driven[port.id] = self.id
        return ports

    def output(self, name: str, type: str, fields: Sequence[Field], **properties: Any) -> Callable[[int, Array], None]:
        """Add the output `ID/name`, and return the function that publishes a value of it.

        That function takes the tick at which the data was measured, and a new flat array of the fields.
        """
        rate = properties.pop("rate", self.rate)
        source = Source(f"{self.id}/{name}", type, tuple(fields), rate, freeze(properties))
        self._state.output_sources[source.id] = source
        outputs = self._state.outputs
        return lambda acquired_tick, data: outputs.append(Sample(source.id, "output", acquired_tick, data))


class PlantContext(Context):
    """The context of a Device, a driver or a Domain. `model` is this episode's own copy, so a kernel may edit it."""

    @property
    def model(self) -> mujoco.MjModel:
        return self._state.model

    @property
    def data(self) -> mujoco.MjData:
        return self._state.data

    @property
    def services(self) -> dict[str, Any]:
        """Objects that last across resets, such as the renderer. The engine calls `close` on each at the end."""
        return self._state.services

    @property
    def contacts(self) -> NDArray[np.void]:
        """The contacts of this step, as `frame.CONTACT`. They are up to date only if the kernel `needs_contacts`."""
        return self._state.contacts

    def find(self, kind: str, name: str, key: str) -> int:
        """The index of a "body", "joint", "geom", "site", "sensor", "actuator" or "camera"."""
        objtype = mujoco.mju_str2Type(kind)
        index = int(mujoco.mj_name2id(self.model, objtype, self.prefix + name))
        if index < 0:
            count = getattr(self.model, _COUNTS.get(kind, f"n{kind}"))
            names = [mujoco.mj_id2name(self.model, objtype, each) or "" for each in range(count)]
            raise InputError(no_such(kind, name, local_names(names, self.prefix), where="the model"), key=key)
        return index

    def bodies(self, names: Sequence[str] | None, key: str) -> list[int]:
        """The indices of the named bodies, found as by `find_anywhere`. None means every body on a free joint."""
        model = self.model
        if names is None:
            return [int(each) for each in model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]]
        return [self.find_anywhere("body", name, f"{key}.{index}") for index, name in enumerate(names)]

    def find_anywhere(self, kind: str, name: str, key: str) -> int:
        """As `find`, but a name that the robot lacks may be the world's or another robot's."""
        objtype = mujoco.mju_str2Type(kind)
        for full_name in (self.prefix + name, name):
            index = int(mujoco.mj_name2id(self.model, objtype, full_name))
            if index >= 0:
                return index
        return self.find(kind, name, key)

    def scalar_joints(self) -> list[int]:
        """The indices of this robot's named hinges and slides."""
        model = self.model
        joints = [each for each in range(model.njnt) if is_scalar(model, each) and model.joint(each).name]
        own = [each for each in joints if model.joint(each).name.startswith(self.prefix)]
        return [each for each in own if each not in self._state.scenery_joints]

    def scalar_joint(self, name: str, key: str) -> int:
        """The index of a joint, which must be a hinge or a slide."""
        joint = self.find("joint", name, key)
        if not is_scalar(self.model, joint):
            raise InputError(f"{name} is a ball or free joint; name a hinge or a slide", key=key)
        return joint

    def shared(self, name: str, size: int) -> Array:
        """An array, zero at first, that every kernel gets under this name."""
        return self._state.shared.setdefault(name, np.zeros(size))

    def endpoint_state(self, endpoint_id: str) -> Array:
        """A live view of an endpoint's travel, speed and force, by its full ID.

        A driver that moves no joint, such as a track, writes the first two. The engine writes the force, in each tick
        in which contacts are gathered.
        """
        row: Array = self._state.endpoint_states[list(self._state.drivers).index(endpoint_id)]
        return row

    def state_changed(self) -> None:
        """Call after editing qpos, qvel, mocap poses or `eq_active`, so that the next step sees it."""
        self._state.state_changed = True

    def let_skid(self, body: int, key: str) -> None:
        """Keep a body that slides as it drives from hopping. This covers all that is fixed to it."""
        model = self.model
        if int(model.opt.cone) != int(mujoco.mjtCone.mjCONE_ELLIPTIC):
            problem = "tracks and skid-steered wheels turn inaccurately with the pyramidal cone"
            self.warn(f"{problem}; set `physics: {{cone: elliptic}}`", key)
        elif int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
            self.warn("skid-steered wheels hop under RK4; set `physics: {integrator: implicitfast}`", key)
        else:
            fixed = (model.body_weldid == body).nonzero()[0].tolist()
            self._state.skidding.update((body, *fixed))

    def give_rollers(self, joint: int, angle: float, key: str) -> None:
        """Make the wheel on a hinge grip only at `angle` from its rolling direction, as if it had rollers."""
        model = self.model
        if joint < 0 or not is_hinge(model, joint):
            raise InputError("only a wheel on a hinge can have rollers; remove this", key=f"{self.key}.{key}")
        if int(model.opt.cone) != int(mujoco.mjtCone.mjCONE_ELLIPTIC):
            problem = "rollers need the elliptic cone; set `physics: {cone: elliptic}`"
            raise InputError(problem, key=f"{self.key}.{key}")
        if int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
            problem = "rollers cannot work under RK4; set `physics: {integrator: implicitfast}`"
            raise InputError(problem, key=f"{self.key}.{key}")
        self._state.rollers[joint] = angle

    def emit(self, type: str, **data: Any) -> None:
        """Record an event in this tick's Frame. Every Domain sees it."""
        self._state.events.append(Event(type, self.id, freeze(data)))


def joint_units(model: mujoco.MjModel, joint: int) -> tuple[str, str, str]:
    """The units of a joint's position, velocity and effort. They are empty for a ball or free joint."""
    kind = int(model.jnt_type[joint])
    if kind == int(mujoco.mjtJoint.mjJNT_SLIDE):
        return "m", "m/s", "N"
    return ("rad", "rad/s", "N m") if kind == int(mujoco.mjtJoint.mjJNT_HINGE) else ("", "", "")
