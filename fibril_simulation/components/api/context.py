"""What a component is given to build its kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.editor import local_names
from fibril_simulation.components.api.episode_state import Array, EndpointPort, EpisodeState, InputPort, Mailbox
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Event, Sample
from fibril_simulation.layout import Field, Source, ticks_of
from fibril_simulation.record import freeze

T = TypeVar("T")

_COUNTS = {"body": "nbody", "joint": "njnt", "sensor": "nsensor", "actuator": "nactuator", "camera": "ncam"}


class Context:
    """Names given to its methods are as the Manifest has them; a placed robot's `prefix` is added here.

    `key` is the setting that holds the name. A failed look-up raises an InputError that points at it.
    """

    def __init__(self, episode_state: EpisodeState, section: str, id: str, prefix: str, key: str, rate: float) -> None:
        self._episode_state = episode_state
        self._owner = f"{section}:{id}"
        self.id = id
        self.prefix = prefix
        self.key = key
        self.rate = rate
        """Hertz, with the default filled in."""
        self.timestep = float(episode_state.model.opt.timestep)
        self.first_tick = episode_state.tick
        """The tick at which this episode began."""
        self.on_input: Callable[[], None] = lambda: None

    @property
    def tick(self) -> int:
        """The frame that is being made."""
        return self._episode_state.tick

    def ticks(self, seconds: float) -> int:
        return ticks_of(seconds, self.timestep)

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of this component's own. It goes on through a reset."""
        return self._episode_state.streams.get(self._owner, purpose)

    def warn(self, problem: str, key: str = "") -> None:
        """Tell the user, once, of a setting that will not do what they hope."""
        self._episode_state.warnings.append((f"{self.key}.{key}".rstrip("."), problem))

    def accept(
        self, name: str, type: str, parse: Callable[[Any], T], commit: Callable[[T], None], **properties: Any
    ) -> None:
        """Take the input `ID/name`. `parse` must raise InputError for a bad value, and change nothing."""

        def commit_and_wake(value: T) -> None:
            commit(value)
            self.on_input()

        self._episode_state.add_input(
            InputPort(f"{self.id}/{name}", type, parse, commit_and_wake, properties=properties)
        )

    def device(self, name: str, key: str) -> Mailbox:
        return self._local(self._episode_state.mailboxes, "Device", name, key)

    def actuators(self, driver: str | None = None) -> list[str]:
        """This robot's endpoints that no controller has claimed yet; with `driver`, only those of that type."""
        episode_state = self._episode_state
        ids = [
            id
            for id, type in episode_state.drivers.items()
            if driver in (None, type) and id not in episode_state.driven
        ]
        return local_names(ids, self.prefix)

    def _local(self, known: dict[str, T], kind: str, name: str, key: str) -> T:
        if self.prefix + name not in known:
            raise InputError(no_such(kind, name, local_names(list(known), self.prefix)), key=key)
        return known[self.prefix + name]


class ControllerContext(Context):
    """A controller sees inputs and delivered values, never the true state."""

    def drive(self, names: Sequence[str], key: str) -> list[EndpointPort]:
        """Claim endpoints, which then have no input of their own."""
        ports = [self._local(self._episode_state.endpoints, "actuator", name, key) for name in names]
        for port in ports:
            if port.id in self._episode_state.driven:
                raise InputError(f"{port.id} is driven by {self._episode_state.driven[port.id]} already", key=key)
            self._episode_state.driven[port.id] = self.id
        return ports

    def output(self, name: str, type: str, fields: Sequence[Field], **properties: Any) -> Callable[[int, Array], None]:
        """Declare the output `ID/name`. The function takes the tick that its data stems from, and a new flat array."""
        source = Source(f"{self.id}/{name}", type, tuple(fields), properties.pop("rate", self.rate), freeze(properties))
        self._episode_state.output_sources[source.id] = source
        outputs = self._episode_state.outputs
        return lambda acquired_tick, data: outputs.append(Sample(source.id, "output", acquired_tick, data))


class PlantContext(Context):
    """For Devices, drivers and Domains. `model` is this episode's own copy, so a kernel may edit it."""

    @property
    def model(self) -> mujoco.MjModel:
        return self._episode_state.model

    @property
    def data(self) -> mujoco.MjData:
        return self._episode_state.data

    @property
    def services(self) -> dict[str, Any]:
        return self._episode_state.services

    @property
    def contacts(self) -> NDArray[np.void]:
        """Those that acted in this step, as `frame.CONTACT`. Only for a kernel whose `needs_contacts` is set."""
        return self._episode_state.contacts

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
        """The named bodies, the robot's own or else the world's. None is every body on a free joint."""
        model = self.model
        if names is None:
            return [int(each) for each in model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]]
        return [self.find_anywhere("body", name, f"{key}.{index}") for index, name in enumerate(names)]

    def find_anywhere(self, kind: str, name: str, key: str) -> int:
        """As `find`, but a name that the robot lacks may be the world's or another robot's."""
        own, other = (mujoco.mj_name2id(self.model, mujoco.mju_str2Type(kind), at + name) for at in (self.prefix, ""))
        return int(other) if own < 0 <= other else self.find(kind, name, key)

    def scalar_joint(self, name: str, key: str) -> int:
        joint = self.find("joint", name, key)
        if not is_scalar_joint(self.model, joint):
            raise InputError(f"{name} is a ball or free joint; name a hinge or a slide", key=key)
        return joint

    def shared(self, name: str, size: int) -> Array:
        """An array, zero at first, that every kernel gets under this name."""
        return self._episode_state.shared.setdefault(name, np.zeros(size))

    def state_changed(self) -> None:
        """Call after editing qpos, qvel, mocap poses or `eq_active`, so that the next step sees it."""
        self._episode_state.state_changed = True

    def let_skid(self, body: int, key: str) -> None:
        """Keep a body that slides as it drives, with all that is fixed to it, from hopping."""
        model = self.model
        if int(model.opt.cone) != int(mujoco.mjtCone.mjCONE_ELLIPTIC):
            self.warn("with the pyramidal cone, what skids turns erratically; set `physics: {cone: elliptic}`", key)
        elif int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
            self.warn("under RK4, what skids hops; set `physics: {integrator: implicitfast}`", key)
        else:
            fixed = (model.body_weldid == body).nonzero()[0].tolist()
            self._episode_state.skidding.update((body, *fixed))

    def emit(self, type: str, **data: Any) -> None:
        """Record a semantic event in this frame."""
        self._episode_state.events.append(Event(type, self.id, freeze(data)))


def is_scalar_joint(model: mujoco.MjModel, joint: int) -> bool:
    return int(model.jnt_type[joint]) in (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


def joint_units(model: mujoco.MjModel, joint: int) -> tuple[str, str, str]:
    """Of position, velocity and effort."""
    kind = int(model.jnt_type[joint])
    if kind == int(mujoco.mjtJoint.mjJNT_SLIDE):
        return "m", "m/s", "N"
    return ("rad", "rad/s", "N m") if kind == int(mujoco.mjtJoint.mjJNT_HINGE) else ("", "", "")
