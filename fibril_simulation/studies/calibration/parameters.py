"""A parameter to fit: the keys that it sets, its bounds, and the value that the Manifest gives each key."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.manifest.parameters import is_model_property
from fibril_simulation.model.properties import get_property
from fibril_simulation.model.starting_pose import STARTING_PROPERTIES
from fibril_simulation.model.wheels import WHEEL_PROPERTIES

MAX_PARAMETERS = 50


@dataclass(frozen=True)
class Parameter:
    """One unknown of a fit, which sets one key or several."""

    name: str
    nominal: Mapping[str, float | None]
    """Each key that it sets, with the Manifest's value. That is None where the Manifest leaves it to a default rule."""
    low: float
    high: float
    initial: float
    tick: float
    """For a delay, the timestep, to which a run rounds it. Otherwise 0."""
    advice: str = ""
    """What to record so that it can be determined."""

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.nominal)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def is_wheel_size(self) -> bool:
        """Whether it is a wheel's physical radius or track width."""
        return all(is_model_property(key) and key.rpartition(".")[2] in WHEEL_PROPERTIES for key in self.keys)

    def allowed(self, value: float) -> float:
        """The nearest value that a run can take. The lower bound itself may be illegal, as a mass of 0 is."""
        if self.tick:
            first, last = math.ceil(self.low / self.tick - 1e-9), math.floor(self.high / self.tick + 1e-9)
            return round(float(np.clip(round(value / self.tick), min(first, last), last)) * self.tick, 12)
        return float(np.clip(value, self.low + 1e-6 * self.width, self.high))


def make_parameter(
    plan: Plan,
    name: str,
    keys: Sequence[str],
    bounds: tuple[float, float],
    initial: float | None = None,
    advice: str = "",
) -> Parameter:
    """With no `initial`, the fit starts from the Manifest's value or, if that is out of bounds, from their middle."""
    nominal = {key: manifest_value(plan, key) for key in keys}
    low, high = bounds
    if initial is None:
        within = [value for value in nominal.values() if value is not None and low <= value <= high]
        initial = float(np.mean(within)) if within else (low + high) / 2
    tick = plan.timestep if all(key.endswith(".delay") for key in keys) else 0
    return Parameter(name, nominal, low, high, initial, tick, advice)


def manifest_value(plan: Plan, key: str) -> float | None:
    """The number that a key has in a Plan, whether it was written or is a default. None if it has none."""
    value: Any
    if is_model_property(key):
        if key.rpartition(".")[2] in STARTING_PROPERTIES.get(key.partition(":")[0], ()):
            return None
        value = get_property(plan.model, key)
    else:
        owners: dict[str, Any] = {"": plan.manifest.settings, "physics.": plan.model.opt}
        owners |= {f"{each.key}.": each.settings for each in plan.component_specs}
        for each in plan.component_specs.actuators:
            owners |= {f"{each.key}.": each.endpoint, f"{each.key}.driver.": each.settings}
        prefix = max((each for each in owners if key.startswith(each)), key=len)
        value = owners[prefix]
        for name in key.removeprefix(prefix).split("."):
            value = _child(value, name)
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else None


def _child(parent: Any, name: str) -> Any:
    if isinstance(parent, Mapping):
        return parent.get(name)
    if isinstance(parent, tuple | list | np.ndarray):
        return parent[int(name)] if name.isdigit() and int(name) < len(parent) else None
    return getattr(parent, name, None)
