"""The base of every settings class, and the wording of its errors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fibril_simulation.errors import InputError, no_such

LARGEST = 1e9
"""The limit on any number. MuJoCo treats a number above 1e10 as divergence."""

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Positive = Annotated[float, Field(gt=0, le=LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=LARGEST)]
Probability = Annotated[float, Field(ge=0, le=1)]
Delay = Annotated[float, Field(ge=0, le=60)]
Rate = Annotated[float, Field(ge=1e-3, le=1e5)]
Vector = tuple[Number, Number, Number]


class Settings(BaseModel):
    """A frozen, validated mapping from a YAML file.

    An unknown key is an error. A key with no value counts as left out, and a choice may be in any letter case.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate, or raise an InputError whose key is relative to `data`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _as_input_error(error) from None

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, data: Any) -> Any:
        """Refuse unknown keys and misplaced booleans, drop empty keys, and correct the letter case of choices."""
        if not isinstance(data, Mapping):
            return data
        leaves = _leaves_by_key(cls)
        normalised = {}
        for key, value in data.items():
            if key not in leaves:
                raise _KeyProblem(key, no_such("key", str(key), leaves))
            if isinstance(value, bool) and not leaves[key] & {bool, Any}:
                raise _KeyProblem(key, f"{str(value).lower()} does not fit here; give a number or a name")
            if isinstance(value, str):
                choices = (each for each in leaves[key] if isinstance(each, str))
                value = next((each for each in choices if each.lower() == value.lower()), value)
            if value is not None:
                normalised[key] = value
        return normalised


class Pose(Settings):
    """A position and an orientation."""

    position: Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)] | None = None
    """Metres. A robot that is given only x and y stands on the floor."""
    rpy: Vector = (0, 0, 0)
    """Roll, pitch and yaw about the fixed axes, in radians, as in URDF."""

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        """The orientation as w, x, y, z."""
        cr, cp, cy = (math.cos(angle / 2) for angle in self.rpy)
        sr, sp, sy = (math.sin(angle / 2) for angle in self.rpy)
        return (
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        )


class _KeyProblem(ValueError):
    """An error about one key of a mapping."""

    def __init__(self, key: object, problem: str) -> None:
        super().__init__(problem)
        self.key = str(key)


@cache
def _leaves_by_key(settings: type[Settings]) -> dict[str, frozenset[object]]:
    return {each.alias or name: frozenset(_leaves(each.annotation)) for name, each in settings.model_fields.items()}


def _leaves(annotation: object) -> Iterator[object]:
    """The plain types and the literal choices within an annotation."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        yield from arguments
    elif not arguments:
        yield annotation
    elif get_origin(annotation) is Annotated:
        yield from _leaves(arguments[0])
    else:
        for each in arguments:
            yield from _leaves(each)


def _as_input_error(error: ValidationError) -> InputError:
    """The first of pydantic's errors, in our own words."""
    first = error.errors(include_url=False)[0]
    # Pydantic puts the branch of a union, such as `constrained-float`, into the location.
    parts = [str(part) for part in first["loc"] if not _is_branch(str(part))]
    given, cause = first["input"], first.get("ctx", {}).get("error")
    if isinstance(cause, _KeyProblem):
        parts.append(cause.key)
    if cause is not None:
        problem = str(cause)
    elif first["type"] == "missing":
        problem = "this is required; add it"
    elif first["type"] == "too_short":
        problem = f"should have {first['ctx']['min_length']} or more items, not {first['ctx']['actual_length']}"
    elif first["type"] == "literal_error":
        choices = [each.strip("' ") for each in first["ctx"]["expected"].replace(" or ", ",").split(",")]
        problem = no_such("choice", str(given), choices)
    else:
        expected = _EXPECTED.get(first["type"]) or first["msg"].removeprefix("Input ").partition(", unable")[0]
        problem = f"{expected}, not {repr(given)[:80]}"
    return InputError(problem, key=".".join(parts))


def _is_branch(part: str) -> bool:
    return part in ("float", "int", "str", "bool", "[key]") or part.startswith(("constrained-", "function-", "tuple["))


_EXPECTED = {
    "model_type": "should be a mapping such as {key: value}",
    "dict_type": "should be a mapping such as {key: value}",
    "tuple_type": "should be a list such as [a, b]",
    "string_type": "should be a name (put it in quotes if it is one)",
    "string_pattern_mismatch": "should be a name with no space, dot, colon or bracket",
}
