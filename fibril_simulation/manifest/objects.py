"""The Manifest's `objects`: things that are placed in the world, walk a path, or wait to be spawned."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fibril_simulation.manifest.settings import NonNegative, Pose, Positive, Probability, Settings
from fibril_simulation.model.parking import MAX_COORDINATE

MAX_OBJECTS = 1000
MAX_PATH_POINTS = 10_000

Length = Annotated[float, Field(ge=1e-4, le=1e4)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]

_SHAPES = ("box", "sphere", "cylinder", "capsule", "model")


class Sphere(Settings):
    """An object's sphere. A bare number is its radius."""

    radius: Length

    @model_validator(mode="before")
    @classmethod
    def _bare_radius(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping | Sphere) else {"radius": data}


class Upright(Settings):
    """A cylinder or a capsule along z."""

    radius: Length
    height: Length
    """The whole height, with a capsule's caps."""


class WalkingPath(Settings):
    """A level path that an object follows, facing the way it goes."""

    points: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=2, max_length=MAX_PATH_POINTS)]
    """x and y in the world. The object starts at the first, or else at its `pose`."""
    speed: Annotated[float, Field(gt=0, le=100)] = 1.0
    """Metres a second."""
    loop: bool = False
    """After the last point, go to the first and start again."""
    delay: NonNegative = 0
    """Seconds that it stands before it sets out."""
    max_force: Positive = 300
    """Newtons. It never pushes harder."""

    @model_validator(mode="after")
    def _goes_somewhere(self) -> Self:
        if len(set(self.points)) < 2:
            raise ValueError("a path needs two different points")
        return self


class ObjectSettings(Settings):
    """One shape or model. Sizes are whole lengths, in metres."""

    box: tuple[Length, Length, Length] | None = None
    sphere: Sphere | None = None
    cylinder: Upright | None = None
    capsule: Upright | None = None
    model: str | None = None
    """A mesh, or an SDF, URDF or MJCF model."""
    scale: Annotated[float, Field(ge=1e-6, le=1e6)] = 1
    """A factor on all its lengths."""
    mass: Positive | None = None
    """Kilograms. By default the model's own, or that of water. An object with a path has 70."""
    friction: NonNegative | None = None
    rgba: tuple[Probability, Probability, Probability, Probability] | None = None
    pose: Pose = Pose()
    """Of a shape's centre, or a model's origin. With no z, it stands on the floor."""
    static: bool | None = None
    """Whether nothing can push it. By default, as its model says. A shape or a mesh is free."""
    path: WalkingPath | None = None
    spawnable: Annotated[int, Field(ge=0, le=MAX_OBJECTS)] | None = None
    """So many copies, NAME_0 and on, which are absent until they are spawned."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(getattr(self, shape) is not None for shape in _SHAPES) != 1:
            raise ValueError(f"give exactly one of {', '.join(_SHAPES)}")
        if self.capsule and self.capsule.height <= 2 * self.capsule.radius:
            raise ValueError("a capsule's height includes its caps, so it must be more than twice its radius")
        if any(abs(each) > MAX_COORDINATE for each in self.pose.position or ()):
            raise ValueError(f"an object must be within {MAX_COORDINATE:g} m of the origin")
        if self.static and self.path:
            raise ValueError("a static object cannot follow a path; remove one of the two")
        return self

    def body_names(self, name: str) -> list[str]:
        """The names of its bodies, when it is called `name`."""
        return [name] if self.spawnable is None else [f"{name}_{number}" for number in range(self.spawnable)]
