"""What Devices, drivers, controllers and Domains have in common.

A component is a settings class whose `build` makes a kernel. The kernel holds all state that changes. A reset builds
every kernel again, so a kernel needs no code to restore its state.
"""

from __future__ import annotations

from typing import ClassVar

from fibril_simulation.components.api.editor import ModelEditor
from fibril_simulation.manifest.settings import Rate, Settings


class Component(Settings):
    """The settings of one component, as the Manifest gives them."""

    section: ClassVar[str]
    """The folder of the built-in types, and the last word of the entry point group."""
    default_rate: ClassVar[float | None] = None
    """The rate in hertz if `rate` is left out. None means every tick."""

    type: str = ""
    rate: Rate | None = None
    """Hertz. If the period is not a whole number of timesteps, the rate is right on average."""

    def edit(self, editor: ModelEditor) -> None:
        """Add sites, sensors or constraints before the model compiles."""
