"""What the kernels of one episode share. An episode lasts from the start of a run, or a reset, to the next reset."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import mujoco
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from fibril_simulation.errors import InputError
from fibril_simulation.frame import CONTACT, Event, Sample
from fibril_simulation.layout import Source
from fibril_simulation.manifest.settings import LARGEST

Array = NDArray[np.float64]


class RandomStreams:
    """One random generator for each component and purpose, so that one component's draws never change another's."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._streams: dict[str, np.random.Generator] = {}

    def get(self, owner: str, purpose: str) -> np.random.Generator:
        name = f"{owner}\n{purpose}"
        if name not in self._streams:
            words = np.frombuffer(hashlib.sha256(name.encode()).digest(), "<u4").tolist()
            self._streams[name] = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=words))
        return self._streams[name]


@dataclass(frozen=True)
class InputPort:
    """One input ID of a run: how its values are checked, and where they go."""

    id: str
    type: str
    """The kind of value, such as "number", "twist" or "fault". Frontends choose a message type by it."""
    parse: Callable[[Any], Any]
    """Checks a value and raises InputError. It changes nothing, so any thread may call it."""
    commit: Callable[[Any], None]
    """Takes what `parse` returned."""
    release: Any = None
    """The value that ends this input's effect, if it has one: what a Scenario commits at `until`."""
    properties: dict[str, Any] = field(default_factory=dict)
    subjects: Callable[[Any], Iterable[Hashable]] | None = None
    """For an input whose values can be partial: what a parsed value sets, such as the joints that it names.

    A value that waits for the next tick is dropped only when newer ones set all of its subjects.
    """


@dataclass(slots=True)
class Mailbox:
    """The newest value that a Device has delivered; `data` is None before the first."""

    source: Source
    data: NDArray[Any] | None = None
    acquired_tick: int = -1


class OutputSamples(list[Sample]):
    """The controllers' outputs of one tick. `newest` keeps the last value of each when the list is cleared."""

    def __init__(self) -> None:
        self.newest: dict[str, NDArray[Any]] = {}

    def clear(self) -> None:
        for sample in self:
            self.newest[sample.source] = sample.data
        del self[:]


@dataclass(frozen=True)
class EndpointPort:
    """An actuator endpoint, as a controller knows it."""

    id: str
    joint: str | None
    """The full name of the joint that it moves, if any."""
    mode: str
    """What its command means: "position", "velocity", "effort", or a driver's own word."""
    initial: float
    """The command that holds until the first one is sent."""
    send: Callable[[float], None]
    """Send a command through the endpoint's transport. Each one that arrives feeds the driver's watchdog."""
    has_watchdog: bool = False


@dataclass
class EpisodeState:
    """The state that the engine and the components share. Components reach it through their Context."""

    model: mujoco.MjModel
    data: mujoco.MjData
    streams: RandomStreams
    services: dict[str, Any]
    """What the Instance keeps across resets, such as "renderer"."""
    tick: int
    """The tick that is running or, between ticks, the last one."""
    drivers: dict[str, str] = field(default_factory=dict)
    """The type of each endpoint's driver, which is known before any kernel is built."""
    belts: list[str] = field(default_factory=list)
    """The endpoints whose driver runs a belt."""
    scenery_joints: frozenset[int] = frozenset()
    """The joints of objects and of a converted world, which belong to no robot."""
    is_released_run: bool = False
    """Whether this is a stored run of the first release, which is being built again."""
    inputs: dict[str, InputPort] = field(default_factory=dict)
    mailboxes: dict[str, Mailbox] = field(default_factory=dict)
    endpoints: dict[str, EndpointPort] = field(default_factory=dict)
    driven: dict[str, str] = field(default_factory=dict)
    """The controller of each endpoint that has one."""
    devices_read: dict[str, list[str]] = field(default_factory=dict)
    """The Devices that each controller reads."""
    output_sources: dict[str, Source] = field(default_factory=dict)
    shared: dict[str, Array] = field(default_factory=dict)
    skidding: set[int] = field(default_factory=set)
    """The bodies whose contacts get the skidding correction."""
    rollers: dict[int, float] = field(default_factory=dict)
    """The angle of the rollers of each wheel that has virtual ones, by its joint."""
    warnings: list[tuple[str, str]] = field(default_factory=list)
    """A Manifest key and a problem."""
    outputs: OutputSamples = field(default_factory=OutputSamples)
    events: list[Event] = field(default_factory=list)
    contacts: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, CONTACT))
    state_changed: bool = False
    """Whether positions or velocities were edited since MuJoCo last saw them."""
    committing: bool = False
    """Whether inputs are being committed, between two ticks."""
    has_begun: bool = False
    """False while the inputs that share a tick with the reset are committed."""
    endpoint_states: Array = field(init=False)
    """A row for each of `drivers`: see `PlantContext.endpoint_state`."""

    def __post_init__(self) -> None:
        self.endpoint_states = np.zeros((len(self.drivers), 3))

    @property
    def tick_in_progress(self) -> int:
        """The tick that is running or, while inputs are committed, the one that they are for."""
        return self.tick + 1 if self.committing else self.tick

    @property
    def frame_tick(self) -> int:
        """The tick whose Frame shows what happens now. An input that comes with a reset shows a tick before it acts."""
        return self.tick_in_progress if self.has_begun else self.tick

    def add_input(self, port: InputPort) -> None:
        if port.id in self.inputs:
            raise InputError(f"two components take the input {port.id!r}; rename one of them")
        self.inputs[port.id] = port


def as_slice(indices: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """The indices as a slice if they are consecutive, because slicing is quicker. Otherwise the indices themselves."""
    first = int(indices[0]) if len(indices) else 0
    if (indices == first + np.arange(len(indices))).all():
        return slice(first, first + len(indices))
    return indices


def reader(array: Array, indices: NDArray[np.intp]) -> Callable[[], Array]:
    """A quick function that returns the present `array[indices]`. It may be a view: do not keep or change it."""
    selection = as_slice(indices)
    if isinstance(selection, slice):
        view = array[selection]
        return lambda: view
    return partial(array.__getitem__, indices)


def gatherer(*parts: tuple[Array, NDArray[np.intp]]) -> Callable[[], Array]:
    """A quick function that returns each `array[indices]`, end to end, as a new array.

    The arrays must be of one MjData. MuJoCo keeps those in one block of memory, so one look-up can read them all.
    """
    parts = tuple(part for part in parts if part[1].size)
    if not parts:
        return partial(np.zeros, 0)
    first = min((array for array, _ in parts), key=lambda array: array.ctypes.data)
    offsets = [(array.ctypes.data - first.ctypes.data) // first.itemsize + indices for array, indices in parts]
    selection = np.concatenate(offsets, axis=-1)
    block = as_strided(first, (selection.max() + 1,), (first.itemsize,), writeable=False)
    return partial(block.__getitem__, selection)


def parse_number(value: Any) -> float:
    """The `parse` of an input that is one finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= LARGEST:
        raise InputError(f"should be a finite number within ±{LARGEST:g}, not {repr(value)[:80]}")
    return float(value)


def parse_switch(value: Any) -> bool:
    """The `parse` of an input that is on or off."""
    word = value.lower() if isinstance(value, str) else value
    if word not in (True, False, "on", "off"):
        raise InputError(f"should be true or false, not {repr(value)[:80]}")
    return word in (True, "on")
