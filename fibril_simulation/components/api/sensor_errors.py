"""A sensor's errors: bias, drift, white noise, resolution, cutoff and dropout, in that order."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal

import mujoco
import numpy as np
from numpy import add, divide, multiply, rint
from numpy.typing import NDArray

from fibril_simulation.components.api.context import Context
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import NonNegative, Number, Probability, Settings
from fibril_simulation.portable_math import norm

Quantity = Literal["real", "positive", "range", "axis", "quaternion"]
"""What a field's numbers mean, which decides how errors act on them.

An axis or a quaternion stays of unit length. A positive value or a range stays at 0 or above. A range that is negative
or not finite means "no return", and is left as it is.
"""

Step = Callable[[NDArray[Any]], object]
"""A function that changes a flat field in place."""

# Dividing by a finer resolution could overflow.
_FINEST = 1e-100
_FEW = 256


class Noise(Settings):
    """What is added to each sample. Each key is one number, or a list with one for each element."""

    stddev: NonNegative | tuple[NonNegative, ...] = 0
    """The standard deviation of white noise in each sample. For a quaternion, radians about each axis."""
    bias: Number | tuple[Number, ...] = 0
    """A constant offset."""
    bias_stddev: NonNegative | tuple[NonNegative, ...] = 0
    """The standard deviation of a further offset, which is drawn once for each episode."""
    drift: NonNegative | tuple[NonNegative, ...] = 0
    """A random walk of the bias: its standard deviation after one second."""


class SensorErrors(Settings):
    """How a Device's values, or those of one field, differ from the truth."""

    noise: Noise = Noise()
    resolution: NonNegative = 0
    """The quantisation step: values are rounded to a multiple of it."""
    cutoff: NonNegative = 0
    """Values saturate at plus or minus this; 0 is no limit."""
    dropout: Probability = 0
    """The chance that an element reads NaN."""

    @property
    def variance(self) -> float | tuple[float, ...]:
        """The variance of one sample, from white noise and rounding. It is by element if the noise is."""
        stddev, rounding = self.noise.stddev, self.resolution**2 / 12
        if isinstance(stddev, tuple):
            return tuple(each**2 + rounding for each in stddev)
        return stddev**2 + rounding

    def over(self, base: SensorErrors | None) -> SensorErrors:
        """These errors, with what they leave out taken from `base`."""
        given = self.model_dump(include=set(SensorErrors.model_fields), exclude_unset=True)
        defaults = base.model_dump(exclude_unset=True) if base else {}
        noise = defaults.get("noise", {}) | given.get("noise", {})
        return SensorErrors.parse(defaults | given | {"noise": noise})


def corruption(errors: SensorErrors, field: Field, quantity: Quantity, context: Context) -> Step | None:
    """A function that applies the errors to one flat field in place, or None if there are none."""
    size = 3 if quantity == "quaternion" else field.size
    offsets = _offsets(errors.noise, size, field.name, context)
    steps: list[Step] = []
    if offsets is not None and quantity == "quaternion":
        steps.append(lambda value: mujoco.mju_quatIntegrate(value, next(offsets), 1))
    elif offsets is not None:
        steps.append(lambda value: add(value, next(offsets), value))
    if errors.resolution > _FINEST:
        # For a few numbers, NumPy is quicker with an array of their shape than with one number.
        is_small = field.size <= _FEW and np.dtype(field.dtype) == np.float64
        step = np.full(field.size if is_small else (), errors.resolution)
        steps.append(lambda value: multiply(rint(divide(value, step, value), value), step, value))
    if errors.cutoff and quantity not in ("quaternion", "axis"):
        steps.append(lambda value: value.clip(-errors.cutoff, errors.cutoff, value))
    if steps and quantity in ("quaternion", "axis"):
        steps.append(lambda value: np.divide(value, norm(value) or 1, value))
    if steps and quantity in ("positive", "range"):
        steps.append(lambda value: np.maximum(value, 0, out=value))
    if steps and quantity == "range":
        steps = [_only_on_returns(_chain(steps))]
    if errors.dropout:
        chance = context.random(f"{field.name} dropout")
        steps.append(lambda value: np.putmask(value, chance.random(value.size) < errors.dropout, np.nan))
    if not steps:
        return None
    return _chain(steps) if np.dtype(field.dtype).kind == "f" else _on_integers(_chain(steps), field.dtype)


def _offsets(noise: Noise, size: int, name: str, context: Context) -> Iterator[NDArray[np.float64]] | None:
    """The sum of bias, drift and white noise for each sample to come, or None if all are zero.

    They are drawn in blocks, which is several times faster. Stored runs replay by the size of those blocks.
    """
    stddev, bias, spread, drift = (
        _by_element(noise, key, size, name) for key in ("stddev", "bias", "bias_stddev", "drift")
    )
    if not (stddev.any() or bias.any() or spread.any() or drift.any()):
        return None
    if spread.any():
        bias = bias + context.random(f"{name} bias").normal(0, spread, size)
    white, walk = context.random(f"{name} noise"), context.random(f"{name} drift")
    shape = (max(1, min(256, 4096 // max(size, 1))), size)

    def draw() -> Iterator[NDArray[np.float64]]:
        level = np.broadcast_to(bias, shape)
        while True:
            if drift.any():
                level = level[-1] + walk.normal(0, drift / math.sqrt(context.rate), shape).cumsum(axis=0)
            if stddev.any():
                yield from level + white.normal(0, stddev, shape)
            else:
                yield from level.copy()

    return draw()


def _by_element(noise: Noise, key: str, size: int, name: str) -> NDArray[np.float64]:
    """One of the noise's keys, as one number or one for each of `size` elements."""
    values = np.asarray(getattr(noise, key), float)
    if values.ndim and values.size != size:
        raise InputError(f"{name} takes one {key} or a list of {size}, not of {values.size}", key=f"noise.{key}")
    return values


def _chain(steps: list[Step]) -> Step:
    if len(steps) == 1:
        return steps[0]

    def each_in_turn(value: NDArray[Any]) -> None:
        for step in steps:
            step(value)

    return each_in_turn


def _only_on_returns(step: Step) -> Step:
    def corrupt(value: NDArray[Any]) -> None:
        corrupted = value.copy()
        step(corrupted)
        np.copyto(value, corrupted, where=(value >= 0) & (value < np.inf))

    return corrupt


def _on_integers(step: Step, dtype: str) -> Step:
    limits = np.iinfo(np.dtype(dtype))

    def corrupt(value: NDArray[Any]) -> None:
        corrupted = value.astype(float)
        step(corrupted)
        value[:] = np.nan_to_num(corrupted).round().clip(limits.min, limits.max)

    return corrupt
