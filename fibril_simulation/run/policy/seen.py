"""What a policy is shown of a run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.errors import no_such
from fibril_simulation.layout import Source


class Seen(Mapping[str, dict[str, Any]]):
    """The newest delivered value of each Device and output, as its fields by name. One with no value yet is absent.

    A field is a number or an array. Arrays are copies, made when they are asked for, so a policy may change them.
    """

    def __init__(self, delivered: Mapping[str, NDArray[Any]], sources: Mapping[str, Source]) -> None:
        """`sources` has every ID, and may have other names for them."""
        self._delivered = delivered
        self._sources = sources

    def __getitem__(self, name: str) -> dict[str, Any]:
        source = self._sources.get(name)
        if source is None:
            raise KeyError(no_such("Device or output", str(name), self._sources))
        if source.id not in self._delivered:
            raise KeyError(f"{name} has delivered no value yet; test for that with `{name!r} in seen`")
        fields = source.unpack(self._delivered[source.id].copy())
        return {field: values if values.ndim else values.item() for field, values in fields.items()}

    def __contains__(self, name: Any) -> bool:
        return name in self._sources and self._sources[name].id in self._delivered

    def __iter__(self) -> Iterator[str]:
        return iter(self._delivered)

    def __len__(self) -> int:
        return len(self._delivered)

    def __repr__(self) -> str:
        return repr(dict(self))
