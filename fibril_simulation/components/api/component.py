"""What Devices, drivers, controllers and Domains have in common.

A component is a settings class whose `build` makes a kernel. All that changes lives in the kernel. A reset builds
every kernel anew, so no kernel can forget to restore its state.
"""

from __future__ import annotations

from typing import ClassVar

from fibril_simulation.components.api.editor import ModelEditor
from fibril_simulation.manifest.settings import Rate, Settings


class Component(Settings):
    section: ClassVar[str]
    """The folder of the built-in types, and the last word of the entry point group."""
    default_rate: ClassVar[float | None] = None
    """Hertz, where `rate` is left out. None is every tick."""

    type: str = ""
    rate: Rate | None = None
    """Hertz. A rate that does not divide the timestep is right on average."""

    def edit(self, editor: ModelEditor) -> None:
        """Add sites, sensors or constraints before the model compiles."""
