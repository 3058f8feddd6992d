"""From a local east-north-up frame to latitude, longitude and altitude on the WGS 84 ellipsoid."""

from __future__ import annotations

import math

_EQUATORIAL_RADIUS = 6378137.0
_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)
# Each round makes the latitude's error some 150 times smaller.
_ROUNDS = 6

Geodetic = tuple[float, float, float]
"""Degrees of latitude and of longitude, and metres above the ellipsoid."""


def local_to_geodetic(origin: Geodetic, east: float, north: float, up: float) -> Geodetic:
    """The place that lies so many metres from `origin`, in the plane that is level there."""
    latitude, longitude, altitude = origin
    sine, cosine = math.sin(math.radians(latitude)), math.cos(math.radians(latitude))
    radius = _normal_radius(sine)
    # Earth-centred coordinates, turned so that the origin's meridian lies in the x-z plane. Then y is `east`.
    x = (radius + altitude + up) * cosine - north * sine
    z = (radius * (1 - _ECCENTRICITY_SQUARED) + altitude + up) * sine + north * cosine
    from_axis = math.hypot(x, east)

    angle = math.atan2(z, from_axis * (1 - _ECCENTRICITY_SQUARED))
    for _ in range(_ROUNDS):
        sine = math.sin(angle)
        angle = math.atan2(z + _ECCENTRICITY_SQUARED * _normal_radius(sine) * sine, from_axis)
    sine = math.sin(angle)
    height = from_axis * math.cos(angle) + z * sine - _EQUATORIAL_RADIUS**2 / _normal_radius(sine)
    return math.degrees(angle), math.remainder(longitude + math.degrees(math.atan2(east, x)), 360), height


def _normal_radius(sine_of_latitude: float) -> float:
    """The distance from the surface to the polar axis, along the vertical."""
    return _EQUATORIAL_RADIUS / math.sqrt(1 - _ECCENTRICITY_SQUARED * sine_of_latitude**2)
