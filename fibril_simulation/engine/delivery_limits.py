"""How old the newest value of each Device and output can be while nothing is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Mapping

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.component_specs import ComponentSpecs
from fibril_simulation.layout import Source

_NEGLIGIBLE_CHANCE = 1e-6
_MAX_PERIODS = 20


def max_ages(specs: ComponentSpecs, devices: Mapping[str, Source], outputs: Mapping[str, Source]) -> dict[str, float]:
    """Seconds since the measurement, by `device:ID` and `output:ID`."""
    of_devices = {}
    for device in specs.devices:
        link = device.settings
        of_devices[device.id] = link.delay + link.jitter + _periods(link.loss) / devices[device.id].rate
    ages = {f"device:{id}": age for id, age in of_devices.items()}
    for id, output in outputs.items():
        # An output waits for the Device that it is computed from. If it names none, that may be any of them.
        wait = of_devices.get(output.properties.get("encoder", ""), max(of_devices.values(), default=0))
        if output.rate > 0:
            ages[f"output:{id}"] = wait + 2 / output.rate
    return ages


def output_devices(state: EpisodeState) -> dict[str, tuple[str, ...]]:
    """By output, the Devices that its controller reads."""
    return {id: tuple(state.devices_read.get(id.rpartition("/")[0], ())) for id in state.output_sources}


def _periods(loss: float) -> int:
    """How many periods can pass between two values that arrive over a link with this loss."""
    if not 0 < loss < 1:
        return 1
    return min(math.ceil(math.log(_NEGLIGIBLE_CHANCE) / math.log(loss)), _MAX_PERIODS)
