"""What the page can plot. A plot is one selector, drawn as a chart for each unit, with a curve for each number."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from fibril_simulation.layout import Layout
from fibril_simulation.signals import selectors
from fibril_simulation.view.series import MAX_PANELS, Line, Panel, panels_of

Plots = Annotated[list[str], Field(max_length=MAX_PANELS)]
"""The selectors of the plots that a page shows."""


def plot_choices(layout: Layout) -> list[str]:
    """What the search offers: whole actuators and Devices first, then each signal."""
    wholes = [f"actuator:{name}" for name in layout.endpoints] + [f"device:{name}" for name in layout.devices]
    return wholes + selectors(layout)


def describe_plot(layout: Layout, selector: str) -> list[dict[str, Any]]:
    """The charts of a plot. Their curves, end to end, are in the order of the columns of `lines_of`."""
    charts = []
    for panel in _panels(layout, selector):
        curves = [{"stage": line.label, "element": element} for line in panel.lines for element in line.elements]
        charts.append({"title": panel.title, "unit": panel.unit, "curves": curves})
    return charts


def lines_of(layout: Layout, selector: str) -> list[Line]:
    return [line for panel in _panels(layout, selector) for line in panel.lines]


@lru_cache(maxsize=128)
def _panels(layout: Layout, selector: str) -> list[Panel]:
    """A Device's acquired values are left out: they are the delivered ones, a little earlier."""
    panels = panels_of(layout, [selector])
    return [replace(panel, lines=tuple(each for each in panel.lines if each.phase != "acquired")) for panel in panels]
